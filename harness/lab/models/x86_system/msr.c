// SPDX-License-Identifier: GPL-2.0-only
/* What a driver learns from the CPU: its identity, CPUID, MSRs and RDPMC. */
#include <linux/export.h>
#include <linux/smp.h>
#include <linux/topology.h>

#include <asm/cpu_device_id.h>
#include <asm/msr.h>

#include "../x86_cpu/accessors.h"
#include "accessors.h"
#include "system.h"

struct cpuinfo_x86 *pmucheck_system_cpu(void)
{
	return pmucheck_has_system() ? pmucheck_cpu_data(0) : &boot_cpu_data;
}
EXPORT_SYMBOL(pmucheck_system_cpu);

bool pmucheck_system_has(unsigned int feature)
{
	if (!pmucheck_has_system())
		return test_cpu_cap(&boot_cpu_data, feature);
	if (feature == X86_FEATURE_APERFMPERF)
		return true;
	if (cpu_model_is_amd() ? amd_has_feature(feature) : feature == X86_FEATURE_DTHERM)
		return true;
	return pmucheck_chip_has(feature);
}
EXPORT_SYMBOL(pmucheck_system_has);

static bool describes_chip(const struct x86_cpu_id *id)
{
	const struct cpuinfo_x86 *chip = pmucheck_system_cpu();

	return (id->vendor == X86_VENDOR_ANY || id->vendor == chip->x86_vendor) &&
	       (id->family == X86_FAMILY_ANY || id->family == chip->x86) &&
	       (id->model == X86_MODEL_ANY || id->model == chip->x86_model) &&
	       (id->steppings == X86_STEPPING_ANY || id->steppings & BIT(chip->x86_stepping)) &&
	       (id->feature == X86_FEATURE_ANY || pmucheck_system_has(id->feature));
}

const struct x86_cpu_id *pmucheck_system_match(const struct x86_cpu_id *table)
{
	if (!pmucheck_has_system())
		return NULL;
	for (; table->vendor || table->family; table++)
		if (describes_chip(table))
			return table;
	return NULL;
}
EXPORT_SYMBOL(pmucheck_system_match);

void pmucheck_system_cpuid(u32 leaf, u32 *eax, u32 *ebx, u32 *ecx, u32 *edx)
{
	struct cpuid_answer answer;

	pmucheck_cpuid(leaf, 0, &answer.eax, &answer.ebx, &answer.ecx, &answer.edx);
	if (cpu_model_is_amd())
		amd_describe(topology_physical_package_id(raw_smp_processor_id()), leaf, &answer);
	*eax = answer.eax;
	*ebx = answer.ebx;
	*ecx = answer.ecx;
	*edx = answer.edx;
}
EXPORT_SYMBOL(pmucheck_system_cpuid);

static u64 place_of(unsigned int cpu, u32 msr)
{
	const u64 shared = package_msr(topology_physical_package_id(cpu), msr);

	return has_register(shared) ? shared : cpu_msr(cpu, msr);
}

int pmucheck_system_try_msr(unsigned int cpu, u32 msr, u64 *value)
{
	if (pmucheck_has_system() && !has_register(place_of(cpu, msr)))
		return -EIO;
	*value = pmucheck_system_read_msr(cpu, msr);
	return 0;
}
EXPORT_SYMBOL(pmucheck_system_try_msr);

u64 pmucheck_system_read_msr(unsigned int cpu, u32 msr)
{
	pmucheck_access();
	/* The msr PMU is in every variant. The emulator gives 0 for what it does not know. */
	return pmucheck_has_system() ? read_register(place_of(cpu, msr), 8) : native_read_msr(msr);
}
EXPORT_SYMBOL(pmucheck_system_read_msr);

void pmucheck_system_write_msr(unsigned int cpu, u32 msr, u64 value)
{
	pmucheck_access();
	write_register(place_of(cpu, msr), 8, value);
}
EXPORT_SYMBOL(pmucheck_system_write_msr);

u64 pmucheck_system_read_counter(u32 index)
{
	u64 value = 0;

	if (pmucheck_system_try_msr(raw_smp_processor_id(), amd_counter_msr(index), &value))
		pmucheck_forbidden(PMUCHECK_MODEL_SYSTEM, "read a counter that the chip lacks");
	return value;
}
EXPORT_SYMBOL(pmucheck_system_read_counter);
