#include "program/program.h"

#include <algorithm>

namespace pmucheck {

const Step* Program::definition_of(std::string_view name) const {
  for (const Step& step : steps) {
    if ((step.op == Op::kOpen || step.op == Op::kSpawn) && step.name == name) return &step;
  }
  return nullptr;
}

bool Program::has(Op op) const {
  return std::ranges::count(steps, op, &Step::op) != 0;
}

}  // namespace pmucheck
