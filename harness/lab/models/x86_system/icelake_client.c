// SPDX-License-Identifier: GPL-2.0-only
/* The uncore of an Ice Lake laptop, whose boxes need no global enable. It has one package. */
#include "client.h"

#define SLICES 4

#define SLICE_COUNT	 0x396
#define CLOCK_BOX	 0x394
#define ARBITER_BOX	 0x3b1
#define CACHE_BOX(slice) (0x700 + 8 * (slice))

#define HOST_BRIDGE_ID 0x8a12

static struct clock ring = { { "uncore_[ac]*" }, POLLED(44) };

static const struct box_layout cache_box = { RING_BOX(2), .control = 0, .counter = 2 };
static const struct box_layout arbiter_box = { RING_BOX(1), .control = 2, .counter = 0 };
static const struct box_layout clock_box = { CLOCK_BOX_LAYOUT };

static int __init build_icelake_client(void)
{
	if (!pmucheck_variant("icelake-client"))
		return 0;
	add_constant(package_msr(0, SLICE_COUNT), SLICES);
	add_box(&clock_box, package_msr(0, CLOCK_BOX));
	add_box(&arbiter_box, package_msr(0, ARBITER_BOX));
	for (u32 slice = 0; slice < SLICES; slice++)
		add_box(&cache_box, package_msr(0, CACHE_BOX(slice)));
	add_dram_traffic(HOST_BRIDGE_ID);
	add_power_counters(POWER_SKYLAKE_CLIENT);
	scan_buses();
	return 0;
}
chip_initcall(build_icelake_client);
