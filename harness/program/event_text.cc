#include "program/event_text.h"

#include <linux/hw_breakpoint.h>

#include <algorithm>

#include "base/text.h"
#include "program/resolve.h"
#include "program/text.h"
#include "program/value_text.h"

namespace pmucheck {
namespace {

constexpr std::string_view kModifiers = "ukhIGHpPSDWebRX";
constexpr std::string_view kBreakpointStart = "mem:";

// The place of a name in a list of alternatives, such as "load|read".
Number place_of(std::string_view name, std::initializer_list<std::string_view> list) {
  const auto* found = std::ranges::find_if(list, [&](std::string_view names) {
    return std::ranges::count(split(names, '|'), name) != 0;
  });
  return found == list.end() ? Number() : found - list.begin();
}

// CACHE, and then an operation, a result or both.
Number cache_config(std::string_view name) {
  const auto operation_of = [](std::string_view word) {
    return place_of(word, {"load|loads|read", "store|stores|write",
                           "prefetch|prefetches|speculative-read|speculative-load"});
  };
  const auto result_of = [](std::string_view word) {
    return place_of(word, {"refs|reference|ops|access", "misses|miss"});
  };
  const auto both_of = [&](std::string_view words) -> Number {
    if (words.empty()) return 0;
    if (const Number operation = operation_of(words)) return *operation << 8;
    if (const Number result = result_of(words)) return *result << 16;
    const size_t dash = std::min(words.rfind('-'), words.size() - 1);
    const Number operation = operation_of(words.substr(0, dash));
    const Number result = result_of(words.substr(dash + 1));
    return operation && result ? Number(*operation << 8 | *result << 16) : Number();
  };
  for (size_t end = 1; end <= name.size(); ++end) {
    if (end != name.size() && name[end] != '-') continue;
    const Number cache = place_of(
        name.substr(0, end),
        {"l1-dcache|l1-d|l1d|l1-data", "l1-icache|l1-i|l1i|l1-instruction", "llc|l2",
         "dtlb|d-tlb|data-tlb", "itlb|i-tlb|instruction-tlb", "branch|bpu|btb|bpc", "node"});
    const Number rest = cache ? both_of(name.substr(std::min(end + 1, name.size()))) : Number();
    if (rest) return *cache | *rest;
  }
  return std::nullopt;
}

// As in r1a8 and r0x1a8.
Number raw_config(std::string_view name) {
  if (!name.starts_with('r')) return std::nullopt;
  return parse_number(fmt::format("{}{}", name.starts_with("r0x") ? "" : "0x", name.substr(1)));
}

// Of an event that needs no PMU's name.
std::optional<EventName> event_called(std::string_view name) {
  if (is_generic_event(name)) return EventName{"", {{std::string(name)}}};
  if (const Number config = place_of(name, {"cpu-cycles", "", "", "", "branch-instructions", "", "",
                                            "idle-cycles-frontend", "idle-cycles-backend"}))
    return name_for_numbers(PERF_TYPE_HARDWARE, *config);
  if (const Number config =
          place_of(name, {"", "", "faults", "cs", "migrations", "", "", "alignment-faults",
                          "emulation-faults", "", "bpf-output", "cgroup-switches"}))
    return name_for_numbers(PERF_TYPE_SOFTWARE, *config);
  if (const Number config = cache_config(name))
    return name_for_numbers(PERF_TYPE_HW_CACHE, *config);
  if (const Number config = raw_config(name)) return name_for_numbers(PERF_TYPE_RAW, *config);
  return std::nullopt;
}

// Not those between slashes, braces or single quotes.
std::vector<std::string_view> split_at_commas(std::string_view text) {
  std::vector<std::string_view> items;
  bool in_terms = false;
  bool in_group = false;
  bool in_quotes = false;
  size_t start = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    in_quotes ^= letter == '\'';
    if (in_quotes) continue;
    const bool starts_a_length = !in_terms && text.substr(start).starts_with(kBreakpointStart) &&
                                 at + 1 < text.size() &&
                                 std::isdigit(static_cast<unsigned char>(text[at + 1])) != 0;
    in_terms ^= letter == '/' && !starts_a_length && !in_group;
    in_group = letter == '{' || (in_group && letter != '}');
    if (letter != ',' || in_terms || in_group) continue;
    items.push_back(text.substr(start, at - start));
    start = at + 1;
  }
  items.push_back(text.substr(start));
  return items;
}

void add_term(EventName& event, Term term) {
  if (event.pmu.empty()) event.pmu = kind_of_generic_event(event.terms.front().name);
  event.terms.push_back(std::move(term));
}

Status apply_modifiers(std::string_view written, op::Open& open, bool is_member) {
  // Only text that is all in capitals has these, and its H is an h.
  const std::string letters = written.find_first_of("UK") == std::string_view::npos
                                  ? std::string(written)
                                  : lowered(written);
  if (letters.find_first_not_of(kModifiers) != std::string::npos)
    return input_error("unknown event modifier in {}; there are {}", excerpt(written), kModifiers);
  const auto has = [&](std::string_view any) {
    return letters.find_first_of(any) != std::string::npos;
  };
  const auto precision = std::ranges::count(letters, 'p');
  if (precision > 3) return input_error("the modifier p can come at most three times");
  Attr& attr = open.attr;
  if (has("ukh")) {
    attr.exclude_user = !has("u");
    attr.exclude_kernel = !has("k");
    attr.exclude_hv = !has("h");
  }
  attr.exclude_host = has("G") && !has("H");
  attr.exclude_guest = has("Hp") && !has("G");
  attr.exclude_idle = has("I");
  attr.precise_ip = precision;
  attr.pinned = has("D") && !is_member;
  attr.exclusive = has("e") && !is_member;
  if (has("P")) add_term(open.event, {std::string(kMostPrecise)});
  if (has("S")) {
    attr.sample_type |= PERF_SAMPLE_READ;
    attr.read_format |= PERF_FORMAT_ID;
  }
  return {};
}

Status set_branch_types(std::string_view names, Attr& attr) {
  constexpr std::pair<std::string_view, std::string_view> kOtherNames[] = {
      {"u", "user"},
      {"k", "kernel"},
      {"any_ret", "any_return"},
      {"ind_jmp", "ind_jump"},
      {"save_type", "type_save"},
      {"stack", "call_stack"},
      {"priv", "priv_save"},
      {"counter", "counters"}};
  constexpr uint64_t kLevels = PERF_SAMPLE_BRANCH_PLM_ALL;
  std::vector<std::string> bits;
  for (std::string_view name : split(names, ',')) {
    for (const auto& [perfs, ours] : kOtherNames) name = name == perfs ? ours : name;
    bits.emplace_back(name);
  }
  TRY(set_attr_member(attr, "branch_sample_type", join(bits, "+")));
  if ((attr.branch_sample_type & ~kLevels) == 0) attr.branch_sample_type |= PERF_SAMPLE_BRANCH_ANY;
  attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
  return {};
}

Status set_call_graph(std::string_view mode, Attr& attr) {
  constexpr uint32_t kUsualStackBytes = 8192;
  // Those that every x86-64 and arm64 kernel takes.
  constexpr uint64_t kRegisters = 0xff0fff;
  if (mode == "no") return {};
  attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
  if (mode == "dwarf") {
    attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user = kRegisters;
    attr.exclude_callchain_user = 1;
    if (attr.sample_stack_user == 0) attr.sample_stack_user = kUsualStackBytes;
    return {};
  }
  if (mode == "lbr") return set_branch_types("user,call_stack,no_flags,no_cycles,hw_index", attr);
  return mode == "fp" ? Status()
                      : input_error("'call-graph' is fp, dwarf, lbr or no, not {}", excerpt(mode));
}

Status parse_terms(std::string_view terms, bool names_a_pmu, WrittenEvent& event) {
  for (const std::string_view item :
       terms.empty() ? std::vector<std::string_view>() : split_at_commas(terms)) {
    const auto [name, value] = cut(item, '=');
    if (name.empty()) return input_error("{} has a term without a name", excerpt(terms));
    if (TRY(apply_perf_term(item, event))) continue;
    Term term{std::string(name)};
    if (contains(item, "=")) term.value = TRY(parse_value(name, value));
    // In a PMU's slashes, a name such as "read" or "rd" may as well be an event of its own.
    const bool is_raw =
        name.starts_with("r0x") || name.find_first_of("0123456789") != std::string_view::npos;
    if (names_a_pmu && !term.value && is_raw && raw_config(name))
      term = {"config", raw_config(name)};
    add_term(event.open.event, std::move(term));
  }
  return {};
}

// mem:ADDRESS[/LENGTH][:ACCESS]. Gives the rest of the text.
Result<std::string_view> parse_breakpoint(std::string_view text, op::Open& open) {
  const auto take_number = [&text](std::string_view what) {
    const std::string_view digits = text.substr(0, text.find_first_of(":/"));
    text.remove_prefix(digits.size());
    return parse_value(what, digits);
  };
  text.remove_prefix(kBreakpointStart.size());
  const uint64_t address = TRY(take_number("the address"));
  Number length;
  if (text.size() > 1 && text[0] == '/' && std::isdigit(static_cast<unsigned char>(text[1])) != 0) {
    text.remove_prefix(1);
    length = TRY(take_number("the length"));
  }
  uint64_t access = 0;
  const std::string_view letters =
      text.starts_with(':') ? text.substr(1, text.find_first_of(":/", 1) - 1) : "";
  if (!letters.empty() && letters.find_first_not_of("rwx") == std::string_view::npos) {
    for (const char letter : letters) access |= 1U << std::string_view("rwx").find(letter);
    text.remove_prefix(1 + letters.size());
  }
  open.event = {"breakpoint",
                {{"config1", address},
                 {"length", length.value_or(access == HW_BREAKPOINT_X ? HW_BREAKPOINT_LEN_8
                                                                      : HW_BREAKPOINT_LEN_4)},
                 {"bp_type", access != 0 ? access : uint64_t{HW_BREAKPOINT_RW}}}};
  open.attr.sample_period = 1;
  return text;
}

// Takes the event's name off the text, or else its PMU's. Gives the rest.
Result<std::string_view> parse_name(std::string_view text, op::Open& open) {
  if (lowered(text).starts_with(kBreakpointStart)) return parse_breakpoint(text, open);
  const std::string first = lowered(text.substr(0, text.find_first_of(":/")));
  const std::string_view rest = text.substr(first.size());
  const std::string_view second =
      rest.starts_with(':') ? rest.substr(1, rest.find_first_of(":/", 1) - 1) : "";
  if (const std::optional<EventName> event = event_called(first)) {
    open.event = *event;
    return rest;
  }
  if (rest.starts_with('/') && !first.empty()) {
    open.event.pmu = first;
    return rest;
  }
  if (first.empty() || second.find_first_not_of(kModifiers) == std::string_view::npos) {
    return input_error(
        "unknown event {}; give a generic one such as task-clock, or PMU/terms/. For one from "
        "perf's own tables, 'perf list --details' has the terms",
        excerpt(first));
  }
  const std::string tracepoint = first + ":" + lowered(second);
  if (tracepoint.find_first_of("*?[") != std::string::npos)
    return input_error("{} is a pattern; give each tracepoint by its name", excerpt(tracepoint));
  open.event = name_for_tracepoint(tracepoint);
  open.attr.sample_period = 1;
  open.attr.sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
  return rest.substr(1 + second.size());
}

Result<WrittenEvent> parse_event(std::string_view text, std::string_view groups_modifiers,
                                 bool is_member) {
  WrittenEvent event{.is_member = is_member};
  std::string_view rest = TRY(parse_name(text, event.open));
  if (rest.starts_with('/')) {
    if (std::ranges::count(rest, '/') != 2)
      return input_error("{} is not of the form PMU/terms/", excerpt(text));
    const auto [terms, after] = cut(rest.substr(1), '/');
    TRY(parse_terms(lowered(terms), event.open.event.terms.empty(), event));
    rest = after;
  }
  if (rest.starts_with(':')) rest.remove_prefix(1);
  event.has_modifiers = !rest.empty();
  TRY(apply_modifiers(fmt::format("{}{}", rest, groups_modifiers), event.open, is_member));
  if (to_text(event.open.event).find_first_of(" \"#{}'") != std::string::npos)
    return input_error("the event {} has a space, quote, brace or # in it", excerpt(text));
  return event;
}

Status parse_group(std::string_view text, std::vector<WrittenEvent>& events) {
  const size_t leader = events.size();
  auto [members, modifiers] = cut(cut(text, '{').second, '}');
  if (!contains(text, "}") || contains(members, "{") ||
      (!modifiers.empty() && !modifiers.starts_with(':')))
    return input_error("{} is not of the form {{EVENT,EVENT}}:MODIFIERS", excerpt(text));
  for (const std::string_view member : split_at_commas(members))
    events.push_back(
        TRY(parse_event(trim(member), cut(modifiers, ':').second, events.size() != leader)));
  for (WrittenEvent& event : std::span(events).subspan(leader)) {
    if (events.size() > leader + 1 && (event.open.attr.sample_type & PERF_SAMPLE_READ) != 0)
      event.open.attr.read_format |= PERF_FORMAT_GROUP;
  }
  return {};
}

}  // namespace

Result<bool> apply_perf_term(std::string_view term, WrittenEvent& event) {
  constexpr std::pair<std::string_view, std::string_view> kMembers[] = {
      {"period", "sample_period"},         {"freq", "sample_period"},
      {"stack-size", "sample_stack_user"}, {"max-stack", "sample_max_stack"},
      {"aux-output", "aux_output"},        {"aux-sample-size", "aux_sample_size"},
      {"overwrite", "write_backward"},     {"inherit", "inherit"}};
  Attr& attr = event.open.attr;
  const auto [name, value] = cut(term, '=');
  if (name == "no-inherit" || name == "no-overwrite")
    return apply_perf_term(fmt::format("{}=0", name.substr(3)), event);
  // These mean something only to perf itself.
  if (place_of(name, {"name|metric-id|nr|percore"})) return true;
  if (name == "time") {
    event.sets_time = true;
    attr.sample_type &= ~uint64_t{PERF_SAMPLE_TIME};
    if (TRY(parse_value(name, value.empty() ? "1" : value, 1)) != 0)
      attr.sample_type |= PERF_SAMPLE_TIME;
  } else if (name == "call-graph") {
    TRY(set_call_graph(value, attr));
  } else if (name == "branch_type") {
    if (value != "no") TRY(set_branch_types(replace_all(value, "'", ""), attr));
  } else if (name == "aux-action") {
    TRY(set_attr_member(attr, "aux_action", replace_all(value, "-", "_")));
  } else {
    const auto* member =
        std::ranges::find(kMembers, name, [](const auto& entry) { return entry.first; });
    if (member == std::end(kMembers)) return false;
    TRY(set_attr_member(attr, member->second,
                        contains(term, "=") ? std::optional(value) : std::nullopt));
    if (member->second == "sample_period") attr.freq = name == "freq";
    if (attr.aux_sample_size != 0) attr.sample_type |= PERF_SAMPLE_AUX;
    event.sets_inherit |= name == "inherit";
  }
  return true;
}

Result<std::vector<WrittenEvent>> parse_events(std::string_view text) {
  std::vector<WrittenEvent> events;
  for (const std::string_view item : split_at_commas(text)) {
    if (contains(item, "{")) {
      TRY(parse_group(trim(item), events));
    } else {
      events.push_back(TRY(parse_event(trim(item), "", false)));
    }
    if (events.size() > kMostEvents)
      return input_error("a program has at most {} events", kMostEvents);
  }
  return events;
}

void move_configs_to_terms(op::Open& open) {
  for (unsigned word = 0; word < kConfigWords; ++word) {
    const uint64_t value = std::exchange(open.attr.config_word(word), 0);
    if (value != 0)
      add_term(open.event, {word == 0 ? "config" : fmt::format("config{}", word), value});
  }
  if (open.attr.bp_type != 0)
    add_term(open.event, {"bp_type", std::exchange(open.attr.bp_type, 0)});
}

}  // namespace pmucheck
