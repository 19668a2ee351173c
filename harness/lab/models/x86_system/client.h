/* SPDX-License-Identifier: GPL-2.0-only */
/* What the generations of Intel's client chips share. */
#ifndef PMUCHECK_X86_CLIENT_H
#define PMUCHECK_X86_CLIENT_H

#include "system.h"

extern const struct box_style ring_style;

/* Parts of layouts, in a file that has a clock called "ring". */
#define RING_BOX(count)                                                                            \
	.style = &ring_style, .clock = &ring, .counters = (count), .width = 44,                    \
	.control_bits = GENMASK(28, 0)
#define CLOCK_BOX_LAYOUT .style = &ring_style, .clock = &ring, .width = 48, .fixed_counter = 1

/* A host bridge, which says that the memory controller's registers are at @base. */
void add_memory_hub(u16 device_id, u64 base);
/* One with the five free-running counters of the chips up to Ice Lake. */
void add_dram_traffic(u16 device_id);

#endif
