// What perf record -vv and perf stat -vv print.
#include <algorithm>

#include "base/text.h"
#include "import/call_text.h"
#include "import/sources.h"
#include "program/value_text.h"

namespace pmucheck::importing {
namespace {

constexpr std::string_view kOpening = "sys_perf_event_open: ";

// The word after `label`, as in "cpu 0".
std::string_view word_after(std::string_view line, std::string_view label) {
  const size_t at = line.find(label);
  return at == std::string_view::npos ? "" : cut(trim(line.substr(at + label.size())), ' ').first;
}

class DumpReader {
 public:
  explicit DumpReader(CallList& calls) : calls_(calls) {}

  Status add(std::string_view line) {
    if (is_dumps(line)) {
      call_ = {};
      is_in_attr_ = true;
      has_an_unused_attr_ = true;
    } else if (line.starts_with(kOpening)) {
      return open(line);
    } else if (line.starts_with("mmap size ")) {
      const std::string_view size = word_after(line, "size");
      ring_bytes_ = TRY(evaluate(size.substr(0, size.find('B'))));
      map_all();
    } else if (line.starts_with("AUX area mmap length ")) {
      aux_bytes_ = TRY(evaluate(word_after(line, "length")));
    } else if (line.starts_with("---") || line.empty()) {
      is_in_attr_ &= line.empty();
    } else if (is_in_attr_) {
      return set_field(line);
    }
    return {};
  }

  void finish() {
    // Reports often quote the attr alone.
    if (has_an_unused_attr_) {
      calls_.remark(
          "The dump does not say how its last attr was opened, so that is on this thread");
      call_.descriptor = "last";
      calls_.open(call_);
      opened_.push_back(call_);
    }
    for (const OpenCall& call : opened_) {
      if (aux_bytes_ != 0 && call.attr.type >= PERF_TYPE_MAX && is_mapped(call))
        calls_.map(call.descriptor, aux_bytes_, ring_bytes_, true);
      if (call.attr.disabled && (!call.attr.enable_on_exec || call.task <= 0))
        calls_.ioctl(call.descriptor, PERF_EVENT_IOC_ENABLE, 0);
    }
    for (const OpenCall& call : opened_) calls_.read(call.descriptor);
  }

 private:
  Status set_field(std::string_view line) {
    // A union is printed as "{ sample_period, sample_freq }".
    const bool is_union = line.starts_with('{');
    const auto [names, rest] = cut(line, is_union ? '}' : ' ');
    const std::string_view key = is_union ? trim(cut(names.substr(1), ',').first) : names;
    // Newer versions add a name, as in "8 (intel_pt)".
    const auto [value, label] = cut(trim(rest), ' ');
    const std::string name(cut(cut(label, '(').second, ')').first);
    if (key == "type") {
      call_.attr.type = TRY(evaluate(value));
      call_.pmu = name;
    } else if (key != "size" && !value.empty() && !TRY(set_attr_member(call_.attr, key, value))) {
      calls_.leave_out(fmt::format("the attr's field {}", excerpt(key)));
    }
    if (key == "config" && call_.attr.type == PERF_TYPE_TRACEPOINT && contains(name, ":"))
      call_.tracepoint = name;
    return {};
  }

  Status open(std::string_view line) {
    const std::string_view group = word_after(line, "group_fd ");
    is_in_attr_ = has_an_unused_attr_ = false;
    call_.task = static_cast<int32_t>(TRY(evaluate(word_after(line, "pid "))));
    call_.cpu = static_cast<int32_t>(TRY(evaluate(word_after(line, "cpu "))));
    call_.group = group == "-1" ? "" : group;
    call_.flags = TRY(evaluate(word_after(line, "flags ")));
    call_.descriptor = word_after(line, " = ");
    // A number that comes again was closed meanwhile.
    calls_.close(call_.descriptor);
    std::erase_if(opened_,
                  [&](const OpenCall& earlier) { return earlier.descriptor == call_.descriptor; });
    calls_.open(call_);
    if (calls_.knows(call_.descriptor)) opened_.push_back(call_);
    return {};
  }

  bool is_mapped(const OpenCall& call) const { return owners_.contains(call.descriptor); }

  // The first event of each CPU, or else of each task, has the ring for them all.
  void map_all() {
    std::map<std::pair<int64_t, int64_t>, std::string> rings;
    for (const OpenCall& call : opened_) {
      if (!attached_.insert(call.descriptor).second) continue;
      const auto [ring, is_new] =
          rings.try_emplace({call.cpu, call.cpu < 0 ? call.task : 0}, call.descriptor);
      if (is_new) {
        calls_.map(call.descriptor, ring_bytes_, 0, !call.attr.write_backward);
        owners_.insert(call.descriptor);
      } else {
        calls_.ioctl(call.descriptor, PERF_EVENT_IOC_SET_OUTPUT, 0, ring->second);
      }
    }
  }

  CallList& calls_;
  OpenCall call_;
  bool is_in_attr_ = false;
  bool has_an_unused_attr_ = false;
  std::vector<OpenCall> opened_;
  std::set<std::string> attached_;  // Descriptors that write to a ring.
  std::set<std::string> owners_;
  uint64_t ring_bytes_ = 0;
  uint64_t aux_bytes_ = 0;
};

}  // namespace

bool is_dumps(std::string_view line) {
  return line == "perf_event_attr:";
}

Status read_dump(const Lines& lines, CallList& calls) {
  DumpReader reader(calls);
  for (size_t index = 0; index < lines.size(); ++index) {
    if (const Status added = reader.add(replace_all(lines[index], "\t", " ")); !added)
      return input_error("line {}: {}", index + 1, added.error().message);
  }
  reader.finish();
  return {};
}

}  // namespace pmucheck::importing
