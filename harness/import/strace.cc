#include "base/text.h"
#include "import/call_text.h"
#include "import/sources.h"
#include "program/value_text.h"

namespace pmucheck::importing {
namespace {

std::string without_spans(std::string_view text, std::string_view opening,
                          std::string_view closing) {
  std::string rest;
  for (size_t start = 0; (start = text.find(opening)) != std::string_view::npos;) {
    const size_t end = text.find(closing, start + opening.size());
    if (end == std::string_view::npos) break;
    rest += text.substr(0, start);
    text.remove_prefix(end + closing.size());
  }
  return rest.append(text);
}

// Without what -y adds to it. Empty for -1.
std::string descriptor_in(std::string_view text) {
  return std::string(text.substr(0, text.find_first_not_of("0123456789")));
}

std::string_view result_of(const CallText& call) {
  return trim(cut(call.after, '=').second);
}

Result<Attr> attr_in(std::string_view text, CallList& calls) {
  Attr attr;
  for (const std::string_view item : items_in(text, '{')) {
    const auto [key, written] = cut(item, '=');
    const std::string value = replace_all(written, " ", "");
    if (key == "...") {
      calls.leave_out("the fields of each attr that strace prints only with -v");
    } else if (key == "type") {
      attr.type = TRY(evaluate(value));
    } else if (key == "config") {
      attr.config = TRY(evaluate(value));
    } else if (key != "size" && !TRY(set_attr_member(attr, key, value))) {
      calls.leave_out(fmt::format("the attr's field {}", excerpt(key)));
    }
  }
  return attr;
}

Status take_call(const CallText& call, CallList& calls) {
  if (call.name == "perf_event_open" && call[0].starts_with('{')) {
    const std::string task = descriptor_in(call[1]);
    calls.open({.attr = TRY(attr_in(call[0], calls)),
                .task = static_cast<int32_t>(TRY(evaluate(task.empty() ? call[1] : task))),
                .cpu = static_cast<int32_t>(TRY(evaluate(call[2]))),
                .group = descriptor_in(call[3]),
                .flags = TRY(evaluate(call[4])),
                .descriptor = descriptor_in(result_of(call))});
  } else if (call.name == "mmap" && calls.knows(descriptor_in(call[4]))) {
    calls.map(descriptor_in(call[4]), TRY(evaluate(call[1])), TRY(evaluate(call[5])),
              contains(call[2], "PROT_WRITE"), contains(call[3], "MAP_PRIVATE"),
              std::string(cut(result_of(call), ' ').first));
  } else if (call.name == "munmap") {
    calls.unmap(std::string(call[0]));
  } else if (const std::string descriptor = descriptor_in(call[0]); !calls.knows(descriptor)) {
    return {};
  } else if (call.name == "ioctl") {
    const auto command = evaluate(call[1]);
    const auto value =
        evaluate(call[2].starts_with('[') ? call[2].substr(1, call[2].size() - 2) : call[2]);
    calls.ioctl(descriptor, command ? *command : 0, value ? *value : 0,
                call[2].starts_with('"') ? string_in(call[2]) : descriptor_in(call[2]));
    if (call[2].ends_with("..."))
      calls.leave_out("the end of a filter, which strace prints only with a larger -s");
  } else if (call.name == "read") {
    calls.read(descriptor, TRY(evaluate(call[2])));
  } else if (call.name == "close") {
    calls.close(descriptor);
  } else {
    calls.leave_out(fmt::format("{} on an event", excerpt(call.name)));
  }
  return {};
}

// With -f, a line starts with "123 " or "[pid 123] ".
std::string task_of(std::string_view line) {
  return descriptor_in(line.starts_with("[pid") ? trim(line.substr(4)) : line);
}

}  // namespace

bool is_straces(std::string_view line) {
  return contains(line, "perf_event_open({");
}

Status read_strace(const Lines& lines, CallList& calls) {
  constexpr std::string_view kResumed = " resumed>";
  std::map<std::string, std::string> unfinished;  // By task.
  Number opener;
  for (size_t index = 0; index < lines.size(); ++index) {
    std::string line = without_spans(lines[index], "/*", "*/");
    const std::string task = task_of(line);
    if (const size_t cut_at = line.find("<unfinished ...>"); cut_at != std::string::npos) {
      unfinished[task] = line.substr(0, cut_at);
      continue;
    }
    if (const size_t rest = line.find(kResumed); rest != std::string::npos)
      line = std::exchange(unfinished[task], "") + line.substr(rest + kResumed.size());
    const std::optional<CallText> call = CallText::in(line);
    if (!call && is_straces(line)) return broken_line(index + 1);
    if (!call) continue;
    // A child closes its copies of the descriptors, and its events live on.
    const bool has_task = line.starts_with("[pid") || line.starts_with(task + " ");
    if (call->name == "perf_event_open") opener = has_task ? parse_number(task) : Number();
    if (has_task && opener && parse_number(task) != opener && call->name == "close") continue;
    if (const Status taken = take_call(*call, calls); !taken)
      return input_error("line {}: {}", index + 1, taken.error().message);
  }
  return {};
}

}  // namespace pmucheck::importing
