#include "program/resolve.h"

#include <linux/hw_breakpoint.h>

#include <algorithm>

#include "base/text.h"

namespace pmucheck {
namespace {

struct BuiltIn {
  std::string_view name;
  std::string_view kind;
  uint64_t number;  // The config, or a breakpoint's bp_type.
  uint32_t core_type = PERF_TYPE_HARDWARE;
};

constexpr BuiltIn cache_event(std::string_view name, uint64_t cache, uint64_t access, bool misses) {
  return {name, "core", cache | access << 8 | (misses ? 1U << 16 : 0), PERF_TYPE_HW_CACHE};
}

constexpr uint64_t kLoad = PERF_COUNT_HW_CACHE_OP_READ;
constexpr uint64_t kStore = PERF_COUNT_HW_CACHE_OP_WRITE;
constexpr uint64_t kPrefetch = PERF_COUNT_HW_CACHE_OP_PREFETCH;

constexpr BuiltIn kBuiltIns[] = {
    {"task-clock", "software", PERF_COUNT_SW_TASK_CLOCK},
    {"cpu-clock", "software", PERF_COUNT_SW_CPU_CLOCK},
    {"dummy", "software", PERF_COUNT_SW_DUMMY},
    {"page-faults", "software", PERF_COUNT_SW_PAGE_FAULTS},
    {"context-switches", "software", PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "software", PERF_COUNT_SW_CPU_MIGRATIONS},
    {"minor-faults", "software", PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", "software", PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"cycles", "core", PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", "core", PERF_COUNT_HW_INSTRUCTIONS},
    {"branches", "core", PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", "core", PERF_COUNT_HW_BRANCH_MISSES},
    {"cache-references", "core", PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", "core", PERF_COUNT_HW_CACHE_MISSES},
    {"bus-cycles", "core", PERF_COUNT_HW_BUS_CYCLES},
    {"ref-cycles", "core", PERF_COUNT_HW_REF_CPU_CYCLES},
    {"stalled-cycles-frontend", "core", PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", "core", PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    cache_event("l1-dcache-loads", PERF_COUNT_HW_CACHE_L1D, kLoad, false),
    cache_event("l1-dcache-load-misses", PERF_COUNT_HW_CACHE_L1D, kLoad, true),
    cache_event("l1-dcache-stores", PERF_COUNT_HW_CACHE_L1D, kStore, false),
    cache_event("l1-dcache-store-misses", PERF_COUNT_HW_CACHE_L1D, kStore, true),
    cache_event("l1-dcache-prefetches", PERF_COUNT_HW_CACHE_L1D, kPrefetch, false),
    cache_event("l1-dcache-prefetch-misses", PERF_COUNT_HW_CACHE_L1D, kPrefetch, true),
    cache_event("l1-icache-loads", PERF_COUNT_HW_CACHE_L1I, kLoad, false),
    cache_event("l1-icache-load-misses", PERF_COUNT_HW_CACHE_L1I, kLoad, true),
    cache_event("llc-loads", PERF_COUNT_HW_CACHE_LL, kLoad, false),
    cache_event("llc-load-misses", PERF_COUNT_HW_CACHE_LL, kLoad, true),
    cache_event("llc-stores", PERF_COUNT_HW_CACHE_LL, kStore, false),
    cache_event("llc-store-misses", PERF_COUNT_HW_CACHE_LL, kStore, true),
    cache_event("dtlb-loads", PERF_COUNT_HW_CACHE_DTLB, kLoad, false),
    cache_event("dtlb-load-misses", PERF_COUNT_HW_CACHE_DTLB, kLoad, true),
    cache_event("dtlb-stores", PERF_COUNT_HW_CACHE_DTLB, kStore, false),
    cache_event("dtlb-store-misses", PERF_COUNT_HW_CACHE_DTLB, kStore, true),
    cache_event("itlb-loads", PERF_COUNT_HW_CACHE_ITLB, kLoad, false),
    cache_event("itlb-load-misses", PERF_COUNT_HW_CACHE_ITLB, kLoad, true),
    cache_event("branch-loads", PERF_COUNT_HW_CACHE_BPU, kLoad, false),
    cache_event("branch-load-misses", PERF_COUNT_HW_CACHE_BPU, kLoad, true),
    cache_event("node-loads", PERF_COUNT_HW_CACHE_NODE, kLoad, false),
    cache_event("node-load-misses", PERF_COUNT_HW_CACHE_NODE, kLoad, true),
    cache_event("node-stores", PERF_COUNT_HW_CACHE_NODE, kStore, false),
    cache_event("node-store-misses", PERF_COUNT_HW_CACHE_NODE, kStore, true),
    {"write-data", "breakpoint", HW_BREAKPOINT_W},
    {"access-data", "breakpoint", HW_BREAKPOINT_RW},
    {"execute-work", "breakpoint", HW_BREAKPOINT_X},
};

constexpr std::pair<std::string_view, uint32_t> kTypeTerms[] = {
    {"raw", PERF_TYPE_RAW},
    {"legacy-hardware", PERF_TYPE_HARDWARE},
    {"legacy-cache", PERF_TYPE_HW_CACHE}};

using Holder = ProbeSite::Holder;

constexpr ProbeSite in_library(std::string_view name, LibraryFunction function) {
  return {name, Holder::kLibrary, "", offset_of(function)};
}

constexpr ProbeSite kProbeSites[] = {
    {"rename", Holder::kKernel, "__set_task_comm"},
    {"sleep", Holder::kKernel, "hrtimer_nanosleep"},
    {"missing", Holder::kKernel, "pmucheck_no_such_function", 0, ENOENT},
    {"forbidden", Holder::kKernel, "atomic_notifier_call_chain", 0, EINVAL},
    in_library("plain", LibraryFunction::kPlain),
    in_library("tail", LibraryFunction::kTail),
    in_library("nested", LibraryFunction::kNested),
    in_library("relative", LibraryFunction::kRelative),
    in_library("calling", LibraryFunction::kCalling),
    {"compat", Holder::kCompatProgram, "", offset_of(LibraryFunction::kPlain)},
    {"past-end", Holder::kLibrary, "", 2 * kSemaphoreOffset, EINVAL},
    {"missing", Holder::kPath, "/pmucheck-no-such-file", 0, ENOENT},
    {"directory", Holder::kPath, "/", 0, EINVAL},
    {"nameless", Holder::kPath, "", 0, EINVAL}};

// False if the term is no part of an aim.
bool add_to_aim(const Term& term, std::string_view kind, Aim& aim) {
  const auto* site = std::ranges::find_if(kProbeSites, [&](const ProbeSite& candidate) {
    return candidate.kind() == kind && candidate.name == term.name;
  });
  if (site != std::end(kProbeSites)) {
    aim.site = site;
  } else if (kind == "uprobe" && term.name == "overlay") {
    aim.through_overlay = true;
  } else if (kind == "tracepoint" && contains(term.name, ":")) {
    aim.tracepoint = term.name;
  } else if (kind == "breakpoint" && term.name == "offset") {
    aim.byte = term.value.value_or(1);
  } else {
    return false;
  }
  return true;
}

Status check_aim(const Aim& aim, const Attr& attr, const Machine& machine) {
  if (aim.through_overlay && !lack_of_overlay(machine).empty())
    return input_error("{}", lack_of_overlay(machine));
  if (!aim.tracepoint.empty() && !std::ranges::binary_search(machine.tracepoints, aim.tracepoint))
    return input_error("there is no tracepoint {}", excerpt(aim.tracepoint));
  if (aim.byte >= sizeof(uint64_t) || (aim.byte != 0 && attr.bp_type == HW_BREAKPOINT_X))
    return input_error("a breakpoint's offset is at most 7, and only for data");
  return {};
}

const BuiltIn* find_built_in(std::string_view name) {
  const auto* found = std::ranges::find(kBuiltIns, name, &BuiltIn::name);
  return found == std::end(kBuiltIns) ? nullptr : found;
}

void apply_built_in(const BuiltIn& event, const Pmu& pmu, const Machine& machine, Attr& attr) {
  if (event.kind == "breakpoint") {
    attr.bp_type = event.number;
    if (attr.config2 == 0)
      attr.config2 = event.number == HW_BREAKPOINT_X ? machine.abi.code_breakpoint_length
                                                     : uint64_t{HW_BREAKPOINT_LEN_8};
    return;
  }
  attr.config = event.number;
  if (!pmu.is_core()) return;
  attr.type = event.core_type;
  if (attr.type == PERF_TYPE_RAW) return;
  // With several kinds of core, the upper half says whose counter is meant.
  if (std::ranges::count_if(machine.pmus, &Pmu::is_core) > 1 || pmu.name == "cpu_core")
    attr.config |= uint64_t{pmu.type} << PERF_PMU_TYPE_SHIFT;
}

Status apply_field(std::string_view name, uint64_t value, const Pmu& pmu, Attr& attr) {
  const auto found = pmu.formats.find(std::string(name));
  if (found == pmu.formats.end()) {
    const auto whole_word = Format::parse(fmt::format("{}:0-63", name));
    if (!whole_word) return input_error("{} has no field or event {}", pmu.name, excerpt(name));
    attr.config_word(whole_word->word) |= value;
    return {};
  }
  if (value > found->second.largest())
    return input_error("{}'s {} is at most {}", pmu.name, name, found->second.largest());
  found->second.set(attr, value);
  return {};
}

Status apply_term(const Term& term, const Pmu& pmu, const Machine& machine, Attr& attr) {
  if (is_part_of_aim(term, pmu.kind)) return {};
  if (term.name.starts_with('@')) {
    const auto sink = pmu.sinks.find(term.name.substr(1));
    if (sink == pmu.sinks.end())
      return input_error("{} has no sink {}", pmu.name, excerpt(term.name));
    return apply_field("sinkid", sink->second, pmu, attr);
  }
  if (const BuiltIn* event = find_built_in(term.name);
      event && event->kind == pmu.kind && !term.value) {
    apply_built_in(*event, pmu, machine, attr);
    return {};
  }
  if (const std::optional<uint32_t> type = pmu.is_core() ? type_set_by(term) : std::nullopt) {
    apply_built_in({"", "core", *term.value, *type}, pmu, machine, attr);
    return {};
  }
  if (term.name == kMostPrecise) {
    attr.precise_ip = pmu.cap("max_precise");
    return {};
  }
  if (term.name == "bp_type") {
    attr.bp_type = term.value.value_or(1);
    return {};
  }
  if (pmu.kind == "breakpoint" && term.name == "length") {
    attr.config2 = term.value.value_or(1);
    return {};
  }
  const auto named = pmu.events.find(term.name);
  if (named == pmu.events.end() || term.value)
    return apply_field(term.name, term.value.value_or(1), pmu, attr);
  for (const std::string_view item : split(named->second, ',')) {
    const auto [name, text] = cut(item, '=');
    // "name=?" leaves the value to another term.
    if (const auto value = text.empty() ? 1 : parse_number(text))
      TRY(apply_field(name, *value, pmu, attr));
  }
  return {};
}

}  // namespace

uint64_t unowned_config(const op::Open& open) {
  const auto found = std::ranges::find(open.event.terms, "config", &Term::name);
  return found != open.event.terms.end() ? found->value.value_or(1) : 0;
}

Result<ResolvedEvent> resolve_event(const op::Open& open, const Machine& machine) {
  ResolvedEvent resolved{.attr = open.attr};
  if (open.event.pmu == kUnownedPmu) {
    resolved.attr.type = kUnownedType;
    resolved.attr.config = unowned_config(open);
    return resolved;
  }
  const std::string_view name =
      open.event.pmu.empty() ? find_built_in(open.event.terms.at(0).name)->kind : open.event.pmu;
  resolved.pmu = machine.find_pmu(name);
  if (resolved.pmu == nullptr) return input_error("there is no {} PMU", printable(name));
  if (resolved.pmu->has_no_cpu_online)
    return input_error("no CPU of the {} PMU is online", printable(name));
  resolved.attr.type = resolved.pmu->type;
  for (const Term& term : open.event.terms)
    TRY(apply_term(term, *resolved.pmu, machine, resolved.attr));
  resolved.aim = aim_of(open.event, resolved.pmu->kind);
  TRY(check_aim(resolved.aim, resolved.attr, machine));
  return resolved;
}

std::span<const ProbeSite> probe_sites() {
  return kProbeSites;
}

Aim aim_of(const EventName& event, std::string_view kind) {
  Aim aim;
  for (const Term& term : event.terms) add_to_aim(term, kind, aim);
  return aim;
}

bool is_part_of_aim(const Term& term, std::string_view kind) {
  Aim ignored;
  return add_to_aim(term, kind, ignored);
}

bool is_generic_event(std::string_view name) {
  const BuiltIn* event = find_built_in(name);
  return event != nullptr && event->kind != "breakpoint";
}

std::string_view kind_of_generic_event(std::string_view name) {
  return find_built_in(name)->kind;
}

EventName name_for_numbers(uint64_t type, uint64_t config) {
  const bool is_generic = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
  const uint64_t core_type = is_generic ? config >> PERF_PMU_TYPE_SHIFT : 0;
  const std::string core = core_type != 0 ? std::to_string(core_type) : "";
  if (is_generic) config &= PERF_HW_EVENT_MASK;
  for (const BuiltIn& event : kBuiltIns) {
    const bool has_that_type = event.kind == "core"
                                   ? event.core_type == type
                                   : event.kind == "software" && type == PERF_TYPE_SOFTWARE;
    if (has_that_type && event.number == config) return {core, {{std::string(event.name)}}};
  }
  for (const auto& [name, its_type] : kTypeTerms) {
    if (its_type == type) return {core.empty() ? "core" : core, {{std::string(name), config}}};
  }
  EventName event{type == PERF_TYPE_SOFTWARE     ? "software"
                  : type == PERF_TYPE_TRACEPOINT ? "tracepoint"
                  : type == PERF_TYPE_BREAKPOINT ? "breakpoint"
                                                 : std::to_string(type)};
  if (config != 0) event.terms = {{"config", config}};
  return event;
}

EventName name_for_tracepoint(const std::string& tracepoint) {
  const bool is_listed = std::ranges::count(kTracepoints, replace_all(tracepoint, ":", "/")) != 0;
  return {"tracepoint", {{is_listed ? std::string(cut(tracepoint, ':').second) : tracepoint}}};
}

std::optional<uint32_t> type_set_by(const Term& term) {
  for (const auto& [name, type] : kTypeTerms) {
    if (name == term.name && term.value) return type;
  }
  return std::nullopt;
}

std::vector<std::string> built_in_events(std::string_view kind) {
  std::vector<std::string> names;
  for (const BuiltIn& event : kBuiltIns) {
    if (event.kind == kind) names.emplace_back(event.name);
  }
  return names;
}

}  // namespace pmucheck
