#include "properties/operations/traits.h"

#include <ctime>

#include "program/admission.h"
#include "properties/driver.h"
#include "properties/operations/open_choices.h"

namespace pmucheck {
namespace {

void make_sampling(Attr& attr, const EventState& event, Dice& dice) {
  if (attr.sample_period == 0 && event.driver->sampler != nullptr)
    attr.sample_period = period_for(event, dice);
}

void change_attr(Attr& attr, Trait trait, const EventState& event, Dice& dice) {
  const auto sample = [&](uint64_t bits) {
    make_sampling(attr, event, dice);
    attr.sample_type |= bits;
  };
  switch (trait) {
    case Trait::kSampling:
      return sample(PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER);
    case Trait::kFrequency:
      attr.freq = event.driver->sampler != nullptr;
      if (attr.freq) attr.sample_period = dice.one_of<uint64_t>({100, 1000});
      return;
    case Trait::kPinned:
      attr.pinned = 1;
      return;
    case Trait::kExclusive:
      attr.exclusive = 1;
      return;
    case Trait::kInherit:
    case Trait::kInheritStat:
    case Trait::kInheritThread:
      attr.inherit = 1;
      attr.inherit_stat |= trait == Trait::kInheritStat;
      attr.inherit_thread |= trait == Trait::kInheritThread;
      if ((attr.sample_type & PERF_SAMPLE_READ) != 0) attr.sample_type |= PERF_SAMPLE_TID;
      return;
    case Trait::kEnableOnExec:
      attr.enable_on_exec = attr.disabled = 1;
      attr.remove_on_exec = attr.sigtrap = 0;
      return;
    case Trait::kSigtrap:
      make_sampling(attr, event, dice);
      attr.sigtrap = !event.is_trace();
      [[fallthrough]];
    case Trait::kRemoveOnExec:
      attr.remove_on_exec = 1;
      attr.enable_on_exec = 0;
      return;
    case Trait::kGroupRead:
      attr.read_format |= PERF_FORMAT_GROUP;
      return;
    case Trait::kSampleRead:
      return sample(PERF_SAMPLE_READ | PERF_SAMPLE_TID);
    case Trait::kLostCount:
      attr.read_format |= PERF_FORMAT_LOST;
      return;
    case Trait::kCallchain:
      return sample(PERF_SAMPLE_CALLCHAIN);
    case Trait::kRawData:
      return sample(PERF_SAMPLE_RAW);
    case Trait::kTaskRecords:
      attr.task = attr.comm = 1;
      return;
    case Trait::kMmapRecords:
      attr.mmap = attr.mmap_data = 1;
      attr.mmap2 = dice.chance(50);
      return;
    case Trait::kSwitchRecords:
      attr.context_switch = 1;
      return;
    case Trait::kBackward:
      attr.write_backward = 1;
      return;
    case Trait::kWatermark:
      attr.watermark = 1;
      attr.wakeup_events = dice.one_of<uint32_t>({1, 64, 4096});
      return;
    case Trait::kOwnClock:
      attr.use_clockid = 1;
      attr.clockid = CLOCK_MONOTONIC;
      return;
    case Trait::kSeesKernel:
      attr.exclude_kernel = attr.exclude_hv = 0;
      return;
    default:
      return;
  }
}

}  // namespace

void give_trait(Step& open, Trait trait, const Draft& draft, Dice& dice) {
  const EventState event = draft.state.describe(open);
  if (event.driver == nullptr || has_trait(event, trait)) return;
  Step changed = open;
  op::Open& call = changed.get<op::Open>();
  if (trait >= Trait::kOnOneCpu && !call.cpu)
    call.cpu = dice.pick(cpus_to_try(*event.pmu, draft.machine()));
  if (trait > Trait::kOnOneCpu) call.target = trait == Trait::kCpuWide ? kEveryTask : kCgroup;
  change_attr(call.attr, trait, event, dice);
  if (event.driver->fit != nullptr) event.driver->fit(call.attr);
  if (lack_for(changed, draft.machine()).empty() &&
      changed.operation.tier().tier <= draft.machine().tier &&
      predict(changed, draft.state).refusals.size() <= predict(open, draft.state).refusals.size())
    open = std::move(changed);
}

}  // namespace pmucheck
