#pragma once

#include "fuzzers/shift.h"

namespace pmucheck::fuzz {

// Runs shifts until the time is up or the user interrupts, and stores what they find. It fails
// only if no target ever answers, or if the tool or the disk let it down; `archive` then still
// holds all that was found.
Status run_campaign(const CampaignSettings& settings, Archive& archive);

}  // namespace pmucheck::fuzz
