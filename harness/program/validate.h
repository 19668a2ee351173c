#pragma once

#include <map>

#include "base/result.h"
#include "program/program.h"

namespace pmucheck {

// Checks, step by step, that a program makes sense on any machine. What the kernel will think of
// its calls is no concern here.
class Validator {
 public:
  Status add(const Step& step);

 private:
  struct Actor {
    bool in_other_process = false;
    bool busy = false;
  };

  Status check_references(const Step& step) const;
  Status check_actor(const Step& step) const;
  Status define(const Step& step);

  std::vector<std::string> events_;
  std::map<std::string, Actor> actors_;
  std::string racing_actor_;
  size_t steps_ = 0;
};

Status validate(const Program& program);

}  // namespace pmucheck
