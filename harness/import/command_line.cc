// The calls that Debian's perf 6.1 makes for a command line.
#include <algorithm>
#include <bit>

#include "base/text.h"
#include "import/perf_command.h"
#include "program/event_text.h"
#include "program/value_text.h"

namespace pmucheck::importing {
namespace {

constexpr uint64_t kUsualRingPages = 128;
constexpr uint64_t kUsualAuxPages = 32;
constexpr uint64_t kUsualFrequency = 4000;

// The options that only set members of every attr, with masks added to what is there.
constexpr std::pair<std::string_view, std::string_view> kRecordSettings[] = {
    {"data", "sample_type=addr+data_src mmap_data"},
    {"phys-data", "sample_type=phys_addr"},
    {"data-page-size", "sample_type=data_page_size"},
    {"code-page-size", "sample_type=code_page_size"},
    {"timestamp", "sample_type=time"},
    {"period", "sample_type=period"},
    {"sample-cpu", "sample_type=cpu"},
    {"sample-identifier", "sample_type=identifier"},
    {"raw-samples", "sample_type=raw+time+cpu"},
    {"weight", "sample_type=weight_struct"},
    {"transaction", "sample_type=transaction"},
    {"stat", "inherit_stat read_format=time_enabled+time_running"},
    {"running-time", "read_format=time_enabled+time_running"},
    {"switch-events", "context_switch"},
    {"namespaces", "namespaces"},
    {"all-cgroups", "cgroup sample_type=cgroup"},
    {"overwrite", "write_backward"},
    {"buildid-mmap", "build_id"},
    {"kernel-callchains", "exclude_callchain_user"},
    {"user-callchains", "exclude_callchain_kernel"}};
// Those that are acted on below, or that change nothing in the calls.
constexpr std::string_view kOtherOptions =
    " event filter all-cpus cpu pid tid no-inherit per-thread count freq mmap-pages g call-graph "
    "branch-any branch-filter "
    "snapshot clockid all-user all-kernel cgroup output verbose quiet no-buildid no-buildid-cache "
    "field-separator big-num no-aggr ";

bool is_trace(const op::Open& open) {
  return names_a_trace_pmu(open.event.pmu);
}

Status add_settings(std::string_view settings, Attr& attr) {
  for (const std::string_view setting : split(settings, ' ')) {
    const auto [name, value] = cut(setting, '=');
    const AttrField& field = *std::ranges::find(attr_fields(), name, &AttrField::name);
    field.set(attr, field.get(attr) | TRY(parse_value(name, value.empty() ? "1" : value,
                                                      field.largest(), field.bits)));
  }
  return {};
}

// As in 16, or 512K. perf rounds it up to a power of two.
Result<uint64_t> pages_in(std::string_view text, uint64_t usual) {
  if (text.empty()) return usual;
  const uint64_t amount = TRY(parse_value("bytes", text, kMostPages));
  return std::bit_ceil(parse_number(text) ? amount : amount / kPageSize);
}

class PerfEmulator {
 public:
  PerfEmulator(PerfCommand command, CallList& calls)
      : command_(std::move(command)), calls_(calls) {}

  Status run() {
    TRY(read_events());
    for (size_t index = 0; index < events_.size(); ++index)
      TRY(command_.records ? prepare_to_record(index) : prepare_to_count(index));
    const std::vector<EventRef> names = TRY(open_all());
    if (command_.records) TRY(map_all(names));
    for (const auto& [index, filter] : filters_)
      calls_.ioctl(names[index], PERF_EVENT_IOC_SET_FILTER, 0, filter);
    for (size_t index = 0; index < names.size(); ++index) {
      const Attr& attr = events_[index].open.attr;
      if (attr.disabled && !attr.enable_on_exec)
        calls_.ioctl(names[index], PERF_EVENT_IOC_ENABLE, 0);
    }
    for (const EventRef& name : names) calls_.read(name);
    return {};
  }

 private:
  bool is_system_wide() const {
    return command_.has("all-cpus") || command_.has("cpu") ||
           !(command_.has_workload || is_attached());
  }
  bool is_attached() const { return command_.has("pid") || command_.has("tid"); }
  bool leads_others(size_t index) const {
    return !events_[index].is_member && index + 1 < events_.size() && events_[index + 1].is_member;
  }

  Status read_events() {
    for (const auto& [name, value] : command_.options) {
      if (name == "event") std::ranges::move(TRY(parse_events(value)), std::back_inserter(events_));
      if (events_.size() > kMostEvents)
        return input_error("a program has at most {} events", kMostEvents);
      if (name == "filter" && !events_.empty()) filters_[events_.size() - 1] = value;
      const auto is_it = [&name = name](const auto& setting) { return setting.first == name; };
      if (!contains(kOtherOptions, " " + name + " ") &&
          !(command_.records && std::ranges::any_of(kRecordSettings, is_it)))
        calls_.leave_out(
            fmt::format("the option {}", excerpt((name.size() == 1 ? "-" : "--") + name)));
    }
    if (events_.empty())
      events_ = TRY(parse_events(
          command_.records
              ? "cycles:P"
              : "task-clock,cs,migrations,faults,cycles,instructions,branches,branch-misses"));
    return {};
  }

  void prepare_any(WrittenEvent& event) const {
    Attr& attr = event.open.attr;
    // Modifiers of its own take the place of perf's default, which leaves guests out.
    const bool has_u = !attr.exclude_user && (attr.exclude_kernel || attr.exclude_hv);
    attr.exclude_guest |= !attr.exclude_host && (has_u || !event.has_modifiers);
    if (!event.sets_inherit)
      attr.inherit = !command_.has("no-inherit") && !command_.has("per-thread");
    attr.disabled = !event.is_member;
    attr.enable_on_exec = attr.disabled && !is_system_wide() && !is_attached();
    if (command_.has("all-user") || command_.has("all-kernel")) {
      attr.exclude_kernel = command_.has("all-user");
      attr.exclude_user = !attr.exclude_kernel;
    }
  }

  Status prepare_to_count(size_t index) {
    Attr& attr = events_[index].open.attr;
    prepare_any(events_[index]);
    attr.sample_period = attr.freq = 0;
    attr.sample_type = PERF_SAMPLE_IDENTIFIER;
    return add_settings(events_[index].is_member || leads_others(index)
                            ? "read_format=time_enabled+time_running+id+group"
                            : "read_format=time_enabled+time_running",
                        attr);
  }

  Status set_rate(WrittenEvent& event) const {
    Attr& attr = event.open.attr;
    const bool fires_by_itself = event.open.event.pmu == "tracepoint" ||
                                 event.open.event.pmu == "breakpoint" || is_trace(event.open);
    if (attr.sample_period != 0 && (!fires_by_itself || attr.sample_period != 1)) return {};
    const std::optional<std::string> count = command_.value_of("count");
    const std::string frequency = command_.value_of("freq").value_or("");
    const std::string term = count ? "period=" + *count
                             : !frequency.empty()
                                 ? "freq=" + (frequency == "max" ? "100000" : frequency)
                             : fires_by_itself ? "period=1"
                                               : fmt::format("freq={}", kUsualFrequency);
    TRY(apply_perf_term(term, event));
    return {};
  }

  Status apply_options(WrittenEvent& event) const {
    Attr& attr = event.open.attr;
    for (const auto& [name, value] : command_.options) {
      const auto [mode, size] = cut(value, ',');
      std::string term;
      if (name == "g" || name == "call-graph")
        term = fmt::format("call-graph={}", mode.empty() ? "fp" : mode);
      if (name == "branch-any" || name == "branch-filter")
        term = "branch_type=" + (value.empty() ? "any" : value);
      if (name == "call-graph" && !size.empty())
        TRY(apply_perf_term(
            fmt::format("{}={}", mode == "dwarf" ? "stack-size" : "max-stack", size), event));
      if (!term.empty()) TRY(apply_perf_term(term, event));
      if (name == "clockid") {
        attr.use_clockid = 1;
        TRY(set_attr_member(attr, name,
                            parse_number(value) || lowered(value).starts_with("clock_")
                                ? value
                                : "clock_" + value));
      }
      for (const auto& [option, settings] : kRecordSettings) {
        if (option == name) TRY(add_settings(settings, attr));
      }
    }
    return {};
  }

  Status prepare_to_record(size_t index) {
    WrittenEvent& event = events_[index];
    Attr& attr = event.open.attr;
    prepare_any(event);
    TRY(set_rate(event));
    TRY(apply_options(event));
    TRY(add_settings("sample_type=ip+tid sample_id_all read_format=id+lost", attr));
    if (!event.sets_time && !command_.has("per-thread")) attr.sample_type |= PERF_SAMPLE_TIME;
    if (attr.freq) attr.sample_type |= PERF_SAMPLE_PERIOD;
    if (is_system_wide()) attr.sample_type |= PERF_SAMPLE_CPU;
    if (events_.size() > 1) attr.sample_type |= PERF_SAMPLE_ID;
    if ((attr.sample_type & PERF_SAMPLE_STACK_USER) != 0)
      TRY(add_settings("sample_type=addr+data_src mmap_data", attr));
    if ((attr.read_format & PERF_FORMAT_GROUP) != 0) attr.inherit = 0;
    // With :S the leader samples for them all.
    if (event.is_member && (attr.read_format & PERF_FORMAT_GROUP) != 0)
      attr.sample_period = attr.freq = 0;
    if (is_trace(event.open))
      calls_.leave_out("the terms that perf gives a trace PMU by default, and its tracking events");
    return index == 0 && !is_trace(event.open)
               ? add_settings("mmap comm task mmap2 comm_exec ksymbol bpf_event", attr)
               : Status();
  }

  Result<std::vector<EventRef>> open_all() {
    Number cpu;
    if (is_system_wide() || (command_.records && !command_.has("per-thread"))) {
      const std::vector<unsigned> cpus = parse_cpu_list(command_.value_of("cpu").value_or("0"));
      if (cpus.empty()) return input_error("--cpu has no list of CPUs");
      cpu = cpus.front();
      calls_.leave_out(fmt::format("the same events on any CPU but {}", *cpu));
    }
    std::vector<EventRef> names;
    EventRef leader;
    for (WrittenEvent& event : events_) {
      event.open.cpu = cpu;
      event.open.flags = PERF_FLAG_FD_CLOEXEC;
      if (event.is_member) event.open.group = leader;
      if (command_.has("cgroup")) event.open.target = kCgroup;
      names.push_back(calls_.open(event.open, is_system_wide() ? -1 : 1));
      if (!event.is_member) leader = names.back();
    }
    return names;
  }

  Status map_all(const std::vector<EventRef>& names) {
    const std::string sizes = command_.value_of("mmap-pages").value_or("");
    const uint64_t ring_bytes =
        (1 + TRY(pages_in(cut(sizes, ',').first, kUsualRingPages))) * kPageSize;
    const auto tracer = std::ranges::find_if(events_, is_trace, &WrittenEvent::open);
    const size_t owner = tracer != events_.end() ? tracer - events_.begin() : 0;
    calls_.map(names[owner], ring_bytes, 0, !events_[owner].open.attr.write_backward);
    if (tracer != events_.end())
      calls_.map(names[owner], TRY(pages_in(cut(sizes, ',').second, kUsualAuxPages)) * kPageSize,
                 ring_bytes, !command_.has("snapshot"));
    for (const EventRef& name : names) {
      if (name != names[owner]) calls_.ioctl(name, PERF_EVENT_IOC_SET_OUTPUT, 0, names[owner]);
    }
    return {};
  }

  PerfCommand command_;
  CallList& calls_;
  std::vector<WrittenEvent> events_;
  std::map<size_t, std::string> filters_;  // By event.
};

}  // namespace

Status read_command_line(const Lines& lines, CallList& calls) {
  return PerfEmulator(TRY(PerfCommand::in(lines)), calls).run();
}

}  // namespace pmucheck::importing
