#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/text.h"
#include "import/call_text.h"
#include "import/sources.h"

namespace pmucheck::importing {
namespace {

// What is left out, or is a pointer or another call's result, counts as 0.
uint64_t number_in(std::string_view text) {
  return parse_number(text).value_or(0);
}

// As in r0. Empty for a plain number, which is never an event.
std::string resource_in(std::string_view text) {
  return std::string(text.starts_with('r') ? text : "");
}

// As in &(0x7f0000001000/0x2000)=nil.
std::string address_in(std::string_view text) {
  return std::string(text.substr(0, text.find_first_of("/)")));
}

// syzkaller prints the members in order, without names, and leaves out zeros at the end.
Attr syzkaller_attr_in(std::string_view text) {
  // In bits. The config comes in pieces.
  constexpr unsigned kFirstWidths[] = {32, 32, 8, 8, 8, 8, 32, 64, 64, 64};
  constexpr unsigned kLastWidths[] = {64, 64, 64, 64, 32, 32, 64, 32, 16, 16, 32, 32, 64, 64};
  constexpr size_t kPreciseIp = 15;
  constexpr size_t kUsualFlags = 38;  // With the reserved rest. Older programs have fewer.
  std::vector<std::string_view> items = items_in(text, '{');
  const auto breakpoint =
      std::ranges::find_if(items, [](std::string_view item) { return item.starts_with('@'); });
  const size_t place = breakpoint - items.begin();
  const size_t flags =
      breakpoint == items.end() ? kUsualFlags : std::clamp<size_t>(place, 13, 12 + 63) - 12;
  if (breakpoint != items.end()) {
    std::vector<std::string_view> both = items_in(*breakpoint, '{');
    both.resize(2);
    items.insert(items.erase(breakpoint), both.begin(), both.end());
  }
  std::vector<unsigned> widths(std::begin(kFirstWidths), std::end(kFirstWidths));
  unsigned spare = 64;
  for (size_t flag = 0; flag + 1 < flags; ++flag)
    spare -= widths.emplace_back(flag == kPreciseIp ? 2 : 1);
  widths.insert(widths.end(), {spare, 32, 32});
  widths.insert(widths.end(), std::begin(kLastWidths), std::end(kLastWidths));
  std::array<uint64_t, sizeof(Attr) / 8> words{};
  for (size_t index = 0, bit = 0; index < std::min(items.size(), widths.size());
       bit += widths[index++])
    words[bit / 64] |= (number_in(items[index]) & ~uint64_t{0} >> (64 - widths[index])) << bit % 64;
  return std::bit_cast<Attr>(words);
}

// False if it has nothing to do with events.
bool take_syzkaller_call(const CallText& call, CallList& calls) {
  const std::string_view name = cut(call.name, '$').first;
  const std::string event = resource_in(call[name == "mmap" ? 4 : 0]);
  if (name == "perf_event_open") {
    if (contains(call[0], "@perf_bp={&"))
      calls.leave_out("a breakpoint's address, which is in syzkaller's own memory");
    if (contains(call[0], "ANY=")) return false;
    const std::string result = resource_in(trim(cut(call.before, '=').first));
    calls.open({.attr = syzkaller_attr_in(call[0]),
                .task = static_cast<int32_t>(number_in(call[1])),
                .cpu = static_cast<int32_t>(number_in(call[2])),
                .group = resource_in(call[3]),
                .flags = number_in(call[4]),
                .descriptor = result.empty() ? "unused" : result});
  } else if (name == "munmap") {
    calls.unmap(address_in(call[0]));
  } else if (name == "mmap" && calls.knows(event)) {
    calls.map(event, number_in(call[1]), number_in(call[5]), (number_in(call[2]) & PROT_WRITE) != 0,
              (number_in(call[3]) & MAP_SHARED) == 0, address_in(call[0]));
  } else if (name == "ioctl" && calls.knows(event)) {
    const bool is_pointer = call[2].starts_with('&');
    const std::string_view argument = is_pointer ? cut(call[2], '=').second : call[2];
    calls.ioctl(event, number_in(call[1]), number_in(argument),
                is_pointer ? string_in(argument) : resource_in(argument));
  } else if (name == "read" && calls.knows(event)) {
    calls.read(event, number_in(call[2]));
  } else if (name == "close" && calls.knows(event)) {
    calls.close(event);
  } else {
    return false;
  }
  return true;
}

}  // namespace

bool is_syzkallers(std::string_view line) {
  return contains(line, "perf_event_open(&(") || contains(line, "perf_event_open$cgroup(&(");
}

Status read_syzkaller(const Lines& lines, CallList& calls) {
  constexpr std::string_view kFault = "fail_nth: ";
  for (size_t index = 0; index < lines.size(); ++index) {
    if (lines[index].starts_with('#')) continue;
    const std::optional<CallText> call = CallText::in(lines[index]);
    if (!call && is_syzkallers(lines[index])) return broken_line(index + 1);
    if (!call || call->name.empty()) continue;
    if (!take_syzkaller_call(*call, calls)) {
      calls.leave_out(fmt::format("the call {}", excerpt(call->name)));
      continue;
    }
    if (contains(call->after, "async"))
      calls.leave_out("that some calls are async; see 'race' for that");
    if (const size_t fault = call->after.find(kFault); fault != std::string_view::npos) {
      const std::string_view rest = call->after.substr(fault + kFault.size());
      calls.fail_last(number_in(rest.substr(0, rest.find_first_of(",)"))));
    }
  }
  return {};
}

}  // namespace pmucheck::importing
