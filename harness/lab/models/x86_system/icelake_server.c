// SPDX-License-Identifier: GPL-2.0-only
/* The uncore of an Ice Lake Xeon, whose boxes are MSRs, PCI functions and memory. */
#include "xeon.h"

#define CHAS	 3
#define CHANNELS 3
#define LINKS	 3

#define UBOX_ID	      0x3450
#define MEMORY_MAP_ID 0x3451
#define UPI_ID	      0x3441
#define M3UPI_ID      0x3446
#define M2M_ID	      0x344a

#define PCU_ID	   0x345b
#define PCU_CAPID6 0x9c /* these two have a bit for each CHA that works */
#define PCU_CAPID7 0xa0

#define STACK_MAP_ID	  0x09a2
#define STACK_MAP_CONTROL 0x3f4 /* bits 4 to 6 number the stack */

#define DRAM_TRAFFIC 0x2290 /* reads and writes of DDR, the same of DDR-T, and the clock */

static struct clock mesh = { { "uncore_*" }, POLLED(XEON_WIDTH) };

#define BOX(count) .style = &xeon_style, .clock = &mesh, .counters = (count), .width = XEON_WIDTH

static const struct box_layout ubox = {
	.style = &xeon_ubox_style,
	.clock = &mesh,
	.counters = 2,
	.width = XEON_WIDTH,
	.control = 5,
	.counter = 9,
	.fixed_control = 3,
	.fixed_counter = 4,
};
static const struct box_layout cha = {
	BOX(4),
	.control = 1,
	.counter = 8,
	WIDE_CONTROL,
	.filter = 5,
	.filters = 1,
	.restrictions = cha_restrictions,
};
static const struct box_layout iio = {
	BOX(4), .control = 8, .counter = 1, WIDE_CONTROL, .restrictions = iio_restrictions,
};
static const struct box_layout irp = { BOX(2), .control = 3, .counter = 1 };
static const struct box_layout m2pcie = {
	BOX(4),
	.control = 6,
	.counter = 1,
	.restrictions =
		(const struct restriction[]){ { 0x14, 0x3 }, { 0x23, 0x3 }, { 0x2d, 0x3 }, {} },
};
static const struct box_layout pcu = {
	BOX(4), .control = 1, .counter = 7, .filter = 5, .filters = 1,
};

static const struct box_layout m2m = {
	BOX(4),		  .box_control = 0x438, .control = 0x468, .control_stride = 8,
	.counter = 0x440, WIDE_CONTROL,
};
static const struct box_layout m3upi = {
	BOX(4),
	.box_control = 0xa0,
	.control = 0xd8,
	.counter = 0xa8,
	.restrictions = m3upi_restrictions,
};
static const struct box_layout upi = {
	BOX(4),		  .box_control = 0x318, .control = 0x350, .control_stride = 8,
	.counter = 0x320, WIDE_CONTROL,
};

static const struct box_layout imc = {
	BOX(4), .control = 0x40, .counter = 0x08, .fixed_control = 0x54, .fixed_counter = 0x38,
};

static const struct {
	u16 m2pcie;
	u16 irp;
	u16 iio;
	u16 clock;
	u16 bandwidth;
} stacks[] __initconst = {
	{ 0xa40, 0xa4a, 0xa50, 0xa55, 0xaa0 }, { 0xa60, 0xa6a, 0xa70, 0xa75, 0xab0 },
	{ 0xa80, 0xa8a, 0xa90, 0xa95, 0xac0 }, { 0xad0, 0xada, 0xae0, 0xae5, 0xb30 },
	{ 0xaf0, 0xafa, 0xb00, 0xb05, 0xb40 }, { 0xb10, 0xb1a, 0xb20, 0xb25, 0xb50 },
};

static void __init add_mesh(u32 package)
{
	const u64 capabilities = add_function(package, 30, 3, PCU_ID);

	add_ubox_function(package, UBOX_ID);
	add_box(&ubox, package_msr(package, 0x700));
	add_box(&pcu, package_msr(package, 0x710));
	add_constant(capabilities + PCU_CAPID6, GENMASK(CHAS - 1, 1));
	add_constant(capabilities + PCU_CAPID7, BIT(0));
	for (u32 i = 0; i < CHAS; i++)
		add_box(&cha, package_msr(package, 0xe00 + 0xe * i));
	for (u32 link = 0; link < LINKS; link++) {
		const u64 function = add_function(package, 2 + link, 1, UPI_ID);

		add_box(&upi, function);
		wire_link(function, package, link);
		add_box(&m3upi, add_function(package, 5 + link, 1, M3UPI_ID));
	}
}

static void __init add_stacks(u32 package)
{
	for (u32 i = 0; i < ARRAY_SIZE(stacks); i++) {
		add_constant(add_function(package, 16, i, STACK_MAP_ID) + STACK_MAP_CONTROL,
			     i << 4);
		add_box(&m2pcie, package_msr(package, stacks[i].m2pcie));
		add_box(&irp, package_msr(package, stacks[i].irp));
		add_box(&iio, package_msr(package, stacks[i].iio));
		add_free_counters(&mesh, package_msr(package, stacks[i].clock), 1, XEON_WIDTH);
		add_free_counters(&mesh, package_msr(package, stacks[i].bandwidth), 8, XEON_WIDTH);
	}
}

static void __init add_memory_controllers(u32 package)
{
	add_memory_map(package, MEMORY_MAP_ID);
	for (u32 i = 0; i < MEMORY_CONTROLLERS; i++) {
		add_box(&m2m, add_function(package, 12 + i, 0, M2M_ID));
		add_free_counters(&mesh, in_memory(memory_controller(package, i) + DRAM_TRAFFIC), 5,
				  XEON_WIDTH);
		for (u32 channel = 0; channel < CHANNELS; channel++)
			add_box(&imc, in_memory(memory_channel(package, i, channel)));
	}
}

static int __init build_icelake_server(void)
{
	const bool is_xeon_d = pmucheck_variant("icelake-d-server");

	if (!is_xeon_d && !pmucheck_variant("icelake-server"))
		return 0;
	for (u32 package = 0; package < (is_xeon_d ? 1 : PACKAGES); package++) {
		add_mesh(package);
		add_stacks(package);
		add_memory_controllers(package);
	}
	add_power_counters(POWER_ICE_LAKE_SERVER);
	scan_buses();
	return 0;
}
chip_initcall(build_icelake_server);
