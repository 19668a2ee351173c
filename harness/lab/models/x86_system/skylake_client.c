// SPDX-License-Identifier: GPL-2.0-only
/* The uncore of a Skylake desktop: boxes on the ring behind one global enable, and DRAM traffic. */
#include "client.h"

#define GLOBAL_CONTROL 0xe01
#define GLOBAL_ENABLE  BIT(29)

#define CLOCK_BOX	 0x394
#define ARBITER_BOX	 0x3b0
#define CACHE_BOX(slice) (0x700 + 0x10 * (slice))

#define HOST_BRIDGE_ID 0x191f

static struct clock ring = { { "uncore_cbox_*", "uncore_arb" }, POLLED(44) };

static const struct box_layout clock_box = { CLOCK_BOX_LAYOUT };
static const struct box_layout cache_box = { RING_BOX(4), .control = 0, .counter = 6 };
static const struct box_layout arbiter_box = {
	RING_BOX(2),
	.control = 2,
	.counter = 0,
	.restrictions = (const struct restriction[]){ { 0x80, 0x1 }, {} },
};

static void __init add_ring(u32 package)
{
	struct gate *gate = add_gate(package_msr(package, GLOBAL_CONTROL), GLOBAL_ENABLE);

	put_behind(gate, add_box(&clock_box, package_msr(package, CLOCK_BOX)));
	put_behind(gate, add_box(&arbiter_box, package_msr(package, ARBITER_BOX)));
	for (u32 slice = 0; slice < CPUS / PACKAGES; slice++)
		put_behind(gate, add_box(&cache_box, package_msr(package, CACHE_BOX(slice))));
}

static int __init build_skylake_client(void)
{
	if (!pmucheck_variant("skylake-client"))
		return 0;
	for (u32 package = 0; package < PACKAGES; package++)
		add_ring(package);

	/* No real client has a second package, so only the first has a memory controller. */
	add_dram_traffic(HOST_BRIDGE_ID);
	add_power_counters(POWER_SKYLAKE_CLIENT);
	scan_buses();
	return 0;
}
chip_initcall(build_skylake_client);
