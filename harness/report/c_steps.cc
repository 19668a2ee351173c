#include "report/c_steps.h"

#include <linux/hw_breakpoint.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/text.h"
#include "program/admission.h"
#include "program/resolve.h"

namespace pmucheck {
namespace {

using fmt::format;

struct Call {
  std::string condition;  // Under which the step is possible.
  std::string expression;
  CLines preparation;
};

std::string number(uint64_t value) {
  return value <= 100'000'000 ? std::to_string(value) : format("{:#x}ULL", value);
}

std::string in_capitals(std::string_view text) {
  std::string capitals(text);
  for (char& letter : capitals) letter = static_cast<char>(std::toupper(letter));
  return capitals;
}

std::string mask(uint64_t value, BitNames bits, std::string_view prefix) {
  std::vector<std::string> pieces;
  for (size_t bit = 0; bit < bits.size(); ++bit) {
    if ((value >> bit & 1) == 0) continue;
    const bool is_time = prefix == "PERF_FORMAT_" && bits[bit].starts_with("time");
    pieces.push_back(format("{}{}{}", prefix, is_time ? "TOTAL_" : "", in_capitals(bits[bit])));
    value &= ~(uint64_t{1} << bit);
  }
  if (value != 0) pieces.push_back(number(value));
  return join(pieces, " | ");
}

// By name, unless the headers of Linux 6.1 lack it.
std::string set_attr_field(const std::string& event, const AttrField& field, uint64_t value) {
  const bool is_nameless = field.name.starts_with("reserved") || field.name == "aux_start_paused" ||
                           field.name == "aux_pause" || field.name == "aux_resume";
  if (!is_nameless) {
    const char* prefix = field.name == "sample_type" ? "PERF_SAMPLE_" : "PERF_FORMAT_";
    const bool is_mask = field.name == "sample_type" || field.name == "read_format";
    return format("{}.attr.{} = {};", event, field.name,
                  field.name == "clockid" ? std::to_string(static_cast<int32_t>(value))
                  : is_mask               ? mask(value, field.bits, prefix)
                                          : number(value));
  }
  Attr alone;
  field.set(alone, value);
  const auto words = std::bit_cast<std::array<uint64_t, sizeof(Attr) / 8>>(alone);
  const auto* word = std::ranges::find_if(words, [](uint64_t bits) { return bits != 0; });
  return format("{}.words[{}] |= {:#x}ULL; /* {} */", event, word - words.begin(), *word,
                field.name);
}

// The numbers of an event that needs no sysfs entry are the same on every machine.
std::optional<Attr> built_in(const Step& open, const Term& term) {
  Machine anywhere{Snapshot()};
  anywhere.pmus = {{"software", "software", PERF_TYPE_SOFTWARE},
                   {"breakpoint", "breakpoint", PERF_TYPE_BREAKPOINT},
                   {"core", "core", PERF_TYPE_RAW}};
  for (const Pmu& pmu : anywhere.pmus) {
    const bool may_be_its = open.event.pmu.empty() || open.event.pmu == pmu.name || pmu.is_core();
    if (may_be_its && !term.value && std::ranges::count(built_in_events(pmu.kind), term.name) != 0)
      return resolve_event({.event = {pmu.name, {term}}}, anywhere)->attr;
  }
  return std::nullopt;
}

CLines set_built_in(const std::string& event, const Term& term, const Attr& attr) {
  if (attr.type != PERF_TYPE_BREAKPOINT) {
    return {format("{}.attr.type = PERF_TYPE_{};", event,
                   attr.type == PERF_TYPE_SOFTWARE ? "SOFTWARE" : "HARDWARE"),
            format("{}.attr.config = {}; /* {} */", event, attr.config, term.name)};
  }
  const bool is_code = attr.bp_type == HW_BREAKPOINT_X;
  return {format("{}.attr.bp_type = HW_BREAKPOINT_{};", event,
                 is_code                           ? "X"
                 : attr.bp_type == HW_BREAKPOINT_W ? "W"
                                                   : "RW"),
          format("{}.attr.bp_addr = {};", event, is_code ? "ENTRY(0)" : "(uintptr_t)workload_data"),
          format("{}.attr.bp_len = {};", event, is_code ? "CODE_BREAKPOINT_LENGTH" : "8")};
}

// As the agent reckons it where no model takes requests.
uint64_t loops_for(const Program& program, const Step& step) {
  constexpr uint64_t kMostUnderBreakpoint = 64;
  uint64_t loops = step.loops.value_or(kDefaultLoops);
  uint64_t fewest = ~uint64_t{0};
  bool has_breakpoint = false;
  for (const Step& other : program.steps) {
    const Pmu pmu{.kind = kind_of_pmu(other.event.pmu, false)};
    has_breakpoint |= pmu.kind == "breakpoint";
    if (!pmu.is_trace() || !step.bytes) continue;
    fewest = std::min(fewest, pmu.loops_per_kib());
    loops = std::clamp<uint64_t>(*step.bytes * fewest / 1024, 1, kSafeLoops);
  }
  return has_breakpoint ? std::min(loops, kMostUnderBreakpoint) : loops;
}

class StepWriter {
 public:
  StepWriter(const Program& program, size_t index)
      : program_(program),
        step_(program.steps[index]),
        index_(index),
        it_(step_.name.empty() ? "" : c_name(program, step_.name)) {}

  // No default, so that a new operation does not compile until it is here.
  Call call() const {
    const std::string scope = step_.whole_group ? "PERF_IOC_FLAG_GROUP" : "0";
    const std::string value = number(step_.value.value_or(0));
    switch (step_.op) {
      case Op::kOpen:
        return open();
      case Op::kMap:
        return {is_open(), format("map_ring(&{}, {}, {})", it_, number(*step_.pages), access())};
      case Op::kMapAux:
        return map_aux();
      case Op::kUnmap:
        return {it_ + ".data.start", format("unmap(&{}.data)", it_)};
      case Op::kUnmapAux:
        return {it_ + ".aux.start", format("unmap(&{}.aux)", it_)};
      case Op::kClose:
        return {is_open(), format("close_event(&{})", it_)};
      case Op::kEnable:
        return ioctl("ENABLE", scope);
      case Op::kDisable:
        return ioctl("DISABLE", scope);
      case Op::kReset:
        return ioctl("RESET", scope);
      case Op::kRefresh:
        return ioctl("REFRESH", "(__u64)" + value);
      case Op::kPeriod:
        return ioctl("PERIOD", format("&(__u64){{ {} }}", value));
      case Op::kPauseOutput:
        return ioctl("PAUSE_OUTPUT", "(__u64)" + value);
      case Op::kSetOutput:
        return redirecting(ioctl("SET_OUTPUT", "(long)" + descriptor(step_.to)), step_.to);
      case Op::kSetFilter:
        return set_filter();
      case Op::kUnknownIoctl:
        return {is_open(), format("ioctl({}.fd, _IO('$', 0x7f), 0)", it_)};
      case Op::kModify:
        return modify();
      case Op::kBadArgument:
        return ioctl(std::array{"PERIOD", "ID", "SET_FILTER", "MODIFY_ATTRIBUTES", "SET_BPF",
                                "QUERY_BPF"}[std::countr_zero(*step_.how)],
                     "-4096L");
      case Op::kWork:
        return work();
      case Op::kSleep:
        return {"1", "usleep(200)"};
      case Op::kDrain:
        return {format("{0}.data.start && {0}.aux.start", it_),
                format("drain_aux(&{}, {})", it_, step_.bytes ? number(*step_.bytes) : "-1")};
      case Op::kDrainData:
        return {it_ + ".data.start", format("drain_data(&{})", it_)};
      case Op::kRead:
        return {is_open(), format("read({0}.fd, {0}.counts, {1})", it_,
                                  std::min<uint64_t>(step_.bytes.value_or(2048), 2048))};
      case Op::kPoll:
        return {is_open(), format("poll_event(&{})", it_)};
      case Op::kSpawn:
        return spawn();
      case Op::kExit:
        return {it_ + "->tid", format("dismiss({})", it_)};
      case Op::kExec:
        return {it_ + "->tid", format("exec_in({})", it_)};
      case Op::kTouch:
        return {"1", format("touch({}, PROT_READ | PROT_WRITE{})", step_.pages.value_or(1),
                            step_.code ? " | PROT_EXEC" : "")};
      case Op::kRename:
        return {"1", format("prctl(PR_SET_NAME, {})", c_string(renamed_at(index_)))};
      case Op::kEnableAll:
        return {"1", "prctl(PR_TASK_PERF_EVENTS_ENABLE)"};
      case Op::kDisableAll:
        return {"1", "prctl(PR_TASK_PERF_EVENTS_DISABLE)"};
      case Op::kReshape:
        return reshape();
      case Op::kPoke:
        return {has_two_pages(),
                format("syscall(SYS_getcpu, {0}.start + {0}.size - 4, NULL, NULL)", mapping())};
      case Op::kNotify:
        return {is_open(), format("send_sigio_here(&{})", it_)};
      case Op::kWatch:
        return {is_open(), format("watch(&{})", it_)};
      case Op::kWait:
        return {format("{} && {}.watcher > 0", is_open(), it_),
                format("take_wakeup(&{}, {})", it_, program_.has(Op::kSpawn) ? 200 : 0)};
      case Op::kCrowd:
        return {is_open(),
                format("crowd(&{}, {}, {}, {})", it_,
                       open_arguments(*program_.definition_of(step_.name),
                                      step_.whole_group ? it_ + ".fd" : "-1", 0),
                       step_.value ? format("{:#x}", *step_.value) : it_ + ".attr.read_format",
                       kMostCopies)};
      case Op::kOffline:
      case Op::kOnline:
        return {"1", format(R"(change_setting("/sys/devices/system/cpu/cpu{}/online", "{:d}"))",
                            *step_.cpu, step_.op == Op::kOnline)};
      case Op::kSet:
        return set();
    }
    return {};
  }

 private:
  std::string name_of(const std::string& name) const { return c_name(program_, name); }
  std::string is_open() const { return it_ + ".fd >= 0"; }
  std::string mapping() const { return it_ + (step_.aux ? ".aux" : ".data"); }
  std::string has_two_pages() const { return format("{0}.start && {0}.size > PAGE", mapping()); }
  bool is_defined(const std::string& name) const {
    return !name.empty() && program_.definition_of(name) != nullptr;
  }

  std::string access() const {
    return format("PROT_READ{}, MAP_{}", step_.readonly ? "" : " | PROT_WRITE",
                  step_.is_private ? "PRIVATE" : "SHARED");
  }

  std::string descriptor(const std::string& name) const {
    return is_defined(name) ? name_of(name) + ".fd" : name.empty() ? "-1" : "STDERR_FILENO";
  }

  Call ioctl(std::string_view command, const std::string& argument) const {
    return {is_open(), format("ioctl({}.fd, PERF_EVENT_IOC_{}, {})", it_, command, argument)};
  }

  static void also(Call& call, const std::string& condition) {
    call.condition = call.condition == "1" ? condition : call.condition + " && " + condition;
  }

  Call redirecting(Call call, const std::string& to) const {
    if (is_defined(to)) also(call, descriptor(to) + " >= 0");
    call.expression = format("redirect(&{}, {}, {})", it_,
                             is_defined(to) ? "&" + name_of(to) : "NULL", call.expression);
    return call;
  }

  std::string open_arguments(const Step& open, const std::string& group, uint64_t flags) const {
    constexpr std::string_view kFlags[] = {"fd_no_group", "fd_output", "pid_cgroup", "fd_cloexec"};
    std::string task = is_defined(open.target) ? name_of(open.target) + "->tid" : "0";
    if (open.target == kEveryTask) task = "-1";
    if (open.target == kMissingTask) task = "0x7ffffff0";
    if (open.target == kCgroup) task = "cgroup_fd";
    if (open.target == kCgroup) flags |= PERF_FLAG_PID_CGROUP;
    return format("{}, {}, {}, {}", task, open.cpu ? std::to_string(*open.cpu) : "-1", group,
                  flags != 0 ? mask(flags, kFlags, "PERF_FLAG_") : "0");
  }

  Call open() const {
    const uint64_t flags = step_.flags.value_or(0);
    Call call{"1", format("open_event(&{}, {})", it_,
                          open_arguments(step_, descriptor(step_.group), flags))};
    if (is_defined(step_.target)) also(call, name_of(step_.target) + "->tid");
    if ((flags & PERF_FLAG_FD_OUTPUT) != 0) return redirecting(call, step_.group);
    if (is_defined(step_.group)) also(call, descriptor(step_.group) + " >= 0");
    return call;
  }

  Call map_aux() const {
    const std::string offset = step_.offset ? number(*step_.offset) : format("after_ring({})", it_);
    return {
        format("may_map_aux({})", it_),
        format("map(&{0}.aux, {0}.fd, {1}, {2}, {3})", it_, number(*step_.pages), offset, access()),
        {format("claim_aux(&{}, {}, {});", it_, number(step_.claimed_pages.value_or(*step_.pages)),
                step_.claimed_offset ? number(*step_.claimed_offset) : offset)}};
  }

  Call set_filter() const {
    const std::string literal = c_string(step_.filter);
    return ioctl("SET_FILTER",
                 contains(literal, "{") ? format("expand_filter({})", literal) : literal);
  }

  Call modify() const {
    const uint64_t how = step_.how.value_or(0);
    Call call = ioctl("MODIFY_ATTRIBUTES", "&modified.attr");
    call.preparation = {format("modified = {};", it_),
                        format("modified.attr.disabled = {};", how & kChangeDisabled)};
    for (const auto& [change, line] :
         {std::pair(kChangeAccess, "modified.attr.bp_type ^= HW_BREAKPOINT_R;"),
          std::pair(kChangeAddress, "modified.attr.bp_addr = (uintptr_t)&workload_data[1];"),
          std::pair(kChangePeriod, "modified.attr.sample_period++;"),
          std::pair(kChangeType, "modified.attr.type = 0x7ffffff0;"),
          std::pair(kChangeSignalData, "modified.attr.sig_data ^= 1;")}) {
      if ((how & change) != 0) call.preparation.emplace_back(line);
    }
    return call;
  }

  Call work() const {
    const Step* actor = step_.by.empty() ? nullptr : program_.definition_of(step_.by);
    if (actor != nullptr && actor->busy) return {"1", c_busy_round(program_, *actor)};
    if (!step_.bytes && !step_.effects) return {"1", c_busy_round(program_, step_)};
    return {"1",
            format("work_exactly({}, {}, {}, {})", step_.function.value_or(0),
                   loops_for(program_, step_), step_.bytes.value_or(0), step_.effects.value_or(0))};
  }

  Call spawn() const {
    return {"1",
            format("spawn({}, (struct actor){{ .cpu = {}, .uid = {}{}{}{} }})", it_,
                   step_.cpu ? std::to_string(*step_.cpu) : "-1",
                   step_.uid ? std::to_string(*step_.uid) : "-1",
                   step_.process ? ", .is_process = 1" : "", step_.cgroup ? ", .in_cgroup = 1" : "",
                   step_.busy ? format(", .busy_round = round_of_{}", it_) : "")};
  }

  Call reshape() const {
    if (*step_.how == kMoveAll)
      return {has_two_pages(), format("move_mapping(&{}, {})", mapping(), step_.fail_nth ? 1 : 0)};
    const char* attempt = *step_.how == kUnmapPart     ? "munmap(LAST_PAGE(M), PAGE)"
                          : *step_.how == kProtectPart ? "mprotect(LAST_PAGE(M), PAGE, PROT_NONE)"
                          : *step_.how == kMovePart
                              ? "remap_and_drop(LAST_PAGE(M), PAGE, PAGE)"
                              : "remap_and_drop(M.start, M.size, M.size + PAGE)";
    return {has_two_pages(),
            format("drop_if_broken(&{}, {})", mapping(), replace_all(attempt, "M", mapping()))};
  }

  Call set() const {
    std::vector<std::string> calls;
    if (step_.paranoid) {
      calls.push_back(format(R"(change_setting("/proc/sys/kernel/perf_event_paranoid", "{}"))",
                             static_cast<int64_t>(*step_.paranoid)));
    }
    if (step_.memlock) calls.push_back(format("limit_memlock({})", number(*step_.memlock)));
    return {"1", calls.empty() ? "0" : join(calls, " | ")};
  }

  const Program& program_;
  const Step& step_;
  size_t index_;
  std::string it_;
};

}  // namespace

std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const uint8_t byte : as_bytes(text)) {
    if (byte < ' ' || byte > '~') {
      literal += format("\\{:03o}", byte);
      continue;
    }
    // A question mark could be part of a trigraph.
    if (byte == '"' || byte == '\\' || byte == '?') literal += '\\';
    literal += static_cast<char>(byte);
  }
  return literal + "\"";
}

std::string c_comment(std::string_view text) {
  std::string comment;
  for (const char letter : printable(text)) {
    const std::string pair = comment.empty() ? "" : std::string{comment.back(), letter};
    if (pair == "*/" || pair == "/*" || pair == "??") comment += ' ';
    comment += letter;
  }
  return comment.ends_with('\\') ? comment + "." : comment;
}

// Numbered where two names would be one in C.
std::string c_name(const Program& program, const std::string& name) {
  const Step* definition = program.definition_of(name);
  const char* kind = definition->op == Op::kOpen ? "event" : "actor";
  const bool is_plain =
      std::ranges::all_of(name, [](unsigned char letter) { return std::isalnum(letter) != 0; });
  return is_plain ? format("{}_{}", kind, name)
                  : format("{}_of_step_{}", kind, definition - program.steps.data() + 1);
}

CLines c_attributes(const Program& program, const Step& open) {
  const std::string event = c_name(program, open.name);
  CLines lines = {
      format("{}.attr.size = {};", event, number(open.attr_size.value_or(sizeof(Attr))))};
  if (open.event.pmu == kUnownedPmu) {
    lines.push_back(format("{}.attr.type = {:#x};", event, kUnownedType));
    lines.push_back(format("{}.attr.config = {};", event, number(unowned_config(open))));
  } else if (!open.event.pmu.empty()) {
    lines.push_back(format("use_pmu(&{}, {});", event, c_string(open.event.pmu)));
  }
  for (const Term& term : open.event.pmu == kUnownedPmu ? std::vector<Term>() : open.event.terms) {
    const auto* tracepoint = std::ranges::find(
        kTracepoints, term.name, [](std::string_view path) { return cut(path, '/').second; });
    if (const std::optional<Attr> attr = built_in(open, term)) {
      std::ranges::move(set_built_in(event, term, *attr), std::back_inserter(lines));
    } else if (open.event.pmu == "tracepoint" && tracepoint != std::end(kTracepoints)) {
      lines.push_back(
          format("set_tracepoint(&{}, {});", event, c_string(tracepoint_id_file(*tracepoint))));
    } else if (term.name.starts_with('@')) {
      lines.push_back(format("set_sink(&{}, {});", event, c_string(term.name.substr(1))));
    } else if (term.value) {
      lines.push_back(
          format("set_field(&{}, {}, {});", event, c_string(term.name), number(*term.value)));
    } else {
      lines.push_back(format("set_term(&{}, {});", event, c_string(term.name)));
    }
  }
  for (const AttrField& field : attr_fields()) {
    if (field.get(open.attr) != 0)
      lines.push_back(set_attr_field(event, field, field.get(open.attr)));
  }
  if (open.attr_tail && open.attr_size > sizeof(Attr)) {
    lines.push_back(format(
        "((char *){0}.words)[({0}.attr.size < PAGE ? {0}.attr.size : PAGE) - 1] = 1;", event));
  }
  return lines;
}

CLines c_step(const Program& program, size_t index) {
  const Step& step = program.steps[index];
  Call call = StepWriter(program, index).call();
  CLines lines = std::move(call.preparation);
  if (step.on) lines.push_back(format("move_to_cpu({});", *step.on));
  if (step.fail_nth) lines.push_back(format("fail_nth(\"{}\");", *step.fail_nth));
  if (step.retry) call.condition = format("steps[{}].error && {}", index, call.condition);
  lines.push_back(format("STEP({}, {}, {});", index + 1, call.condition, call.expression));
  if (step.fail_nth) lines.emplace_back("fail_nth(\"0\");");
  return lines;
}

std::string c_busy_round(const Program& program, const Step& spawn) {
  return format("work({}, {})", spawn.function.value_or(0), loops_for(program, spawn));
}

}  // namespace pmucheck
