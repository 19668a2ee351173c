#pragma once

#include <deque>

#include "examine/examiner.h"
#include "fuzzers/engine.h"
#include "fuzzers/hints.h"
#include "fuzzers/mutator.h"
#include "fuzzers/pacer.h"

namespace pmucheck::fuzz {

using Clock = std::chrono::steady_clock;

inline Clock::time_point after(Seconds duration) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(duration);
}

// One program, run and judged.
struct Execution {
  Program program;
  Examined examined;
  Features features;      // Empty unless it ran to its end and left the kernel sound.
  bool is_novel = false;  // It reached something that no program before it did.
};

struct SearchSettings {
  std::vector<const Pmu*> subjects;
  uint64_t seed = 0;
  bool is_guided = true;
  // Told of each program before its result is awaited, since the machine may not outlive it.
  std::function<void(const Program&)> announce;
  // Whether a lab may go without KCOV most of the time. Those runs have no edges.
  bool rests_kcov = false;
  const KnownDefects* avoided = nullptr;  // Its own programs mostly steer around their triggers.
  Combinations met;                       // By earlier searches.
};

// The guided search on one target: libFuzzer proposes, the examiner runs and judges, and what was
// reached goes back.
class Search {
 public:
  static Result<Search> start(Examiner& examiner, SearchSettings settings);

  // For a program whose features are already known.
  void build_on(EngineInput input);
  // Runs a program from outside, and builds on it if it is novel.
  Result<Execution> attempt(Program program);
  // The same, but it only joins those that advance() will run.
  void suggest(Program program);
  // Keeps the target busy with programs of the search's own choosing, and gives the oldest.
  Result<Execution> advance();
  // Gives the oldest of those that advance() has left, without adding to them.
  Result<Execution> collect();
  // If one is due, or is asked for. Gives the programs that leaked.
  Result<std::vector<Execution>> audit(bool even_if_early = false);

  // "kcov", "states" or "none". Known after the first run.
  std::string guidance() const;
  const Combinations& combinations() const { return settings_.met; }

 private:
  Search(Examiner& examiner, SearchSettings settings, Engine engine)
      : examiner_(&examiner),
        settings_(std::move(settings)),
        engine_(std::move(engine)),
        inventor_(examiner.machine(), settings_.subjects, settings_.seed + 1),
        pacer_(settings_.seed),
        dice_(~settings_.seed) {}

  bool can_rest_kcov() const { return settings_.rests_kcov && has_arcs_; }
  bool is_kcovs_turn() const;
  Feedback feedback() const;
  Program steered(Program program);
  Status submit_one();
  Execution learn_from(Program program, Examined examined);

  Examiner* examiner_;
  SearchSettings settings_;
  Engine engine_;
  Mutator inventor_;
  Pacer pacer_;
  SeededDice dice_;
  FeatureSet reached_;
  Hints hints_;
  std::deque<Program> uncompared_;
  std::vector<Program> hinted_;
  uint64_t turns_ = 0;
  bool has_kcov_ = false;
  bool has_arcs_ = false;
};

// Whether a run left the kernel unfit for further programs, or made it warn.
bool has_upset_kernel(const Examined& examined);

}  // namespace pmucheck::fuzz
