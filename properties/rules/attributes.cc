// What devices' files show, and CoreSight's sysfs mode.
#include <algorithm>

#include "abi/model_abi.h"
#include "base/text.h"
#include "properties/kernel_report.h"
#include "properties/pmus/cs_etm/settings.h"
#include "properties/rules/topics.h"
#include "properties/state/dumps.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

Verdict::Subject coresight() {
  return Verdict::Subject("cs_etm");
}

std::string_view text_shown(const Moment& moment) {
  return trim(as_text(moment.result->data));
}

// Up to the first use of a file while some device was gone.
std::span<const Moment> known_moments(const Run& run, Verdict& verdict) {
  const auto end = std::ranges::find_if(
      run.moments, [](const Moment& moment) { return moment.after->sysfs.is_unknown; });
  verdict.abstains(end != run.moments.end(), "a device had no driver");
  return {run.moments.begin(), end};
}

// Calls use(moment, the attribute's name) for each show that succeeded.
template <typename Use>
void for_each_show(const Run& run, Verdict& verdict, Use use) {
  for (const Moment& moment : known_moments(run, verdict)) {
    if (moment.did<op::Show>()) use(moment, moment.step->get<op::Show>().file);
  }
}

void expect_text(const Verdict::Subject& subject, const std::string& clause, const Moment& moment,
                 std::string_view expected, Verdict& verdict) {
  verdict.applied_to.emplace(subject.pmu);
  if (text_shown(moment) == expected) return;
  verdict.violate(subject, clause,
                  {seen("whether the text is the same", 0, moment.index),
                   Relation::kOneOf,
                   {constant(1)},
                   {fmt::format("{}, not {}", excerpt(text_shown(moment)), excerpt(expected))}});
}

void check_show(const Run& run, Verdict& verdict) {
  for (const Moment& moment : known_moments(run, verdict)) {
    const auto* show = moment.step->as<op::Show>();
    if (show == nullptr || !moment.result->ran || moment.result->fault_injected ||
        moment.before->acts_as_other_user(moment.step->by))
      continue;
    const AttributeName name(show->file);
    const Pmu* pmu = run.machine.find_pmu(name.root == "pmu" ? name.device : "cs_etm");
    if (pmu == nullptr) continue;
    const Verdict::Subject subject(pmu->kind);
    const std::string path = attribute_path(show->file);
    const bool is_fixed = run.machine.files.contains(path) && contains(name.file, "/");
    verdict.expect_errno(subject, "refused", moment.index, moment.result->error,
                         is_fixed && moment.before->offline_cpus.empty()
                             ? Errnos{0}
                             : Errnos{0, EINVAL, EPERM, EOPNOTSUPP, ENODEV, ENXIO});
    if (moment.result->error != 0) continue;
    const auto is_junk = [](uint8_t byte) {
      return std::isprint(byte) == 0 && std::isspace(byte) == 0;
    };
    const auto& data = moment.result->data;
    const auto junk = std::ranges::find_if(data, is_junk);
    const bool is_padded = std::count(junk, data.end(), 0) == data.end() - junk;
    verdict.expect_equal(subject, is_padded ? "ends-in-zeros" : "not-text",
                         seen("the number of bytes that are no text",
                              std::ranges::count_if(data, is_junk), moment.index),
                         constant(0));
    if (is_fixed) expect_text(subject, "changed", moment, run.machine.file(path), verdict);
  }
}

// What the settings of one device are known to hold, by file and by its selector's value.
class KnownSettings {
 public:
  const std::string* find(const std::string& name) const {
    const auto found = values_.find(key_of(name));
    return found == values_.end() ? nullptr : &found->second;
  }

  void note(const std::string& name, std::string_view text) { values_[key_of(name)] = text; }

  void store(const op::Store& store) {
    const Setting* setting = find_setting(store.file);
    std::erase_if(values_, [&](const auto& entry) {
      return setting == nullptr ||
             (!setting->alias.empty() && find_setting(entry.first.first)->alias == setting->alias);
    });
    if (setting != nullptr) note(store.file, store.value);
  }

 private:
  // A selector whose value is not known yet stays the same until it is.
  std::pair<std::string, Number> key_of(const std::string& name) const {
    const std::string_view selector = find_setting(name)->selector;
    if (selector.empty()) return {name, std::nullopt};
    const std::string selector_name = coresight_attribute(AttributeName(name).device, selector);
    const std::string* index = find(selector_name);
    return {name, index != nullptr ? find_setting(selector_name)->number_in(*index) : Number()};
  }

  std::map<std::pair<std::string, Number>, std::string> values_;
};

void compare_setting(const Setting& setting, const std::string& known, const Moment& moment,
                     Verdict& verdict) {
  const std::string clause = slug_of(setting.file);
  if (setting.form == Setting::Form::kWord)
    return expect_text(coresight(), clause, moment, known, verdict);
  const Number expected = setting.number_in(known);
  if (!expected) return;
  const uint64_t shown = setting.number_in(text_shown(moment)).value_or(~*expected);
  verdict.expect_equal(coresight(), clause,
                       seen("the bits shown", shown & setting.kept, moment.index),
                       constant(*expected & setting.kept, "those last stored or shown"));
}

void check_read_back(const Run& run, Verdict& verdict) {
  check_outcomes(run, verdict);
  std::map<std::string_view, KnownSettings> devices;
  for (const Moment& moment : known_moments(run, verdict)) {
    // Each start of an event gives the trace unit that event's settings.
    const auto may_start = [&](const EventState& event) {
      return event.kind() == "cs_etm" && event.is_alive() && event.on != Tri::kNo;
    };
    const bool is_overwritten = std::ranges::any_of(moment.before->events, may_start) ||
                                std::ranges::any_of(moment.after->events, may_start);
    const auto* store = moment.step->as<op::Store>();
    if (moment.step->runs_probes()) devices.clear();
    if (store != nullptr && moment.result->succeeded()) {
      devices[AttributeName(store->file).device].store(*store);
    } else if (store != nullptr && is_switch(store->file)) {
      devices.erase(AttributeName(store->file).device);
    }
    for (const CoreSightSource& unit : run.machine.coresight.sources) {
      if (is_overwritten) devices.erase(unit.name);
    }
    const std::string name = moment.did<op::Show>() ? moment.step->get<op::Show>().file : "";
    const Setting* setting = find_setting(name);
    if (setting == nullptr || setting->kept == 0) continue;
    KnownSettings& known = devices[AttributeName(moment.step->get<op::Show>().file).device];
    if (const std::string* value = known.find(name))
      compare_setting(*setting, *value, moment, verdict);
    known.note(name, text_shown(moment));
  }
}

// A CPU-wide event that has traced all along has its CPU's trace unit to itself.
void check_exclusion(const Run& run, const Moment& moment, Verdict& verdict) {
  const auto& store = moment.step->get<op::Store>();
  const AttributeName name(store.file);
  const auto& units = run.machine.coresight.sources;
  const auto unit = std::ranges::find(units, name.device, &CoreSightSource::name);
  if (name.file != "enable_source" || store.value != "1" || unit == units.end()) return;
  for (int index = 0; index < std::ssize(moment.before->events); ++index) {
    const EventState& event = moment.before->events[index];
    if (event.kind() != "cs_etm" || event.task != kEveryTask || event.in_cgroup ||
        event.cpu != unit->cpu || run.may_have_stalled(index, moment.index) ||
        run.traced(index, {.step = moment.index - 1, .cpu = unit->cpu}) != Tri::kYes)
      continue;
    verdict.expect(coresight(), "source-taken-from-event",
                   seen_errno(moment.result->error, moment.index), Relation::kNot,
                   {.is_errno = true});
  }
}

void check_session(const Run& run, Verdict& verdict) {
  check_outcomes(run, verdict);
  for (const Moment& moment : known_moments(run, verdict)) {
    if (moment.step->is<op::Store>() && moment.result->ran) check_exclusion(run, moment, verdict);
  }
  for_each_show(run, verdict, [&](const Moment& moment, const std::string& file) {
    const SysfsMode& sysfs = moment.after->sysfs;
    const AttributeName name(file);
    const auto expect_switch = [&](std::string_view clause, bool is_on) {
      verdict.expect_equal(
          coresight(), clause,
          seen("the switch", parse_number(text_shown(moment)).value_or(2), moment.index),
          constant(is_on, "what the program made it"));
    };
    if (name.file == "enable_source")
      expect_switch("source-switch", sysfs.session_of(name.device) != nullptr);
    if (name.file == "enable_sink")
      expect_switch("sink-switch", sysfs.chosen_sinks.contains(name.device));
    if (name.root == "syscfg" && is_switch(file))
      expect_switch("configuration-switch", sysfs.configurations.contains(file));
  });
}

void check_trace_ids(const Run& run, Verdict& verdict) {
  std::map<std::string_view, uint64_t> ids;
  for (const Moment& moment : known_moments(run, verdict)) {
    const auto* store = moment.step->as<op::Store>();
    if (moment.step->runs_probes()) ids.clear();
    // A reset gives the id back, and so may a switch.
    if (store != nullptr && (is_switch(store->file) || store->file.ends_with("/reset")))
      ids.erase(AttributeName(store->file).device);
    const auto* show = moment.step->as<op::Show>();
    if (!moment.did<op::Show>() || !show->file.ends_with("traceid")) continue;
    const std::string_view device = AttributeName(show->file).device;
    // It has one only while it is on.
    if (device.starts_with("dummy") && moment.after->sysfs.session_of(device) == nullptr) continue;
    const Operand id =
        seen("the trace id", parse_number(text_shown(moment)).value_or(0), moment.index);
    verdict.expect(coresight(), "reserved", id, Relation::kAbove, constant(0));
    verdict.expect(coresight(), "reserved", id, Relation::kAtMost,
                   constant(find_tracer("cs_etm")->traits().last_trace_id));
    for (const auto& [other, its_id] : ids) {
      const bool is_itself = other == device;
      verdict.expect(coresight(), is_itself ? "changed" : "shared", id,
                     is_itself ? Relation::kOneOf : Relation::kNot,
                     constant(its_id, "an id that was shown before"));
    }
    ids[device] = id.value;
  }
}

// Whether the sink has captured from the start, with no other sink in its sessions' way.
bool is_complete(const Run& run, const SinkDump& dump) {
  const auto goes_elsewhere = [&](const Session& session) { return session.sink() != dump.sink(); };
  return dump.decoded->overflows == 0 && dump.decoded->unsynced == 0 &&
         std::ranges::none_of(
             run.between(dump.began_at, dump.moment->index - 1), [&](const Moment& moment) {
               return moment.step->is<op::Dump, op::Emit>() ||
                      !moment.after->sysfs.open_sinks.empty() ||
                      std::ranges::any_of(moment.after->sysfs.sessions, goes_elsewhere);
             });
}

void check_loops_in(const Run& run, const SinkDump& dump, unsigned function, Verdict& verdict) {
  bool is_bounded = std::ranges::none_of(run.final_state().actors, &ActorState::busy);
  uint64_t least = 0;
  uint64_t most = 0;
  for (const WorkDone& work : run.works) {
    if (work.function != function || work.step < dump.began_at || work.step > dump.moment->index)
      continue;
    const CoreSightSource* unit = run.machine.coresight.source_of(work.cpu);
    if (unit == nullptr || run.moments[work.step].after->sysfs.session_of(unit->name) == nullptr)
      continue;
    is_bounded &= work.loops != 0;
    least += work.loops;
    most += work.loops;
  }
  uint64_t loops = 0;
  for (const trace::Visit& visit : dump.decoded->visits)
    loops += visit.function == function ? visit.loops : 0;
  const Operand found =
      seen("the number of a function's loops in the dump", loops, dump.moment->index);
  if (least != 0 && !verdict.abstains(!is_complete(run, dump), kTraceMayBeLost))
    verdict.expect(coresight(), "loops-lost", found, Relation::kAtLeast,
                   constant(least, "what was run"));
  if (is_bounded)
    verdict.expect(coresight(), "more-than-was-run", found, Relation::kAtMost,
                   constant(most, "what was run while a source was on"));
}

void check_dump(const Run& run, Verdict& verdict) {
  constexpr uint64_t kFrameSize = 16;
  check_outcomes(run, verdict);
  for (const SinkDump& dump : dumps_in(run)) {
    const size_t size = dump.moment->result->data.size();
    if (size > kLongestDump) continue;
    verdict.expect(coresight(), "partial-frame", seen("the size read", size, dump.moment->index),
                   Relation::kMultipleOf, constant(kFrameSize));
    if (verdict.abstains(!dump.decoded, "an event or a setting may have changed the sink's trace"))
      continue;
    if (!dump.decoded->flaws.empty()) {
      verdict.violate(
          coresight(), slug_of(dump.decoded->flaws.front().what),
          {seen("the number of decoding errors", dump.decoded->flaws.size(), dump.moment->index),
           Relation::kOneOf,
           {constant(0)}});
    }
    for (unsigned function = 0; function < PMUCHECK_WORK_FUNCTIONS; ++function)
      check_loops_in(run, dump, function, verdict);
  }
}

template <uint32_t kind>
void check_leftovers(const Run& run, Verdict& verdict) {
  if (!run.machine.models_take_requests || !run.machine.coresight.has_helpers()) return;
  if (run.program.has<op::Store, op::MapAux>()) verdict.applied_to.emplace("cs_etm");
  for (const ModelFact& fact : run.transcript.teardown_facts) {
    if (fact.type != PMUCHECK_FACT_LEFT || fact.count != kind) continue;
    verdict.violate(coresight(), slug_of(as_text(fact.payload)),
                    {seen("the number of things left behind", 1),
                     Relation::kOneOf,
                     {constant(0)},
                     {std::string(as_text(fact.payload))}});
  }
}

// The kernel puts such a count back to 0 at once, and only says so.
void check_returns(const Run& run, Verdict& verdict) {
  check_leftovers<PMUCHECK_LEFT_COUNTED>(run, verdict);
  for (const std::string& line : run.transcript.kernel_log) {
    if (!contains(line, "coresight") || !contains(line, "usage count underflow")) continue;
    verdict.violate(coresight(), "runtime-pm-underflow",
                    {seen("the number of underflows", 1), Relation::kOneOf, {constant(0)}, {line}});
  }
}

constexpr Rule kRules[] = {
    {.id = "sysfs.show",
     .statement =
         "A readable attribute of a PMU or a CoreSight device shows text. A PMU's "
         "formats, events and capabilities, and a trace unit's ID registers, never change.",
     .exceptions = "Any other attribute, and any at all while a CPU is offline, may be refused "
                   "with EINVAL, EPERM, EOPNOTSUPP, ENODEV or ENXIO.",
     .source = "each driver's show functions",
     .check = check_show,
     .needs = Rule::Needs::kGuest},
    {.id = "cs.read-back",
     .statement = "A setting shows what was last stored in it, for each value of its index. A "
                  "store that is refused changes nothing. What is no number is refused, and so is "
                  "an index past the trace unit's resources.",
     .exceptions = "Only the bits that every device keeps. A reset, a switch or an operation on a "
                   "CTI's channels may change any setting of its device, and an event that is on "
                   "any of a trace unit.",
     .source = "coresight-etm4x-sysfs.c, coresight-cti-sysfs.c, each sink's and the STM's stores",
     .check = check_read_back,
     .needs = Rule::Needs::kGuest,
     .pmu = "cs_etm"},
    {.id = "cs.sysfs-session",
     .statement = "enable_source succeeds exactly when an enabled sink is in reach, and never "
                  "takes a trace unit from an event. One configuration is active at a time, and "
                  "its parameters are then fixed. Each switch shows its state.",
     .exceptions = "EBUSY is allowed beside an event's AUX area, a sink's reader, or a session "
                   "that needs an ETF in its other role. An ETR's buffer may be too large.",
     .source = "coresight_enable_sysfs, coresight_enable_path, cscfg_config_sysfs_activate",
     .check = check_session,
     .needs = Rule::Needs::kGuest,
     .pmu = "cs_etm"},
    {.id = "cs.sink-dump",
     .statement = "A sink's device gives whole frames, which decode to the loops that ran while a "
                  "source was on. A TMC that holds no trace gives EINVAL.",
     .exceptions = "Loops may be missing after a wrap or an earlier read, or beside another sink. "
                   "Nothing is decoded after an event's AUX area, a configuration, a trigger or a "
                   "store to a trace unit's settings.",
     .source = "tmc_read_prepare, tmc_read, etb_read",
     .check = check_dump,
     .needs = Rule::Needs::kGuest,
     .pmu = "cs_etm"},
    {.id = "cs.trace-ids",
     .statement = "Each source shows a trace id of its own, which is not reserved, and keeps it.",
     .exceptions = "A source may get another after a reset or a switch.",
     .source = "coresight_trace_id_get_cpu_id, coresight_trace_id_get_system_id",
     .check = check_trace_ids,
     .needs = Rule::Needs::kGuest,
     .pmu = "cs_etm"},
    {.id = "cs.at-rest",
     .statement = "Once no event or session is left, no CoreSight device is enabled, claimed or "
                  "counted as in use, and each connection has both its ends.",
     .exceptions = "Only in the lab's `coresight` variant, and not in free-running mode.",
     .source = "coresight_enable_path, coresight_disable_path, each driver's disable",
     .check = check_leftovers<PMUCHECK_LEFT_IN_USE>,
     .needs = Rule::Needs::kModel,
     .pmu = "cs_etm",
     .severity = Severity::kLeak,
     .taints_kernel = true,
     .needs_no_order = true},
    {.id = "cs.all-returned",
     .statement = "Once no event or session is left, every trace id has been returned, and the "
                  "counts of runtime power management and of each clock are what they were.",
     .exceptions = "Only in the lab's `coresight` variant, and not in free-running mode. A trace "
                   "unit keeps its sysfs id until the agent resets it.",
     .source = "coresight_release_path, free_event_data, each driver's runtime_suspend",
     .check = check_returns,
     .needs = Rule::Needs::kModel,
     .pmu = "cs_etm",
     .severity = Severity::kLeak,
     .needs_no_order = true},
};

}  // namespace

std::span<const Rule> attribute_rules() {
  return kRules;
}

}  // namespace pmucheck
