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
  struct ActorFacts {
    bool in_other_process = false;
    bool busy = false;
    bool is_leaf = true;  // The agent's own thread started it, and it has started nobody.
    bool is_process = false;
    bool has_execed = false;
    bool has_exited = false;
  };

  Status check_references(const Step& step) const;
  Status check_race(const Step& step) const;
  Status check_actor(const Step& step) const;
  Status define(const Step& step);
  void add_actor(const op::Spawn& spawn, const ActorRef& parent);
  Status end_actor(const Step& step);

  std::vector<std::pair<std::string, Resource>> resources_;
  std::map<std::string, ActorFacts> actors_;
  // Of the last step, if it races with this one.
  struct Rival {
    std::string actor;
    std::string defined;
  };
  std::optional<Rival> rival_;
  size_t steps_ = 0;
};

Status validate(const Program& program);

}  // namespace pmucheck
