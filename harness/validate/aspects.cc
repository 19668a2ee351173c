#include "validate/aspects.h"

#include <fmt/core.h>

#include <algorithm>

#include "abi/model_abi.h"
#include "base/text.h"
#include "properties/state/dumps.h"
#include "validate/aspect_list.h"

namespace pmucheck {
namespace {

// Events that are alike in these are alike in their noise.
std::string kind_of(const EventState& event) {
  return fmt::format("{} {} {}{}{}", event.kind(), static_cast<int>(event.quantity()),
                     event.task.empty() && !event.attr.inherit ? "own" : "others",
                     event.attr.exclude_kernel ? "" : " kernel",
                     event.attr.freq ? " frequency" : "");
}

std::string answer_to(const Step& step, const StepResult& result) {
  if (!result.ran || result.error != 0) return result.ran ? errno_name(result.error) : "no call";
  if (step.is<op::Read, op::Store, op::Emit>()) return fmt::format("{} bytes", result.result);
  if (step.is<op::Poll, op::Wait>()) return fmt::format("revents {:#x}", result.value);
  if (step.is<op::Crowd>()) return fmt::format("{} copies", result.value);
  if (step.is<op::QueryBpf>()) return fmt::format("{} programs", result.value);
  if (step.is<op::Call>()) return fmt::format("a reference counter of {}", result.value);
  return "success";
}

int steps_to_compare(const Run& run, const Judgement& judgement) {
  int end = static_cast<int>(run.moments.size());
  for (const Moment& moment : run.moments) {
    if (moment.step->fail_nth || moment.step->inject) end = std::min(end, moment.index);
  }
  for (const Violation& violation : judgement.violations) {
    if (violation.step() != kNoStep) end = std::min(end, violation.step());
  }
  return end;
}

// Some registers hold where a buffer happened to be allocated.
void add_attribute(const AspectList& list, const op::Show& show, const StepResult& result) {
  constexpr std::string_view kPointers[] = {"mgmt/rrp", "mgmt/rwp", "mgmt/dba", "mgmt/sladdr"};
  if (std::ranges::count(kPointers, AttributeName(show.file).file) == 0)
    list.add("the text of " + show.file, printable(as_text(result.data)));
}

void add_call(const AspectList& list, const Run& run, const Moment& moment) {
  const StepResult& result = *moment.result;
  list.add(std::string(kAnswer), answer_to(*moment.step, result));
  std::vector<std::string> signals;
  signals.reserve(result.signals.size());
  for (const Signal& signal : result.signals)
    signals.push_back(fmt::format("signal {} with code {} and data {:#x}", signal.number,
                                  signal.code, signal.data));
  list.add("the signals", signals.empty() ? "none" : join(signals, ", "));
  if (result.holdings.pinned_pages && run.transcript.before.pinned_pages)
    list.add_count("the pages charged to VmPin",
                   *result.holdings.pinned_pages - *run.transcript.before.pinned_pages);
  if (moment.did<op::Show>()) add_attribute(list, moment.step->get<op::Show>(), result);
  if (moment.did<op::Rdpmc>()) list.add_count("the count by rdpmc", result.value);
  if (moment.event == kNone) return;
  for (const Reading& reading : run.readings[moment.event]) {
    if (reading.step == moment.index)
      add_counts(list, "a read's", run.event(moment.event), reading.counts);
  }
}

void add_view(const AspectList& list, const RingView& view, const RingView* before) {
  list.add_count("the advance of data_head", view.records.size());
  if (view.has_aux && before != nullptr && before->has_aux)
    list.add_amount("the advance of aux_head",
                    static_cast<double>(static_cast<int64_t>(view.aux_head - before->aux_head)));
  if (!view.page) return;
  if (before == nullptr) {
    list.add("the control page",
             fmt::format("size {}, capabilities {:#x}, counters of {} bits, a time shift of {}",
                         view.page->size, view.page->capabilities, view.page->pmc_width,
                         view.page->time_shift));
  } else if (before->page) {
    list.add("whether the control page's time moves",
             view.page->time_enabled != before->page->time_enabled ? "yes" : "no");
    list.add("whether the control page's time_running moves",
             view.page->time_running != before->page->time_running ? "yes" : "no");
    list.add("whether the control page offers a counter", view.page->index != 0 ? "yes" : "no");
    list.add_count("the control page's count", view.page->offset);
  }
}

void add_trace(const AspectList& list, const trace::Decoded& decoded) {
  std::vector<std::string> features;
  features.reserve(decoded.features.size());
  for (const auto& [feature, count] : decoded.features) features.emplace_back(name_of(feature));
  list.add("what the trace holds", features.empty() ? "nothing" : join(features, ", "));
  uint64_t loops = 0;
  for (const trace::Visit& visit : decoded.visits) loops += visit.loops;
  list.add_count("the loops in the trace", loops);
  list.add_count("the packets in the trace", decoded.packets);
  list.add_count("the overflows in the trace", decoded.overflows);
}

void add_facts(const AspectList& list, const StepResult& result) {
  if (result.facts.empty()) return;
  uint64_t dropped = 0;
  for (const ModelFact& fact : result.facts)
    dropped += fact.type == PMUCHECK_FACT_DROPPED ? fact.count : 0;
  list.add_count("the bytes that the device dropped", dropped);
}

// A count that is not given back does no harm that one program could see.
void add_statics(const AspectList& list, const std::map<std::string, uint64_t>& statics,
                 std::span<const uint32_t> rises) {
  if (statics.size() != rises.size()) return;
  auto rise = rises.begin();
  for (const auto& [name, address] : statics)
    list.add("what the whole program adds to the kernel's " + name,
             std::to_string(static_cast<int32_t>(*rise++)));
}

std::string register_name(const RegisterWrite& write) {
  if (write.space == PMUCHECK_SPACE_MSR) return fmt::format("MSR {:#x}", write.number);
  if (write.space == PMUCHECK_SPACE_MEMORY) return fmt::format("register {:#x}", write.number);
  const auto field = [&](unsigned shift, uint64_t mask) { return write.number >> shift & mask; };
  return fmt::format("S{}_{}_C{}_C{}_{}", field(19, 3), field(16, 7), field(12, 15), field(8, 15),
                     field(5, 7));
}

void add_register_writes(const AspectList& list, std::span<const RegisterWrite> writes) {
  constexpr size_t kMostValues = 8;
  constexpr uint64_t kKernelAddresses = 0xffff'0000'0000'0000;
  std::map<std::string, std::vector<std::string>> values;
  std::vector<std::string> order;
  for (const RegisterWrite& write : writes) {
    const std::string name = register_name(write);
    std::vector<std::string>& written = values[name];
    if (written.empty()) order.push_back(name);
    const bool is_address =
        write.value >= kKernelAddresses && static_cast<int32_t>(write.value >> 16) != -1;
    if (written.size() < kMostValues)
      written.push_back(is_address ? "an address" : fmt::format("{:#x}", write.value));
  }
  for (const std::string& name : order)
    list.add("the values written to " + name, join(values[name], ", "));
  list.add("the registers written", order.empty() ? "none" : join(order, ", "));
}

}  // namespace

std::string Aspect::shown() const {
  return amount ? fmt::format("{:.6g}", *amount) : text;
}

void add_counts(const AspectList& list, std::string_view whose, const EventState& event,
                const Counts& counts) {
  const auto named = [whose](std::string_view what) { return fmt::format("{} {}", whose, what); };
  const auto add_share = [&](std::string_view what, uint64_t part, std::optional<uint64_t> whole) {
    if (whole.value_or(0) != 0)
      list.add_amount(named(what), static_cast<double>(part) / static_cast<double>(*whole));
  };
  if (counts.time_enabled)
    list.add(named("time_enabled"), *counts.time_enabled != 0 ? "above 0" : "0");
  if (counts.time_running)
    add_share("time_running as a share of time_enabled", *counts.time_running, counts.time_enabled);
  for (size_t index = 0; index < counts.members.size(); ++index) {
    const Counts::Member& member = counts.members[index];
    const std::string place = index == 0 ? "" : fmt::format(" of member {}", index + 1);
    if (event.is_clock() && counts.members.size() == 1) {
      add_share("count as a share of time_running", member.value, counts.time_running);
    } else {
      list.add_count(named("count" + place), member.value);
    }
    if (member.lost) list.add_count(named("lost records" + place), *member.lost);
  }
}

Aspects aspects_of(const Machine& machine, const Program& program, const Examined& examined,
                   const SymbolsOfBoth& symbols) {
  const Run run(machine, program, examined.transcript, Run::Traces::kLeftAlone);
  const std::vector<SinkDump> dumps = dumps_in(run);
  Aspects aspects;
  for (const Moment& moment : run.between(0, steps_to_compare(run, examined.judgement) - 1)) {
    const auto list_for = [&](int event) {
      return AspectList{aspects, moment.index, run.event(event).name, kind_of(run.event(event))};
    };
    const int subject = moment.event != kNone || run.event_count() == 0 ? moment.event : 0;
    const AspectList of_call{aspects, moment.index, "",
                             fmt::format("{} {}", moment.step->operation_name(),
                                         subject != kNone ? kind_of(run.event(subject)) : "")};
    add_call(of_call, run, moment);
    for (const RingHistory& ring : run.rings) {
      const auto look = std::ranges::find(ring.looks, moment.index, &Look::step);
      if (look == ring.looks.end()) continue;
      add_records(list_for(ring.owner), run, ring, symbols);
      add_view(list_for(ring.owner), *look->view,
               look == ring.looks.begin() ? nullptr : std::prev(look)->view);
    }
    for (const TraceListing& listing : examined.judgement.listings) {
      if (listing.step == moment.index)
        add_trace(list_for(run.areas[listing.areas.front()].owner), listing.decoded);
    }
    for (const SinkDump& dump : dumps) {
      if (dump.moment != &moment) continue;
      of_call.add_count("the bytes read from " + dump.sink(), moment.result->data.size());
      if (dump.decoded) add_trace(of_call, *dump.decoded);
    }
    add_facts(of_call, *moment.result);
    if (moment.index + 1 == std::ssize(program.steps))
      add_statics({aspects, moment.index}, symbols.own.statics(),
                  examined.transcript.extras.static_rises);
  }
  return aspects;
}

Aspects register_aspects_of(const Machine& machine, const Program& program,
                            const Examined& examined) {
  const Run run(machine, program, examined.transcript, Run::Traces::kLeftAlone);
  const std::vector<RegisterWrite>& writes = examined.transcript.extras.register_writes;
  Aspects aspects;
  for (int step = 0, end = steps_to_compare(run, examined.judgement); step < end; ++step) {
    const auto first_from = [&](uint32_t from) {
      return std::ranges::lower_bound(writes, from, {}, &RegisterWrite::step);
    };
    add_register_writes({aspects, step}, {first_from(step), first_from(step + 1)});
  }
  return aspects;
}

}  // namespace pmucheck
