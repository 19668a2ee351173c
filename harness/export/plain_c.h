#pragma once

#include "export/export.h"

namespace pmucheck {

// The test as one function of plain calls, with the helpers of plain_runtime.c.in. Nothing if a
// step or an assertion needs more. `name` is for kselftest's harness.
std::optional<std::string> plain_test(const Program& program,
                                      const std::vector<Violation>& assertions, CForm form,
                                      const std::string& name);

}  // namespace pmucheck
