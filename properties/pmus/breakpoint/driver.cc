#include "properties/driver.h"

#include <linux/hw_breakpoint.h>

#include <bit>

#include "program/resolve.h"
#include "properties/operations/dice.h"
#include "properties/state/run.h"

namespace pmucheck {
namespace {

Quantity quantity(const EventState& event) {
  const Attr& attr = event.attr;
  const bool watches_stores = attr.bp_type == HW_BREAKPOINT_W && attr.config1 == 0 &&
                              !attr.exclude_user && !event.address_is_moved;
  return watches_stores ? Quantity::kStores : Quantity::kBreakpointHits;
}

std::optional<Operand> address(const EventState& event, const Run& run) {
  if (event.attr.config1 != 0 || run.program.has<op::Modify>()) return std::nullopt;
  return constant(event.attr.bp_type == HW_BREAKPOINT_X
                      ? run.transcript.workload_address
                      : run.transcript.data_address + event.aim.byte,
                  "the breakpoint's");
}

void vet_open(const EventState& event, const State& state, Prediction& prediction) {
  constexpr int kFewestSlots = 2;  // That an architecture allows.
  prediction.excuse(state.slots_taken() >= kFewestSlots, ENOSPC);
  const Attr& attr = event.attr;
  const uint64_t length = attr.config2;
  const bool is_in_the_word =
      (attr.bp_type == HW_BREAKPOINT_W || attr.bp_type == HW_BREAKPOINT_RW) && attr.config1 == 0 &&
      length != 0 && length <= sizeof(uint64_t);
  prediction.excuse((!event.is_named && !is_in_the_word) || length == 0,
                    {EINVAL, EOPNOTSUPP, EPERM});
  const bool fits = state.machine->abi.watches_any_bytes
                        ? event.aim.byte + length <= sizeof(uint64_t)
                        : std::has_single_bit(length) && event.aim.byte % length == 0;
  prediction.refuse(is_in_the_word && !fits, "open.bad-fields", "breakpoint-alignment", EINVAL);
}

void choose_bytes(op::Open& open, const Pmu& /*pmu*/, const Machine& /*machine*/, Dice& dice) {
  if (open.event.terms.front().name == "execute-work" || !dice.chance(30, "breakpoint-bytes"))
    return;
  const uint64_t length = dice.chance(75) ? dice.one_of({1, 2, 4}) : dice.between(1, 9);
  const uint64_t offset = dice.chance(75) ? dice.below(8) / length * length : dice.below(8);
  open.event.terms.insert(open.event.terms.end(), {{"length", length}, {"offset", offset}});
}

TermMenu menu(const Pmu& pmu, const Machine& /*machine*/) {
  return {.events = built_in_events(pmu.kind), .favourite_events = {"write-data"}};
}

void add_scenarios(const Pmu& pmu, Scenarios& all) {
  all.add(pmu, "attach-to-threads",
          attach_to_threads("breakpoint/write-data/u sample_period=1", "", "loops=10"),
          {"rec.sample-count", "rec.sample-owner"});
  all.add(pmu, "signals-and-losses",
          "open a breakpoint/write-data/u disabled sample_period=1 wakeup_events=1 "
          "read_format=lost sigtrap remove_on_exec sig_data=7\n"
          "map a pages=1\nnotify a\nwatch a\nioctl a enable\nwork loops=2\nwait a\nioctl a "
          "pause-output value=1\nwork loops=3\n"
          "ioctl a pause-output value=0\nread a\nwork loops=1\nioctl a disable\nread a\n",
          {"signal.io", "signal.trap", "poll.wakes", "rec.lost"});
  all.add(pmu, "all-slots", "open a breakpoint/write-data/u disabled\ncrowd a\n",
          {"open.breakpoint-slots"});
}

}  // namespace

const Driver& breakpoint_driver() {
  static const Counter kCounter{.quantity = quantity};
  static const Sampler kSampler{.address = address};
  static const Driver kDriver{.kind = "breakpoint",
                              .scheduling = Scheduling::kReservedSlot,
                              .overflows_in_nmi = Tri::kYes,
                              .can_modify = true,
                              .counter = &kCounter,
                              .sampler = &kSampler,
                              .vet_open = vet_open,
                              .menu = menu,
                              .embellish = choose_bytes,
                              .add_scenarios = add_scenarios};
  return kDriver;
}

}  // namespace pmucheck
