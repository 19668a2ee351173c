#pragma once

#include "properties/operations/mover.h"

namespace pmucheck {

// The live events that share something with this one: a group, a ring, a task or a PMU. It is among
// them if it is alive itself.
Indices relatives_of(const Mover& mover, int event);

// One step that touches the event, or its task, its CPU or its device. It is not added.
std::optional<Step> some_call_on(const Mover& mover, int event);

}  // namespace pmucheck
