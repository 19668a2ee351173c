// SPDX-License-Identifier: GPL-2.0-only
/* What the generations of Intel's client chips share. */
#include "client.h"

#define MCHBAR	      0x48
#define MCHBAR_ENABLE BIT(0)
#define MCH_BASE      0xfed10000

#define DRAM_REQUESTS 0x5040 /* of graphics, cores and I/O */
#define DRAM_DATA     0x5050 /* reads and writes */

const struct box_style ring_style = { .enable = BIT(22), .fixed_enable = BIT(22) };

void __init add_memory_hub(u16 device_id, u64 base)
{
	add_constant(add_function(0, 0, 0, device_id) + MCHBAR, base | MCHBAR_ENABLE)->is_wide =
		true;
}

void __init add_dram_traffic(u16 device_id)
{
	static struct clock dram = { { "uncore_imc" }, POLLED(32) };

	add_memory_hub(device_id, MCH_BASE);
	add_free_counters(&dram, in_memory(MCH_BASE + DRAM_REQUESTS), 3, 32);
	add_free_counters(&dram, in_memory(MCH_BASE + DRAM_DATA), 2, 32);
}
