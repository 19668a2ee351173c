// SPDX-License-Identifier: GPL-2.0-only
/* The chip that each variant claims to be. The emulator's own CPU is always the same. */
#include <linux/percpu.h>
#include <linux/smp.h>

#include <asm/apic.h>
#include <asm/processor.h>

#include "accessors.h"
#include "cpu.h"

/* CPUID leaf 1AH */
#define CORE_TYPE_ATOM 0x20
#define CORE_TYPE_CORE 0x40

static const struct {
	const char *variant;
	u8 family;
	u8 model;
} chips[] = {
	[CHIP_SKYLAKE] = { "multi-topa", 6, 0x5e },
	[CHIP_BROADWELL] = { "single-topa", 6, 0x3d },
	[CHIP_ICE_LAKE] = { "icelake", 6, 0x7e },
	[CHIP_SAPPHIRE_RAPIDS] = { "sapphire-rapids", 6, 0x8f },
	[CHIP_ALDER_LAKE] = { "alder-lake", 6, 0x97 },
	[CHIP_ALDER_LAKE_P] = { "alder-lake-p", 6, 0x97 },
	[CHIP_GRACEMONT] = { "gracemont", 6, 0xbe },
	[CHIP_ZEN2] = { "zen2", 0x17, 0x31 },
	[CHIP_ZEN3] = { "zen3", 0x19, 0x01 },
	[CHIP_ZEN4] = { "zen4", 0x19, 0x11 },
};

/* The chips that are there for their system PMUs, and whose cores each has. */
static const struct {
	const char *variant;
	enum chip cores;
	u8 model;
} system_chips[] = {
	{ "gracemont-client", CHIP_GRACEMONT, 0xbe },
	{ "broadwell-server", CHIP_BROADWELL, 0x4f },
	{ "skylake-client", CHIP_SKYLAKE, 0x5e },
	{ "skylake-server", CHIP_SKYLAKE, 0x55 },
	{ "icelake-server", CHIP_ICE_LAKE, 0x6a },
	{ "icelake-d-server", CHIP_ICE_LAKE, 0x6c },
	{ "icelake-client", CHIP_ICE_LAKE, 0x7e },
	{ "sapphire-server", CHIP_SAPPHIRE_RAPIDS, 0x8f },
	{ "zen2-server", CHIP_ZEN2, 0x31 },
	{ "zen4-server", CHIP_ZEN4, 0x11 },
};

static enum chip chosen __ro_after_init;
static u8 chosen_model __ro_after_init;
static DEFINE_PER_CPU(struct cpuinfo_x86, identities);

enum chip cpu_model_chip(void)
{
	return chosen;
}

bool cpu_model_is_atom(unsigned int cpu)
{
	return chosen == CHIP_GRACEMONT || (chosen == CHIP_ALDER_LAKE && cpu % 2);
}

bool cpu_model_is_hybrid(void)
{
	return chosen == CHIP_ALDER_LAKE || chosen == CHIP_ALDER_LAKE_P;
}

static u8 core_type_of(unsigned int cpu)
{
	if (!cpu_model_is_hybrid())
		return 0;
	return cpu_model_is_atom(cpu) ? CORE_TYPE_ATOM : CORE_TYPE_CORE;
}

u8 pmucheck_core_type(void)
{
	return core_type_of(raw_smp_processor_id());
}

struct cpuinfo_x86 *pmucheck_cpu_data(unsigned int cpu)
{
	struct cpuinfo_x86 *identity = per_cpu_ptr(&identities, cpu);

	/* Until then the kernel is still filling in its own. */
	if (system_state >= SYSTEM_RUNNING && identity->x86)
		return identity;
	*identity = cpu ? cpu_data(cpu) : boot_cpu_data;
	identity->x86_vendor = cpu_model_is_amd() ? X86_VENDOR_AMD : X86_VENDOR_INTEL;
	identity->x86 = chips[chosen].family;
	identity->x86_model = chosen_model;
#ifdef PMUCHECK_HAS_INTEL_TYPE
	identity->topo.intel_type = core_type_of(cpu);
#endif
	return identity;
}

/* No chip has TSX, or saves its branch records with XSAVES. One is a hypervisor's guest. */
bool pmucheck_chip_has(unsigned int feature)
{
	if (feature == X86_FEATURE_HYPERVISOR)
		return chosen == CHIP_SAPPHIRE_RAPIDS && !pmucheck_has_system();
	return feature != X86_FEATURE_RTM && feature != X86_FEATURE_HLE &&
	       feature != X86_FEATURE_XSAVES && pmucheck_cpu_has(feature);
}

static int __init choose_chip(void)
{
	for (u32 chip = 0; chip < ARRAY_SIZE(chips); chip++)
		if (pmucheck_variant(chips[chip].variant))
			chosen = chip;
	chosen_model = chips[chosen].model;
	for (u32 i = 0; i < ARRAY_SIZE(system_chips); i++) {
		if (pmucheck_variant(system_chips[i].variant)) {
			chosen = system_chips[i].cores;
			chosen_model = system_chips[i].model;
		}
	}
	return 0;
}
cpu_model_initcall(choose_chip);

/*
 * The emulator's APIC timer runs at 1 GHz. A kernel that measures this on a loaded host can find
 * the timer faulty, and then does without timers of high resolution.
 */
static int __init state_timer_rate(void)
{
	lapic_timer_period = NSEC_PER_SEC / HZ;
	return 0;
}
cpu_model_initcall(state_timer_rate);
