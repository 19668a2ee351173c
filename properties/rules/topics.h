#pragma once

#include "properties/rule.h"

// One file each. A PMU's own rules are with its driver.
namespace pmucheck {

std::span<const Rule> open_rules();
std::span<const Rule> attribute_rules();
std::span<const Rule> group_rules();
std::span<const Rule> data_rules();
std::span<const Rule> aux_rules();
std::span<const Rule> restart_rules();
std::span<const Rule> ioctl_rules();
std::span<const Rule> read_rules();
std::span<const Rule> record_rules();
std::span<const Rule> side_band_rules();
std::span<const Rule> count_rules();
std::span<const Rule> relation_rules();
std::span<const Rule> poll_rules();
std::span<const Rule> leak_rules();
std::span<const Rule> kernel_rules();
std::span<const Rule> trace_rules();
std::span<const Rule> model_rules();
std::span<const Rule> counter_rules();
std::span<const Rule> period_rules();
std::span<const Rule> scheduling_rules();
std::span<const Rule> rdpmc_rules();
std::span<const Rule> precise_rules();
std::span<const Rule> branch_rules();
std::span<const Rule> life_rules();
std::span<const Rule> race_rules();
std::span<const Rule> probe_rules();
std::span<const Rule> time_rules();
std::span<const Rule> expectation_rules();

}  // namespace pmucheck
