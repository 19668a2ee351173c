// What can be compared of the records in a ring.
#include <fmt/core.h>

#include "base/text.h"
#include "validate/aspect_list.h"

namespace pmucheck {
namespace {

class RecordAspects {
 public:
  RecordAspects(const AspectList& list, const Run& run, const Record& record,
                const SymbolsOfBoth& symbols, std::string_view which)
      : list_(list),
        run_(run),
        record_(record),
        symbols_(symbols),
        what_(fmt::format("{}{} records", which, record_name(record.type))) {}

  void add_all(int writer) const {
    add_flags("flags", record_.misc);
    add_fields(writer);
    list_.add_count(named("size"), record_.body.size() + sizeof(perf_event_header));
  }

 private:
  void add_fields(int writer) const {
    if (const auto aux =
            record_.type == PERF_RECORD_AUX ? parse_aux_record(record_.body) : std::nullopt) {
      add_flags("AUX flags", aux->flags);
      list_.add_count(named("offset"), aux->offset);
      list_.add_count(named("length"), aux->size);
    }
    if (writer == kNone) return;
    const EventState& event = run_.event(writer);
    if (record_.type != PERF_RECORD_SAMPLE) {
      if (const auto fields = parse_side_band(record_, event.attr)) add_side_band(event, *fields);
    } else if (const auto sample = parse_sample(record_.body, event.attr)) {
      add_sample(event, *sample);
    }
  }

  std::string named(std::string_view field) const {
    return fmt::format("the {} of {}", field, what_);
  }

  void add_flags(std::string_view field, std::optional<uint64_t> value) const {
    if (value) list_.add(named(field), fmt::format("{:#x}", *value));
  }

  // Nothing for a function that only this kernel has.
  std::optional<std::string> place_of(uint64_t address) const {
    constexpr uint64_t kLargestNumber = 1 << 20;
    constexpr uint64_t kAgentSize = 16 << 20;
    if (address < kLargestNumber || address >= PERF_CONTEXT_MAX)
      return fmt::format("{}", static_cast<int64_t>(address));
    if (address >> 63 == 0) {
      const uint64_t offset = address - run_.transcript.workload_address;
      return offset + kAgentSize < 2 * kAgentSize
                 ? fmt::format("workload{:+#x}", static_cast<int64_t>(offset))
                 : "a user address";
    }
    const std::string_view function = symbols_.own.function_at(address);
    if (function.empty()) return "a kernel address";
    return symbols_.other.has(function) ? std::optional<std::string>(function) : std::nullopt;
  }

  void add_place(std::string_view field, std::optional<uint64_t> address) const {
    if (const auto place = address ? place_of(*address) : std::nullopt)
      list_.add(named(field), *place);
  }

  void add_task(std::string_view field, std::optional<uint32_t> id) const {
    if (!id) return;
    std::string name = *id == run_.transcript.tid       ? "the agent"
                       : static_cast<int32_t>(*id) <= 0 ? std::to_string(static_cast<int32_t>(*id))
                                                        : "another task";
    for (const Moment& moment : run_.moments) {
      if (moment.did<op::Spawn>() && moment.result->value == *id) name = moment.step->subject();
    }
    list_.add(named(field), name);
  }

  void add_event(std::string_view field, std::optional<uint64_t> id) const {
    if (!id) return;
    std::string name = *id == 0 ? "0" : "another event";
    for (int event = 0; event < run_.event_count(); ++event) {
      if (run_.id_of(event).value == static_cast<int64_t>(*id)) name = run_.event(event).name;
    }
    list_.add(named(field), name);
  }

  // For what differs from boot to boot, and yet may go missing.
  void add_presence(std::string_view field, std::optional<uint64_t> value) const {
    if (value) list_.add(named(field), *value != 0 ? "set" : "0");
  }

  void add_identity(const Identity& identity) const {
    add_task("sample_id pid", identity.pid);
    add_task("sample_id tid", identity.tid);
    add_presence("sample_id time", identity.time);
    add_event("sample_id id", identity.id);
    add_event("identifier", identity.identifier);
    add_event("stream id", identity.stream_id);
    add_flags("CPU", identity.cpu);
  }

  void add_side_band(const EventState& event, const SideBand& fields) const {
    add_task("pid", fields.pid);
    add_task("tid", fields.tid);
    add_task("parent's pid", fields.parent_pid);
    add_task("parent's tid", fields.parent_tid);
    add_event("id", fields.id);
    add_presence("time", fields.time);
    add_place("address", fields.address);
    if (record_.type != PERF_RECORD_AUX) list_.add_count(named("length"), fields.length);
    add_flags("protection", fields.protection);
    add_flags("details", fields.details);
    if (fields.name.starts_with('/') && !fields.name.starts_with("//"))
      add_flags("file offset", fields.file_offset);
    for (size_t word = 0; word < fields.file.size() / sizeof(uint64_t); ++word)
      add_presence(fmt::format("file's word {}", word),
                   ByteReader(fields.file.subspan(word * sizeof(uint64_t))).read<uint64_t>());
    if (fields.callchain) add_callchain(*fields.callchain);
    if (fields.counts) add_counts(list_, "a READ record's", event, *fields.counts);
    list_.add(named("name"), printable(fields.name));
    add_identity(fields.trailer);
  }

  // The kernel's own registers are the compiler's choice.
  void add_registers(std::string_view field, const std::optional<Registers>& registers,
                     bool are_the_users) const {
    if (!registers) return;
    add_flags(fmt::format("ABI of the {}s", field), registers->abi);
    for (size_t index = 0; are_the_users && index < registers->values.size(); ++index) {
      if (registers->values[index] >> 63 == 0)
        add_place(fmt::format("{} {}", field, index), registers->values[index]);
    }
  }

  void add_callchain(const std::vector<uint64_t>& chain) const {
    std::vector<std::string> frames;
    for (const uint64_t entry : chain) {
      const auto place = entry == PERF_CONTEXT_KERNEL ? "[kernel]"
                         : entry == PERF_CONTEXT_USER ? "[user]"
                                                      : place_of(entry);
      if (place) frames.push_back(*place);
      if (entry == kContextUserDeferred) break;
    }
    list_.add(named("call chain"), frames.empty() ? "empty" : join(frames, " "));
  }

  void add_branches(const std::vector<Branch>& branches) const {
    constexpr size_t kMostShown = 3;
    list_.add_count(named("number of branches"), branches.size());
    for (size_t index = 0; index < std::min(branches.size(), kMostShown); ++index) {
      add_place(fmt::format("source of branch {}", index), branches[index].from);
      add_place(fmt::format("target of branch {}", index), branches[index].to);
      add_flags(fmt::format("flags of branch {}", index), branches[index].flags);
    }
  }

  void add_sample(const EventState& event, const Sample& sample) const {
    if (sample.callchain) add_callchain(*sample.callchain);
    if (sample.branches) add_branches(*sample.branches);
    add_place("ip", sample.ip);
    add_place("data address", sample.address);
    add_identity(sample);
    if (sample.period) list_.add_count(named("period"), *sample.period);
    if (sample.counts) add_counts(list_, "a sample's", event, *sample.counts);
    if (sample.raw) list_.add_count(named("raw data's size"), sample.raw->size());
    add_registers("user register", sample.user_registers, true);
    add_registers("interrupt register", sample.interrupt_registers,
                  (record_.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER);
    if (sample.stack_size) list_.add_count(named("stack dump's size"), *sample.stack_size);
    if (sample.stack_used) list_.add_count(named("stack dump's filled part"), *sample.stack_used);
    add_flags("weight", sample.weight);
    add_flags("data source", sample.data_source);
    add_flags("transaction", sample.transaction);
    add_presence("physical address", sample.physical_address);
    add_presence("cgroup", sample.cgroup);
    add_flags("data page size", sample.data_page_size);
    add_flags("code page size", sample.code_page_size);
    if (sample.aux) list_.add_count(named("trace's size"), sample.aux->size());
  }

  const AspectList& list_;
  const Run& run_;
  const Record& record_;
  const SymbolsOfBoth& symbols_;
  std::string what_;
};

}  // namespace

void add_records(const AspectList& list, const Run& run, const RingHistory& ring,
                 const SymbolsOfBoth& symbols) {
  constexpr size_t kMostTypesShown = 12;
  std::vector<std::string> order;
  std::map<uint32_t, std::pair<const Record*, uint64_t>> by_type;  // The first, and how many.
  for (const Record& record : ring.records) {
    if (record.step != list.step) continue;
    const std::string name = record_name(record.type);
    if (order.empty() || (order.back() != name && order.size() < kMostTypesShown))
      order.push_back(name);
    ++by_type.try_emplace(record.type, &record, 0).first->second.second;
  }
  list.add("the records that come", order.empty() ? "none" : join(order, " "));
  for (const auto& [type, first_and_count] : by_type) {
    const auto& [first, count] = first_and_count;
    list.add_count(fmt::format("the number of {} records", record_name(type)), count);
    RecordAspects(list, run, *first, symbols, "").add_all(run.writer_of(ring, *first));
    if (count == 1) continue;
    const Record& last = *std::find_if(ring.records.rbegin(), ring.records.rend(),
                                       [&, type = type](const Record& record) {
                                         return record.step == list.step && record.type == type;
                                       });
    RecordAspects(list, run, last, symbols, "later ").add_all(run.writer_of(ring, last));
  }
}

}  // namespace pmucheck
