// SPDX-License-Identifier: GPL-2.0-only
/* The uncore of Alder Lake, here with Atom cores alone. It has one package. */
#include "client.h"

#define SLICES	    2
#define ARBITERS    2
#define CONTROLLERS 2

#define SLICE_COUNT    0x396
#define GLOBAL_CONTROL 0x2ff0
#define GLOBAL_ENABLE  BIT(29)

#define CLOCK_BOX	    0x2fde
#define ARBITER_BOX(number) (0x2fd0 + 8 * (number))
#define CACHE_BOX(slice)    (0x2000 + 8 * (slice))

#define HOST_BRIDGE_ID 0x4660
#define MCH_BASE       0xfedc0000

#define CONTROLLER(number)  (MCH_BASE + 0x10000 * (number))
#define DRAM_TOTAL	    0xd840
#define DRAM_READS	    0xd858
#define DRAM_WRITES	    0xd8a0
#define DRAM_BOX	    0xd900
#define DRAM_GLOBAL_CONTROL 0xd9c0 /* in the last controller */

static struct clock ring = { { "uncore_[ac]*" }, POLLED(44) };
static struct clock dram = { { "uncore_imc_*" }, .long_steps = 1, .long_shift = 56 };

static const struct box_style dram_style = { .freeze = BIT(0),
					     .reset_controls = BIT(1),
					     .reset_counters = BIT(2) };

/* Their controls have one more bit than earlier chips'. */
#define WIDER_RING_BOX                                                                             \
	.style = &ring_style, .clock = &ring, .counters = 2, .width = 44, .counter = 2,            \
	.control_bits = GENMASK(29, 0)

static const struct box_layout clock_box = { CLOCK_BOX_LAYOUT };
static const struct box_layout cache_box = { WIDER_RING_BOX };
static const struct box_layout arbiter_box = {
	WIDER_RING_BOX,
	.restrictions = (const struct restriction[]){ { 0x80, 0x1 }, {} },
};
static const struct box_layout dram_box = {
	.style = &dram_style,
	.clock = &dram,
	.counters = 5,
	.width = 64,
	.box_control = 0xc4,
	.control = 0xd0,
	.counter = 0xe8,
	.control_bits = GENMASK(11, 0) | BIT(18),
};

static void __init add_ring(void)
{
	struct gate *gate = add_gate(package_msr(0, GLOBAL_CONTROL), GLOBAL_ENABLE);

	add_constant(package_msr(0, SLICE_COUNT), SLICES);
	put_behind(gate, add_box(&clock_box, package_msr(0, CLOCK_BOX)));
	for (u32 i = 0; i < ARBITERS; i++)
		put_behind(gate, add_box(&arbiter_box, package_msr(0, ARBITER_BOX(i))));
	for (u32 slice = 0; slice < SLICES; slice++)
		put_behind(gate, add_box(&cache_box, package_msr(0, CACHE_BOX(slice))));
}

static void __init add_memory_controllers(void)
{
	add_memory_hub(HOST_BRIDGE_ID, MCH_BASE);
	for (u32 i = 0; i < CONTROLLERS; i++) {
		const u64 controller = in_memory(CONTROLLER(i));

		add_box(&dram_box, controller + DRAM_BOX);
		add_free_counters(&dram, controller + DRAM_TOTAL, 1, 64);
		add_free_counters(&dram, controller + DRAM_READS, 1, 64);
		add_free_counters(&dram, controller + DRAM_WRITES, 1, 64);
	}
	add_register(in_memory(CONTROLLER(CONTROLLERS - 1) + DRAM_GLOBAL_CONTROL), 0, U32_MAX);
}

static int __init build_gracemont_client(void)
{
	if (!pmucheck_variant("gracemont-client"))
		return 0;
	add_ring();
	add_memory_controllers();
	add_power_counters(POWER_SKYLAKE_CLIENT);
	scan_buses();
	return 0;
}
chip_initcall(build_gracemont_client);
