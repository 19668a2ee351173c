#pragma once

#include "base/result.h"
#include "machine/snapshot.h"

namespace pmucheck::agent {

struct Service {
  int input = -1;
  int output = -1;
  Tier tier = Tier::kSafe;
  bool emulated = false;
};

// Says hello, then runs programs in a worker until the controller goes away. A worker that dies
// is reported as that program's ending, and replaced.
Status serve(const Service& service);

}  // namespace pmucheck::agent
