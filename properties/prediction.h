#pragma once

#include "properties/state.h"

namespace pmucheck {

using Errnos = boost::container::small_vector<int, 8>;

// What a correct kernel must answer to one call.
struct Prediction {
  struct Defect {
    std::string_view rule;
    std::string_view clause;
    int error = 0;
  };

  // With any, the call must fail. The order of the kernel's checks varies, so any one's errno will
  // do.
  boost::container::small_vector<Defect, 2> defects;
  // With none, it must succeed, or this rule is broken. Empty for steps that are not judged so.
  std::string_view success_rule;
  // Failures that may happen anyway, such as another user's EBUSY.
  Errnos excused;
  // The call has a feature whose effect is not predicted here, so any failure is excused.
  bool uncertain = false;

  void refuse(bool condition, std::string_view rule, std::string_view clause, int error) {
    if (condition) defects.push_back({rule, clause, error});
  }
  void excuse(bool condition, int error) {
    if (condition) excused.push_back(error);
  }
};

Prediction predict(const Step& step, const State& state);

// Parts of predict().
void predict_open(const Step& step, const State& state, Prediction& prediction);
// For SET_OUTPUT and the open flag that does the same.
void predict_redirection(const EventState& source, const EventState& target,
                         Prediction& prediction);

}  // namespace pmucheck
