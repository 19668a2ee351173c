#include <linux/hw_breakpoint.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/text.h"
#include "export/c_attr.h"
#include "export/operations/c_call.h"
#include "program/resolve.h"

namespace pmucheck {
namespace {

// By name, unless the headers of Linux 6.1 lack it.
std::string set_attr_field(const std::string& event, const AttrField& field, uint64_t value) {
  if (is_in_old_headers(field))
    return fmt::format("{}.attr.{} = {};", event, field.name, c_value_of(field, value));
  Attr alone;
  field.set(alone, value);
  const auto words = std::bit_cast<std::array<uint64_t, sizeof(Attr) / 8>>(alone);
  const auto* word = std::ranges::find_if(words, [](uint64_t bits) { return bits != 0; });
  return fmt::format("{}.words[{}] |= {:#x}ULL; /* {} */", event, word - words.begin(), *word,
                     field.name);
}

CLines set_built_in(const std::string& event, const Term& term, const Attr& attr) {
  if (attr.type != PERF_TYPE_BREAKPOINT) {
    return {fmt::format("{}.attr.type = {};", event, c_fixed_type(attr)),
            fmt::format("{}.attr.config = {}; /* {} */", event, c_number(attr.config), term.name)};
  }
  const bool is_code = attr.bp_type == HW_BREAKPOINT_X;
  return {fmt::format("{}.attr.bp_type = {};", event, c_breakpoint_type(attr)),
          fmt::format("{}.attr.bp_addr = {};", event,
                      is_code ? "ENTRY(0)" : "(uintptr_t)workload_data"),
          fmt::format("{}.attr.bp_len = {};", event, is_code ? "CODE_BREAKPOINT_LENGTH" : "8")};
}

CLines set_aim(const std::string& event, const Aim& aim) {
  using Holder = ProbeSite::Holder;
  if (aim.byte != 0) return {fmt::format("{}.attr.bp_addr += {};", event, aim.byte)};
  if (aim.site == nullptr) return {};
  const std::string file = aim.site->holder == Holder::kCompatProgram ? "compat_program"
                           : aim.through_overlay                      ? "overlaid_library"
                                                                      : "library";
  const bool is_made =
      aim.site->holder == Holder::kLibrary || aim.site->holder == Holder::kCompatProgram;
  CLines lines = {fmt::format("{}.attr.config1 = (uintptr_t){};", event,
                              is_made ? file + ".path" : c_string(aim.site->text)),
                  fmt::format("{}.attr.config2 += {};", event, aim.site->offset)};
  if (is_made) lines.insert(lines.begin(), fmt::format("make_{}();", file));
  return lines;
}

// It ends the test with a skip if the machine lacks something.
CLines c_attributes(const Program& program, const op::Open& open) {
  const std::string event = c_name(program, open.name);
  CLines lines = {
      fmt::format("{}.attr.size = {};", event, c_number(open.attr_size.value_or(sizeof(Attr))))};
  if (open.event.pmu == kUnownedPmu) {
    lines.push_back(fmt::format("{}.attr.type = UNOWNED_TYPE;", event));
    lines.push_back(fmt::format("{}.attr.config = {};", event, c_number(unowned_config(open))));
  } else if (parse_number(open.event.pmu)) {
    lines.push_back(fmt::format("{}.attr.type = {};", event, open.event.pmu));
  } else if (!open.event.pmu.empty()) {
    lines.push_back(fmt::format("use_pmu(&{}, {});", event, c_string(open.event.pmu)));
  }
  for (const Term& term : open.event.pmu == kUnownedPmu ? std::vector<Term>() : open.event.terms) {
    if (is_part_of_aim(term, open.event.pmu) ||
        (open.event.pmu == "breakpoint" && term.name == "length"))
      continue;
    if (const std::optional<Attr> attr = fixed_numbers(open, term)) {
      std::ranges::move(set_built_in(event, term, *attr), std::back_inserter(lines));
      if (!open.event.pmu.empty() && attr->type != PERF_TYPE_SOFTWARE &&
          attr->type != PERF_TYPE_BREAKPOINT && attr->type != PERF_TYPE_RAW)
        lines.push_back(fmt::format("choose_core(&{});", event));
    } else if (term.name == kMostPrecise) {
      lines.push_back(fmt::format(
          R"({0}.attr.precise_ip = atoi(read_text("%s/caps/max_precise", {0}.pmu) ?: "0");)",
          event));
    } else if (term.name == "bp_type") {
      lines.push_back(fmt::format("{}.attr.bp_type = {};", event, term.value.value_or(1)));
    } else if (open.event.pmu == "tracepoint" && !term.value) {
      continue;
    } else if (term.name.starts_with('@')) {
      lines.push_back(fmt::format("set_sink(&{}, {});", event, c_string(term.name.substr(1))));
    } else if (term.value) {
      lines.push_back(fmt::format("set_field(&{}, {}, {});", event, c_string(term.name),
                                  c_number(*term.value)));
    } else {
      lines.push_back(fmt::format("set_term(&{}, {});", event, c_string(term.name)));
    }
  }
  if (const std::string file = tracepoint_file_of(open); !file.empty())
    lines.push_back(fmt::format("set_tracepoint(&{}, {});", event, c_string(file)));
  append(lines, set_aim(event, aim_of(open.event, open.event.pmu)));
  for (const Term& term : open.event.terms) {
    if (open.event.pmu == "breakpoint" && term.name == "length")
      lines.push_back(fmt::format("{}.attr.bp_len = {};", event, c_number(term.value.value_or(1))));
  }
  for (const AttrField& field : attr_fields()) {
    if (field.get(open.attr) != 0)
      lines.push_back(set_attr_field(event, field, field.get(open.attr)));
  }
  if (open.attr_tail && open.attr_size > kAttrSizeWithoutTail) {
    lines.push_back(fmt::format(
        "((char *){0}.words)[({0}.attr.size < PAGE ? {0}.attr.size : PAGE) - 1] = 1;", event));
  }
  return lines;
}

// perf_event_open's, after the attr.
std::string open_arguments(const op::Open& open, const std::string& group, uint64_t flags,
                           const CStepContext& context) {
  std::string task = context.is_defined(open.target) ? context.name(open.target) + "->tid" : "0";
  if (open.target == kEveryTask) task = "-1";
  if (open.target == kMissingTask) task = "NO_SUCH_TASK";
  if (open.target == kCgroup) task = "cgroup_fd";
  if (open.target == kInnerCgroup) task = "inner_cgroup_fd";
  flags |= open.flags_for_target();
  return fmt::format("{}, {}, {}, {}", task, open.cpu_argument(), group, c_open_flags(flags));
}

CCall c_call(const op::Open& open, const CStepContext& context) {
  const std::string event = context.name(open.name);
  const std::string group = context.descriptor(open.group);
  CCall call{
      .expression = fmt::format("open_event(&{}, {})", event,
                                open_arguments(open, group, open.flags.value_or(0), context)),
      .setup = {"", event + ".fd = -1;"}};
  append(call.setup, c_attributes(context.program, open));
  if (open.target == kCgroup) call.setup.emplace_back("open_cgroup();");
  if (open.target == kInnerCgroup) call.also_if("inner_cgroup_fd >= 0");
  if (context.is_defined(open.target)) call.also_if(context.name(open.target) + "->tid");
  if (open.has_flag(PERF_FLAG_FD_OUTPUT)) return context.redirecting(call, open.name, open.group);
  if (context.is_defined(open.group)) call.also_if(group + " >= 0");
  return call;
}

CCall c_call(const op::Close& close, const CStepContext& context) {
  return context.if_open(close.event, "close_event(&{0})");
}

CCall c_call(const op::Read& read, const CStepContext& context) {
  return context.if_open(read.event, "read({0}.fd, {0}.counts, {1})", read.room());
}

CCall c_call(const op::Crowd& crowd, const CStepContext& context) {
  const std::string event = context.name(crowd.event);
  const op::Open& original = *context.program.find<op::Open>(crowd.event);
  return context.if_open(
      crowd.event, "crowd(&{0}, {1}, {2}, {3})",
      open_arguments(original, crowd.in_group ? event + ".fd" : "-1", 0, context),
      crowd.read_format ? fmt::format("{:#x}", *crowd.read_format) : event + ".attr.read_format",
      original.most_copies());
}

}  // namespace

CCall c_call_any(const op::EventFamily& family, const CStepContext& context) {
  return std::visit([&](const auto& operation) { return c_call(operation, context); }, family);
}

}  // namespace pmucheck
