#pragma once

#include <map>

#include "base/result.h"
#include "export/c_text.h"
#include "transcript/violation.h"

namespace pmucheck {

// The statements that observe a witness's operands and compare them.
struct CWitness {
  CLines declarations;
  CLines before;  // The first step.
  CLines after_each_step;
  std::map<size_t, CLines> after_step;
  CLines at_the_end;  // After teardown. These end the test.
};

// The error says why C cannot observe one of them.
Result<CWitness> c_witness(const Program& program, const std::vector<Violation>& assertions);

// What its `expect`s say, each as the violation that it would be.
std::vector<Violation> expectations_of(const Program& program);

std::string c_constant(const Operand& operand);
// The event whose buffer the violation is about.
Result<std::string> ring_owner(const Program& program, const Violation& violation);
// Which word of a read() holds a count or a time.
Result<size_t> word_of_read(const Program& program, const Violation& violation,
                            const Operand& operand);

}  // namespace pmucheck
