#include "export/plain_calls.h"

#include <linux/hw_breakpoint.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "export/c_attr.h"
#include "export/operations/c_call.h"
#include "program/resolve.h"

namespace pmucheck {
namespace {

class PlainCaller {
 public:
  PlainCaller(const Program& program, bool has_new_headers)
      : program_(program), has_new_headers_(has_new_headers) {}

  std::optional<PlainCall> call_for(size_t index) {
    const Step& step = program_.steps[index];
    if (!step.by.empty() || step.on || step.fail_nth || step.retry || step.is_interleaved())
      return std::nullopt;
    if (const auto* open = step.as<op::Open>()) return call_for(*open);
    if (const auto* work = step.as<op::Work>()) return call_for(*work);
    if (const auto* touch = step.as<op::Touch>(); touch != nullptr && !touch->code)
      return PlainCall{.call = fmt::format("touch({})", touch->page_count())};
    if (step.is<op::Sleep, op::Rename, op::EnableAll, op::DisableAll>())
      return PlainCall{.call = c_call_for(program_, index).expression, .failure = "-1"};
    if (!step.acts_on(Resource::kEvent)) return std::nullopt;
    if (step.is<op::Map, op::MapAux, op::Unmap, op::UnmapAux, op::Drain>())
      return call_on_buffer(step);
    if (!held_.contains(name("fd", step.subject()))) return std::nullopt;
    return call_on_descriptor(index);
  }

 private:
  std::string name(std::string_view what, const std::string& event) const {
    return plain_name(program_, what, event);
  }

  // False if only sysfs can say what the term means.
  static bool add_term(const op::Open& open, const Term& term, const std::string& attr,
                       CLines& members, PlainCall& call) {
    const std::optional<Attr> fixed = fixed_numbers(open, term);
    if (fixed && fixed->type == PERF_TYPE_BREAKPOINT) {
      append(members,
             {".bp_type = " + c_breakpoint_type(*fixed), ".bp_addr = (__u64)data", ".bp_len = 8"});
      return fixed->bp_type != HW_BREAKPOINT_X && open.event.terms.size() == 1;
    }
    if (fixed) {
      members.front() = ".type = " + c_fixed_type(*fixed);
      members.push_back(fmt::format(".config = {} /* {} */", c_number(fixed->config), term.name));
      return open.event.terms.size() == 1 && (open.event.pmu.empty() || open.event.pmu == "core");
    }
    if (open.event.pmu == "tracepoint" && !term.value) {
      call.before.push_back(
          fmt::format("{}.config = read_number({});", attr, c_string(tracepoint_file_of(open))));
      call.needs.emplace_back(fmt::format("{}.config != -1ULL", attr), term.name);
      return true;
    }
    const bool is_a_word =
        term.name == "config" || term.name == "config1" || term.name == "config2";
    if (is_a_word)
      members.push_back(fmt::format(".{} = {}", term.name, c_number(term.value.value_or(1))));
    if (is_a_word) return std::ranges::count(open.event.terms, term.name, &Term::name) == 1;
    if (!names_a_trace_pmu(open.event.pmu) || term.name.starts_with('@') || term.name == "autofdo")
      return false;
    call.needs.emplace_back(
        fmt::format("!set_field(&{}, {}, {})", attr, file_of(open, "format/" + term.name),
                    c_number(term.value.value_or(1))),
        term.name);
    return true;
  }

  static std::string file_of(const op::Open& open, const std::string& file) {
    return c_string(fmt::format("{}/{}{{,_0}}/{}", kPmuDirectory, open.event.pmu, file));
  }

  std::optional<PlainCall> call_for(const op::Open& open) {
    const std::string attr = name("attr", open.name);
    const std::string& pmu = open.event.pmu;
    const bool joins = program_.definition_of(open.group) != nullptr;
    if (open.attr_size || open.attr_tail || open.has_flag(PERF_FLAG_FD_OUTPUT) ||
        (!open.target.empty() && open.target != kEveryTask) ||
        (!open.group.empty() && !(joins && held_.contains(name("fd", open.group)))) ||
        pmu == kUnownedPmu || open.event.is_a_probe() ||
        (pmu == "core" &&
         (open.event.terms.empty() || !fixed_numbers(open, open.event.terms[0]))) ||
        (pmu == "breakpoint" && open.event.terms.empty()))
      return std::nullopt;
    PlainCall call{.call = fmt::format("syscall(SYS_perf_event_open, &{}, {}, {}, {}, {})", attr,
                                       open.target.empty() ? 0 : -1, open.cpu_argument(),
                                       joins ? name("fd", open.group) : "-1",
                                       c_open_flags(open.flags.value_or(0))),
                   .target = name("fd", open.name),
                   .failure = "-1"};
    CLines members = {"", fmt::format(".size = sizeof({})", attr)};
    for (const Term& term : open.event.terms) {
      if (!add_term(open, term, attr, members, call)) return std::nullopt;
    }
    for (const AttrField& field : attr_fields()) {
      if (field.get(open.attr) == 0) continue;
      if (field.name.starts_with("reserved") || !(has_new_headers_ || is_in_old_headers(field)))
        return std::nullopt;
      members.push_back(
          fmt::format(".{} = {}", field.name, c_value_of(field, field.get(open.attr))));
    }
    if (members.front().empty()) {
      members.front() =
          ".type = " +
          (parse_number(pmu) ? pmu : fmt::format("read_number({})", file_of(open, "type")));
      call.needs.insert(call.needs.begin(), {attr + ".type != -1U", "the PMU " + pmu});
    }
    call.variables = {fmt::format("struct perf_event_attr {} = {{", attr)};
    for (const std::string& member : members) call.variables.push_back("\t" + member + ",");
    append(call.variables, {"};", fmt::format("int {};", call.target)});
    held_[call.target] = 0;
    return call;
  }

  std::optional<PlainCall> call_for(const op::Work& work) const {
    if (work.effects || work.needs_model || work.function.value_or(0) != 0) return std::nullopt;
    const uint64_t loops = loops_anywhere(work, program_);
    return PlainCall{.call = work.bytes ? fmt::format("make_trace({}, {})", *work.bytes, loops)
                                        : fmt::format("work({})", loops)};
  }

  template <typename Map>
  std::optional<PlainCall> mapping(const Map& map, std::string_view type,
                                   const std::string& variable, uint64_t pages,
                                   const std::string& offset) {
    if (!held_.contains(name("fd", map.event)) || !ever_mapped_.insert(variable).second)
      return std::nullopt;
    held_[variable] = pages;
    return PlainCall{
        .variables = {fmt::format("{} *{};", type, variable)},
        .call = fmt::format("mmap(NULL, {}, PROT_READ{}, MAP_{}, {}, {})", bytes_of(pages),
                            map.readonly ? "" : " | PROT_WRITE",
                            map.is_private ? "PRIVATE" : "SHARED", name("fd", map.event), offset),
        .target = variable,
        .failure = "MAP_FAILED"};
  }

  static std::string bytes_of(uint64_t pages) {
    return pages == 1 ? "page" : c_number(pages) + " * page";
  }

  std::optional<PlainCall> call_on_buffer(const Step& step) {
    const std::string ring = name("ring", step.subject());
    const std::string area = name("aux", step.subject());
    if (const auto* map = step.as<op::Map>()) {
      if (map->readonly) read_only_.insert(ring);
      return mapping(*map, "struct perf_event_mmap_page", ring, 1 + map->pages, "0");
    }
    if (step.is<op::Unmap, op::UnmapAux>()) {
      const auto gone = held_.extract(step.is<op::Unmap>() ? ring : area);
      if (!gone) return std::nullopt;
      return PlainCall{.call = fmt::format("munmap({}, {})", gone.key(), bytes_of(gone.mapped())),
                       .failure = "-1"};
    }
    if (!held_.contains(ring) || read_only_.contains(ring)) return std::nullopt;
    if (const auto* drain = step.as<op::Drain>()) {
      if (drain->bytes || !held_.contains(area) || read_only_.contains(area)) return std::nullopt;
      return PlainCall{.call = fmt::format("{0}->aux_tail = {0}->aux_head", ring)};
    }
    const op::MapAux& map = step.get<op::MapAux>();
    if (map.offset || map.claimed_pages || map.claimed_offset) return std::nullopt;
    if (map.readonly) read_only_.insert(area);
    std::optional<PlainCall> call = mapping(map, "void", area, map.pages, ring + "->aux_offset");
    if (call)
      call->before = {fmt::format("{}->aux_offset = {};", ring, bytes_of(held_[ring])),
                      fmt::format("{}->aux_size = {};", ring, bytes_of(map.pages))};
    return call;
  }

  std::optional<PlainCall> call_on_descriptor(size_t index) {
    const Step& step = program_.steps[index];
    const std::string descriptor = name("fd", step.subject());
    if (step.is<op::Close>()) {
      held_.erase(descriptor);
      return PlainCall{.call = fmt::format("close({})", descriptor), .failure = "-1"};
    }
    if (const auto* read = step.as<op::Read>()) {
      return PlainCall{
          .variables = {fmt::format("__u64 counts[{}];", kLongestRead / sizeof(uint64_t))},
          .call = fmt::format("read({}, counts, {})", descriptor,
                              read->bytes ? c_number(read->room()) : "sizeof(counts)"),
          .target = "ret",
          .failure = "-1"};
    }
    if (step.is<op::Poll>()) {
      return PlainCall{.variables = {"struct pollfd request = { .events = POLLED_EVENTS };"},
                       .before = {fmt::format("request.fd = {};", descriptor)},
                       .call = "poll(&request, 1, 0)",
                       .failure = "-1"};
    }
    const auto* filter = step.as<op::SetFilter>();
    if (!step.is<op::Enable, op::Disable, op::Reset, op::Refresh, op::Period, op::PauseOutput,
                 op::UnknownIoctl, op::BadArgument>() &&
        (filter == nullptr || contains(filter->filter, "{")))
      return std::nullopt;
    // The descriptor is an ioctl's first argument.
    const std::string general = c_call_for(program_, index).expression;
    return PlainCall{.call = fmt::format("ioctl({},{}", descriptor, cut(general, ',').second),
                     .failure = "-1"};
  }

  const Program& program_;
  bool has_new_headers_;
  std::map<std::string, uint64_t>
      held_;  // Descriptors, and mappings with their pages, by variable.
  std::set<std::string> ever_mapped_;
  std::set<std::string> read_only_;
};

}  // namespace

std::string plain_name(const Program& program, std::string_view what, const std::string& event) {
  return fmt::format("{}_{}", what, cut(c_name(program, event), '_').second);
}

std::optional<std::vector<PlainCall>> plain_calls_for(const Program& program,
                                                      bool has_new_headers) {
  PlainCaller caller(program, has_new_headers);
  std::vector<PlainCall> calls;
  for (size_t index = 0; index < program.steps.size(); ++index) {
    std::optional<PlainCall> call = caller.call_for(index);
    if (!call) return std::nullopt;
    calls.push_back(std::move(*call));
  }
  return calls;
}

}  // namespace pmucheck
