#pragma once

#include "properties/combinations.h"
#include "properties/operations/draft.h"

namespace pmucheck {

// Changes an open so that its event has the trait, unless it would then be refused.
void give_trait(Step& open, Trait trait, const Draft& draft, Dice& dice);

}  // namespace pmucheck
