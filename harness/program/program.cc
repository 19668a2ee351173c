#include "program/program.h"

namespace pmucheck {

const Step* Program::definition_of(std::string_view name) const {
  for (const Step& step : steps) {
    if ((step.op == Op::kOpen || step.op == Op::kSpawn) && step.name == name) return &step;
  }
  return nullptr;
}

}  // namespace pmucheck
