#pragma once

#include "machine/machine.h"
#include "program/program.h"
#include "properties/operations/dice.h"

namespace pmucheck {

// A program with one step that has `race` or `inject`.
struct RaceSite {
  Program program;
  size_t step = 0;

  // The first such step, if there is one.
  static std::optional<RaceSite> in(const Program& program);

  // With that step stopped at the nth point of the function.
  Program at(const std::string& function, uint64_t nth) const;
  const Step& stopped() const { return program.steps[step]; }
  // Null for an `inject`.
  const Step* rival() const { return program.races_at(step) ? &program.steps[step + 1] : nullptr; }
};

// Whether the step may be part of a site's set-up. Others are too slow, or add chance of their own.
bool suits_a_race(const Step& step);

// Takes the first steps of `base`, has two calls race or one be interrupted, and then uses what is
// left. With `kept`, that step of `base` is one of the calls. Nothing if the choices do not fit.
std::optional<RaceSite> choose_race_site(const Machine& machine, const Program& base,
                                         std::optional<size_t> kept, Dice& dice);

}  // namespace pmucheck
