#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/fields.h"

namespace pmucheck {

// What a control page says of its event. Each word is read by itself, so they may be of two
// updates.
struct ControlPage {
  uint64_t size = 0;
  uint64_t capabilities = 0;
  uint64_t offset = 0;
  uint64_t time_enabled = 0;
  uint64_t time_running = 0;
  uint32_t index = 0;
  uint32_t pmc_width = 0;
  uint32_t time_shift = 0;

  PMUCHECK_FIELDS(size, capabilities, offset, time_enabled, time_running, index, pmc_width,
                  time_shift)
};

// One mapped ring, as it stood after a step. The AUX members mean something only with `has_aux`.
struct RingView {
  std::string event;                // Through which it is mapped.
  std::optional<ControlPage> page;  // Absent from older transcripts.
  uint64_t data_offset = 0;
  uint64_t data_size = 0;
  uint64_t data_head = 0;
  uint64_t data_tail = 0;
  Bytes records;                    // What was written since the last view.
  bool records_missed = false;      // An overwriting ring moved too far for that to be copied.
  uint64_t unread_data_digest = 0;  // From the tail to the head of the last view.

  bool has_aux = false;
  uint64_t aux_head = 0;
  uint64_t aux_tail = 0;
  // Full-trace: the bytes since the last view. Snapshot: the whole area, after a drain.
  Bytes aux;
  // From the tail to the head of the last view, or the whole of a snapshot area. For that it is 0
  // while hardware may be tracing, which the digest's own loop would flood.
  uint64_t unread_aux_digest = 0;
  // Of a small buffer that this step mapped: the bytes of its last page that are not 0.
  std::optional<uint64_t> bytes_at_first;

  PMUCHECK_FIELDS(event, data_offset, data_size, data_head, data_tail, records, records_missed,
                  unread_data_digest, has_aux, aux_head, aux_tail, aux, unread_aux_digest, page,
                  bytes_at_first)
};

// What a device model says it did; see PMUCHECK_FACT_* in abi/model_abi.h.
struct ModelFact {
  uint32_t type = 0;
  uint32_t model = 0;
  uint32_t cpu = 0;
  uint32_t tid = 0;
  uint64_t entry = 0;
  uint32_t count = 0;
  Bytes payload;

  PMUCHECK_FIELDS(type, model, cpu, tid, entry, count, payload)
};

// What the agent's process holds. Each is measured only where it may have changed.
struct Holdings {
  std::optional<uint64_t> descriptors;
  std::optional<uint64_t> perf_mappings;
  std::optional<uint64_t> pinned_pages;  // VmPin.
  std::optional<uint64_t> user_charge;   // In pages, up to the allowance. Costly.

  std::optional<uint64_t> breakpoint_slots;   // Free ones, for data. Costly.
  std::optional<uint64_t> callchain_buffers;  // 1 while any event in the kernel holds them.
  std::optional<uint64_t> filter_file;  // 1 while the kernel holds the file that filters name.
  std::optional<uint64_t> bpf_programs;

  PMUCHECK_FIELDS(descriptors, perf_mappings, pinned_pages, user_charge, breakpoint_slots,
                  callchain_buffers, filter_file, bpf_programs)
};

// Live kernel objects, by the function that allocated them. A kernel that does not count so has
// only kAllSlabs, in KiB.
using Allocations = std::map<std::string, uint64_t>;
inline const std::string kAllSlabs = "slab";

// What there is of PMUs and their drivers, around steps that change the hardware.
struct Census {
  // Of the system PMUs that the program uses. A PMU keeps the name that it had at first.
  std::map<std::string, std::string> cpumasks;
  std::vector<std::string> missing;      // PMUs that the machine had, and has not now.
  std::map<std::string, uint64_t> held;  // How many of each thing that a driver can take.

  PMUCHECK_FIELDS(cpumasks, missing, held)
};

// One that was pending for the agent's own thread. Several of one number merge.
struct Signal {
  int number = 0;
  int code = 0;
  uint64_t data = 0;  // For SIGTRAP, the attr's sig_data.

  PMUCHECK_FIELDS(number, code, data)
};

// What came of a step's `race` or `inject`.
struct Interleaving {
  // Stored files hold these numbers. Without a point, an `inject` is kNotMet too.
  enum class Meeting { kNotMet = 0, kOtherWasFirst = 1, kMet = 2 };

  Meeting meeting = Meeting::kNotMet;
  // The rest is a lab's; see pmucheck_hit.
  uint64_t address = 0;
  uint64_t other_address = 0;
  uint64_t kernel_loops = 0;
  bool took_effect = false;
  bool was_masked = false;
  // In a race with work: each ring's data_head as the other step began.
  std::map<std::string, uint64_t> heads_seen;

  PMUCHECK_FIELDS(meeting, address, other_address, kernel_loops, took_effect, was_masked,
                  heads_seen)

  bool has_met() const { return meeting == Meeting::kMet; }
};

struct StepResult {
  bool ran = false;  // False if its event, mapping or actor was not there.
  int64_t result = 0;
  int error = 0;
  // open: the event's id, or on failure the attr's size field. work: the loops run, or 0 if a
  // model chose. spawn: the thread id. poll, wait: the events. touch: the address. crowd: the
  // copies. linger: the nanoseconds surely spent on the CPU. call: the semaphore. query-bpf: the
  // programs.
  uint64_t value = 0;
  unsigned cpu = 0;
  uint32_t tid = 0;
  bool fault_injected = false;
  // From read, show and dump. From crowd, the errno of one more open after one close, as a word.
  // From call, a CallReport.
  Bytes data;
  std::vector<Signal> signals;
  uint64_t clock_ns = 0;  // CLOCK_MONOTONIC once the rings were seen, if a rule may need it.
  std::vector<RingView> rings;
  std::vector<ModelFact> facts;
  Holdings holdings;
  std::optional<Census> census;
  // After a race, the second step has all that was seen of the rings, signals and models.
  std::optional<Interleaving> interleaving;

  PMUCHECK_FIELDS(ran, result, error, value, cpu, tid, fault_injected, data, signals, clock_ns,
                  rings, facts, holdings, census, interleaving)

  bool succeeded() const { return ran && error == 0; }
};

// An open of a trace PMU after everything was released.
struct ClaimProbe {
  std::string pmu;
  bool cpu_wide = false;
  int error = 0;

  PMUCHECK_FIELDS(pmu, cpu_wide, error)
};

// Stored files hold these numbers.
enum class Ending { kFinished = 0, kRefused = 1, kWorkerDied = 2, kTargetDied = 3, kHung = 4 };

struct Comparison {
  uint64_t constant = 0;
  uint64_t value = 0;
  uint64_t bytes = 0;
};

struct RegisterWrite {
  uint32_t step = 0;
  uint32_t space = 0;  // A PMUCHECK_SPACE_*.
  uint64_t number = 0;
  uint64_t value = 0;
};

// The points that each step came to, in order.
struct PointListing {
  std::vector<Bytes> steps;                   // Each is an array of pmucheck_point.
  std::map<uint32_t, std::string> functions;  // By key.

  PMUCHECK_FIELDS(steps, functions)
};

// What a request asked for beside the program's own results. Never stored.
struct Extras {
  bool has_kcov = false;
  std::vector<uint32_t> edges;  // Hashes, each once.
  // Of gcov, in any task or interrupt. A lab reports each only the first few times in a boot.
  std::optional<std::vector<uint32_t>> arcs;
  std::vector<Comparison> comparisons;
  uint64_t run_ns = 0;                            // How long the program, or the bare loop, took.
  std::map<std::string, std::string> gcov_files;  // By path below debugfs's gcov directory.
  std::optional<std::vector<uint32_t>> watched;   // Which of the probes' counters moved.
  std::vector<RegisterWrite> register_writes;
  PointListing points;
  std::vector<uint32_t>
      static_rises;  // Of the probes' statics, from before the program to after it.

  PMUCHECK_FIELDS(has_kcov, edges, arcs, comparisons, run_ns, gcov_files, watched, register_writes,
                  points, static_rises)
};

// All that was observed while one program ran.
struct Transcript {
  Ending ending = Ending::kFinished;
  std::string reason;  // For any other ending.
  bool is_thorough = false;
  uint64_t workload_address = 0;
  uint64_t data_address = 0;  // The word that the workload loads and stores.
  uint64_t clock_ns = 0;      // Before the first step.
  uint32_t tid = 0;
  Holdings before;
  std::vector<StepResult> steps;  // Fewer than the program's if it did not finish.
  Holdings after;
  // The second is from when the agent has brought back all that the program took away.
  std::optional<Census> first_census;
  std::optional<Census> last_census;
  std::vector<ClaimProbe> claims;
  std::vector<ModelFact> teardown_facts;
  bool facts_overflowed = false;
  bool redacted = false;                // Records and trace were removed before saving.
  std::vector<std::string> kernel_log;  // Or the console, if the target was lost.

  // Before, between and after two rounds of `repeats` more runs. An empty program has just one.
  std::vector<Allocations> memory;
  uint64_t repeats = 0;
  std::optional<std::vector<std::string>> kmemleak;  // Its new reports, if it was asked.
  Extras extras;

  PMUCHECK_FIELDS(ending, reason, is_thorough, workload_address, data_address, clock_ns, tid,
                  before, steps, after, claims, teardown_facts, facts_overflowed, redacted,
                  kernel_log, memory, repeats, kmemleak, extras, first_census, last_census)
};

}  // namespace pmucheck
