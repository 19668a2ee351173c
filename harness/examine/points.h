#pragma once

#include "abi/model_abi.h"
#include "examine/examiner.h"
#include "properties/generators/race_sites.h"

namespace pmucheck {

// One of the points that a step came to.
struct Point : pmucheck_point {
  std::string function_name;
  uint64_t nth = 0;  // Among the step's points in that function.
  uint64_t lap = 0;  // How often the step had come to this very address before.

  bool is(uint8_t flag) const { return (flags & flag) != 0; }
};

// From a run that listed them. Empty if it did not come to the step.
std::vector<pmucheck_point> raw_points_of(const Transcript& listed, size_t step);
std::vector<Point> points_of(const Transcript& listed, size_t step);

// Keeps a program's point on one place in the code while the steps around it change, which may
// change its number.
class PointAnchor {
 public:
  // Nothing unless the program has a point, and comes to it.
  static Result<std::optional<PointAnchor>> drop(Examiner& examiner, const Program& program);

  // Unchanged if it has no point any more. Nothing if it no longer comes to that place.
  Result<std::optional<Program>> aim(Examiner& examiner, const Program& program) const;

 private:
  explicit PointAnchor(Point point) : point_(std::move(point)) {}

  Point point_;
};

// The program's first race or injection as two columns, with files and lines where the lab has
// them. Empty if it has neither. `run` may have ended in the kernel's death.
Result<std::vector<std::string>> describe_interleaving(Examiner& examiner, const Program& program,
                                                       const Transcript& run);

}  // namespace pmucheck
