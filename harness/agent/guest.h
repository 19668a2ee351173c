#pragma once

#include "base/result.h"

namespace pmucheck::agent {

// The agent as a guest's init: mounts what it needs and finds the controller. Then it serves
// programs, or runs the one command that the guest was booted for.
Status run_as_init();

}  // namespace pmucheck::agent
