#pragma once

#include "agent/kcov.h"
#include "agent/models.h"

namespace pmucheck::agent {

// Records what of the kernel's code a run reaches, by KCOV and by a lab's arcs.
class Coverage {
 public:
  explicit Coverage(Models& models) : models_(models) {}

  // Apart from start(), since it can be slow and is no part of a program's time.
  void prepare(protocol::Feedback feedback, bool needs_points);
  void start(protocol::Feedback feedback);
  void stop(Extras& extras);

 private:
  unsigned long calls_for(protocol::Feedback feedback, bool needs_points) const;

  Models& models_;
  Kcov kcov_;
  bool wants_arcs_ = false;
  unsigned long calls_ = PMUCHECK_CALLS_TO_KCOV;
  bool has_chosen_calls_ = false;
  unsigned runs_without_points_ = 0;
};

}  // namespace pmucheck::agent
