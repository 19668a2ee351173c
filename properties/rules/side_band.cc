// Records other than samples: which are due, and what they must say.
#include <sys/mman.h>

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "program/resolve.h"
#include "properties/rules/counting.h"
#include "properties/rules/samples.h"
#include "properties/rules/topics.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

bool hears_of_tasks(const Attr& attr) {
  return attr.task || attr.comm || attr.mmap || attr.mmap_data;
}

bool asks_for(const EventState& event, const RawRecord& record) {
  const Attr& attr = event.attr;
  switch (record.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
      return (record.type == PERF_RECORD_MMAP2) == attr.mmap2 &&
             ((record.misc & PERF_RECORD_MISC_MMAP_DATA) != 0 ? attr.mmap_data
                                                              : attr.mmap || attr.mmap2);
    case PERF_RECORD_COMM:
      return attr.comm;
    case PERF_RECORD_EXIT:
    case PERF_RECORD_FORK:
      return hears_of_tasks(attr) || attr.mmap2;
    case PERF_RECORD_READ:
      return attr.inherit_stat;
    case PERF_RECORD_SAMPLE:
      return attr.sample_period != 0;
    case PERF_RECORD_AUX:
    case PERF_RECORD_ITRACE_START:
      return event.is_trace();
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
      return attr.context_switch &&
             (record.type == PERF_RECORD_SWITCH) == (event.task != kEveryTask);
    case PERF_RECORD_NAMESPACES:
      return attr.namespaces;
    case PERF_RECORD_KSYMBOL:
      return attr.ksymbol;
    case PERF_RECORD_BPF_EVENT:
      return attr.bpf_event;
    case PERF_RECORD_CGROUP:
      return attr.cgroup;
    case PERF_RECORD_TEXT_POKE:
      return attr.text_poke;
    case kRecordDeferredCallchain:
      return attr.defer_output;
    default:
      return true;
  }
}

void check_requested(const Run& run, Verdict& verdict) {
  for (const RingHistory& ring : run.rings) {
    for (const Record& record : ring.records) {
      const auto askers = std::ranges::count_if(
          ring.writers, [&](int writer) { return asks_for(run.event(writer), record); });
      verdict.expect(
          run.event(ring.owner), askers != 0 ? "" : "type-" + std::to_string(record.type),
          seen("the number of a ring's events that asked for a record", askers, record.step),
          Relation::kAbove, constant(0));
    }
  }
}

void expect_fields(const Run& run, int index, const Record& record, const SideBand& fields,
                   Verdict& verdict) {
  const EventState& event = run.event(index);
  const auto field = [&](std::string_view name, uint64_t value) {
    return seen(name, value, record.step);
  };
  for (const auto& id : {fields.trailer.id, fields.trailer.identifier, fields.id}) {
    if (id) verdict.expect_equal(event, "id", field("a record's id", *id), run.id_of(index));
  }
  for (const auto& time : {fields.trailer.time, fields.time}) {
    if (time) expect_time(run, index, record, *time, verdict);
  }
  if (fields.trailer.stream_id && !event.attr.inherit)
    verdict.expect_equal(event, "stream-id",
                         field("a record's stream id", *fields.trailer.stream_id),
                         run.id_of(index));
  // These are written by whoever stops, changes or outlives the event, wherever that is.
  const bool is_written_in_place =
      record.type != PERF_RECORD_AUX && record.type != PERF_RECORD_READ &&
      record.type != PERF_RECORD_LOST && record.type != PERF_RECORD_UNTHROTTLE;
  if (is_written_in_place) expect_identity(run, index, record, fields.trailer, verdict);
  if (record.type == PERF_RECORD_FORK) {
    expect_own_task(run, index, record.step, fields.parent_pid, fields.parent_tid, verdict);
  } else if (fields.tid && record.type != PERF_RECORD_NAMESPACES) {  // A fork's names the child.
    expect_own_task(run, index, record.step, *fields.pid, *fields.tid, verdict);
  }
  if (record.type == PERF_RECORD_LOST)
    verdict.expect(event, "nothing-lost", field("a LOST record's count", fields.length),
                   Relation::kAbove, constant(0));
  const uint64_t last_trace_id = event.is_trace() ? event.tracer()->traits().last_trace_id : 0;
  if (record.type == PERF_RECORD_AUX_OUTPUT_HW_ID && last_trace_id != 0) {
    const Operand id = field("a trace id", fields.length & 0xff);
    verdict.expect(event, "trace-id", id, Relation::kAbove, constant(0));
    verdict.expect(event, "trace-id", id, Relation::kAtMost, constant(last_trace_id));
  }
}

void check_fields(const Run& run, Verdict& verdict) {
  for (const RingHistory& ring : run.rings) {
    for (const Record& record : ring.records) {
      const int writer = run.writer_of(ring, record);
      const auto fields =
          writer != kNone ? parse_side_band(record, run.event(writer).attr) : std::nullopt;
      if (!fields) continue;
      const bool is_whole = fields->parsed_size == record.body.size();
      verdict.expect_equal(run.event(writer),
                           is_whole ? "" : "layout-of-type-" + std::to_string(record.type),
                           seen("the size of a record's body", record.body.size(), record.step),
                           constant(fields->parsed_size, "what its type and the attr imply"));
      if (is_whole) expect_fields(run, writer, record, *fields, verdict);
    }
  }
}

// The record that one step owes one event.
struct Debt {
  std::string_view clause;
  uint32_t type = 0;
  std::function<bool(const SideBand&)> is_paid_by;
};

bool describes_library(const SideBand& record, const Moment& moment, const Attr& attr) {
  const auto report = ByteReader(moment.result->data).read<CallReport>();
  const bool is_named = moment.step->get<op::Call>().overlay ? record.name == kOverlaidLibrary
                                                             : contains(record.name, kLibraryName);
  if (record.address != report.address || record.file_offset != 0 ||
      !(is_named || moment.result->fault_injected))
    return false;
  // With no memory for the name, the kernel does not look at the file at all.
  if (!attr.mmap2 || !is_named) return true;
  ByteReader file(record.file);
  if (attr.build_id)
    return file.read<uint32_t>() == kLibraryBuildId.size() &&
           as_text(file.take(kLibraryBuildId.size())) == kLibraryBuildId;
  return file.read<uint64_t>() != 0 && file.read<uint64_t>() == report.inode;
}

// Those of steps that only the whole machine's administrator may take.
std::optional<Debt> rare_debt_of(const Moment& moment, const Attr& attr) {
  const Step& step = *moment.step;
  if (step.is<op::Unshare>() && attr.namespaces)
    return Debt{"no-namespaces-record", PERF_RECORD_NAMESPACES,
                [&](const SideBand& record) { return record.tid == moment.result->tid; }};
  if (step.is<op::MakeCgroup>() && attr.cgroup && !moment.result->fault_injected)
    return Debt{"no-cgroup-record", PERF_RECORD_CGROUP,
                [](const SideBand& record) { return record.name.ends_with("pmucheck/inner"); }};
  if (step.is<op::SetBpf>() && attr.bpf_event)
    return Debt{"no-bpf-record", PERF_RECORD_BPF_EVENT,
                [](const SideBand& record) { return record.details == PERF_BPF_EVENT_PROG_LOAD; }};
  if (step.is<op::SetBpf>() && attr.ksymbol)
    return Debt{"no-ksymbol-record", PERF_RECORD_KSYMBOL,
                [](const SideBand& record) { return record.name.starts_with("bpf_prog_"); }};
  return std::nullopt;
}

std::optional<Debt> debt_of(const Run& run, const Moment& moment, const Attr& attr) {
  const uint32_t mmap_type = attr.mmap2 ? PERF_RECORD_MMAP2 : PERF_RECORD_MMAP;
  const Step& step = *moment.step;
  const uint64_t value = moment.result->value;
  if (step.is<op::Map>() && attr.mmap_data)
    return Debt{"no-mmap-record", mmap_type, [&moment](const SideBand& record) {
                  return record.name.ends_with("[perf_event]") ||
                         (moment.result->fault_injected && record.name == "//enomem");
                }};
  if (const auto* touch = step.as<op::Touch>();
      touch != nullptr && (touch->code ? attr.mmap : attr.mmap_data)) {
    const uint64_t end = value + touch->page_count() * run.machine.page_size;
    const uint32_t protection = PROT_READ | PROT_WRITE | (touch->code ? PROT_EXEC : 0);
    // It may have merged with a neighbour.
    return Debt{"no-mmap-record", mmap_type, [=](const SideBand& record) {
                  return record.address <= value && record.address + record.length >= end &&
                         record.protection.value_or(protection) == protection;
                }};
  }
  if (step.is<op::Call>() && attr.mmap &&
      ByteReader(moment.result->data).read<CallReport>().address != 0)
    return Debt{"no-record-of-file", mmap_type,
                [&](const SideBand& record) { return describes_library(record, moment, attr); }};
  if (step.is<op::Rename>() && attr.comm) {
    return Debt{"no-comm-record", PERF_RECORD_COMM, [&moment](const SideBand& record) {
                  return record.name == renamed_at(moment.index) &&
                         record.tid == moment.result->tid;
                }};
  }
  if (step.is<op::Spawn>() && hears_of_tasks(attr)) {
    return Debt{"no-fork-record", PERF_RECORD_FORK, [&](const SideBand& record) {
                  return record.tid == run.tid_of(step.subject()) &&
                         record.pid == run.pid_of(step.subject()) &&
                         record.parent_tid == moment.result->tid;
                }};
  }
  return rare_debt_of(moment, attr);
}

// An exit or exec happens on the actor, whose CPU is not known.
std::optional<Debt> debt_of_ending(const Run& run, const Moment& moment, int index) {
  const EventState& event = moment.before->events[index];
  if (event.task != moment.step->subject() || event.cpu ||
      moment.before->running(index) != Tri::kYes)
    return std::nullopt;
  const auto is_the_actors = [tid = run.tid_of(event.task)](const SideBand& record) {
    return record.tid == tid;
  };
  // A thread's parent is its process's, which is not known.
  const bool is_process = moment.before->process_of(event.task) == event.task;
  if (moment.step->is<op::Exit>() && hears_of_tasks(event.attr)) {
    return Debt{"no-exit-record", PERF_RECORD_EXIT, [=, &run](const SideBand& record) {
                  return is_the_actors(record) &&
                         (!is_process || record.parent_pid == run.pid_of(""));
                }};
  }
  if (moment.step->is<op::Exec>() && event.attr.comm && !event.attr.remove_on_exec)
    return Debt{"no-comm-record-for-exec", PERF_RECORD_COMM, is_the_actors};
  return std::nullopt;
}

// The record is written before the thread is back in user mode.
void expect_deferred_callchains(const Run& run, Verdict& verdict) {
  for_each_sample(run, [&](int index, const Record& record, const Sample& sample) {
    const std::vector<uint64_t> chain = sample.callchain.value_or(std::vector<uint64_t>());
    const Moment& moment = run.moments[record.step];
    const RingHistory* ring = sole_ring(run, index, record.step);
    const Attr& attr = run.event(index).attr;
    if (chain.size() < 2 || chain.end()[-2] != kContextUserDeferred || !attr.defer_output ||
        ring == nullptr || !run.is_written_here(*ring) || attr.freq ||
        run.event(index).is_clock() || !moment.did<op::Touch, op::Rename>() ||
        run.watched(index, moment) != Tri::kYes ||
        verdict.abstains(!has_kept_every_sample(*ring, run.event(index), record.step),
                         kRecordsMayBeLost))
      return;
    const auto has_its_cookie = [&](const Record& other) {
      return other.type == kRecordDeferredCallchain &&
             ByteReader(other.body).read<uint64_t>() == chain.back();
    };
    verdict.expect(run.event(index), "no-deferred-callchain",
                   seen("the number of records with a sample's cookie",
                        std::ranges::count_if(ring->records, has_its_cookie), record.step),
                   Relation::kAtLeast, constant(1));
  });
}

void check_presence(const Run& run, Verdict& verdict) {
  if (run.program.any<op::Open>([](const op::Open& open) { return open.attr.defer_output; }))
    expect_deferred_callchains(run, verdict);
  for (const Moment& moment : run.moments) {
    if (!moment.result->succeeded()) continue;
    const bool is_ending = moment.step->is<op::Exit, op::Exec>();
    for (int index = 0; index < std::ssize(moment.before->events); ++index) {
      const EventState& event = moment.before->events[index];
      if (!event.data_mapped || index == moment.event) continue;
      const RingHistory& ring = run.rings[event.ring];
      const auto debt =
          is_ending ? debt_of_ending(run, moment, index) : debt_of(run, moment, event.attr);
      if (!debt) continue;
      const Tri was_watched = is_ending ? Tri::kYes : run.watched(index, moment);
      if (was_watched == Tri::kNo ||
          verdict.abstains(was_watched == Tri::kMaybe || run.may_have_stalled(index, moment.index),
                           kMayNotHaveRun) ||
          verdict.abstains(!ring.is_whole_at(moment.index), kRecordsMayBeLost))
        continue;
      const auto pays = [&](const Record& record) {
        // While another thread is writing, the head does not move.
        const auto fields = record.step >= moment.index && record.type == debt->type
                                ? parse_side_band(record, event.attr)
                                : std::nullopt;
        return fields && debt->is_paid_by(*fields);
      };
      verdict.expect(event, debt->clause,
                     seen("the number of records that describe the step",
                          std::ranges::count_if(ring.records, pays), moment.index),
                     Relation::kAtLeast, constant(1));
    }
  }
}

constexpr Rule kRules[] = {
    {.id = "rec.side-band",
     .statement =
         "An enabled event that asks for them gets a record that describes each mapping, renaming, "
         "exec, new task, exit, namespace, cgroup and BPF program of what it watches. That of a "
         "file has its name, and its inode or build id. A deferred call chain follows its sample.",
     .exceptions = "The record may be lost from a full or paused ring. mmap2 only chooses the "
                   "form, and asks for nothing by itself. With no memory for a file's name, it "
                   "says //enomem, and has neither.",
     .source = "perf_event_mmap, perf_event_comm, perf_event_task, perf_iterate_sb",
     .check = check_presence,
     .disturbable = true},
    {.id = "rec.side-band-fields",
     .statement =
         "Every other record has the size that its type and sample_id_all imply, and names its "
         "event's id, tasks and CPU. A CoreSight trace id is one that the architecture allows.",
     .exceptions = "AUX, READ, LOST and UNTHROTTLE records may be written from another task or "
                   "CPU. A time is judged only with CLOCK_MONOTONIC.",
     .source = "perf_event__output_id_sample, each record's output function",
     .check = check_fields},
    {.id = "rec.requested",
     .statement = "A ring holds only the types of record that one of its events asked for.",
     .exceptions =
         "Any of task, comm and the mmap bits asks for FORK and EXIT. Unknown types are allowed.",
     .source = "perf_event_task_match, perf_event_mmap_match and their kin",
     .check = check_requested},
};

}  // namespace

std::span<const Rule> side_band_rules() {
  return kRules;
}

}  // namespace pmucheck
