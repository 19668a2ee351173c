// SPDX-License-Identifier: GPL-2.0-only
/*
 * Routes MSR and CPUID accesses to the model that owns them.
 * Intel SDM, volume 4, "Architectural MSRs", and volume 2, "CPUID".
 */
#include <linux/smp.h>
#include <asm/cpufeature.h>
#include <asm/msr.h>
#include <asm/processor.h>

#include "cpu.h"
#include "devices.h"

#define CPUID_PROCESSOR_TRACE	      0x14
#define PLATFORM_INFO_NON_TURBO_RATIO (24 << 8)

u64 pmucheck_read_msr(u32 msr)
{
	if (pt_model_has_msr(msr))
		return pt_model_read(raw_smp_processor_id(), msr);
	switch (msr) {
	case MSR_IA32_DEBUGCTLMSR:
		return bts_model_read_debugctl();
	case MSR_IA32_DS_AREA:
		return bts_model_read_ds_area(raw_smp_processor_id());
	case MSR_PLATFORM_INFO:
		return PLATFORM_INFO_NON_TURBO_RATIO;
	default:
		return native_read_msr(msr);
	}
}

void pmucheck_write_msr(u32 msr, u64 value)
{
	unsigned long flags;

	local_irq_save(flags);
	if (pt_model_has_msr(msr))
		pt_model_write(msr, value);
	else if (msr == MSR_IA32_DEBUGCTLMSR)
		bts_model_write_debugctl(value);
	else if (msr == MSR_IA32_DS_AREA)
		bts_model_write_ds_area(smp_processor_id(), value);
	else
		native_wrmsr(msr, lower_32_bits(value), upper_32_bits(value));
	pmi_deliver();
	local_irq_restore(flags);
}

int pmucheck_read_msr_on(unsigned int cpu, u32 msr, u64 *value)
{
	if (WARN_ONCE(!pt_model_has_msr(msr), "MSR %#x is not modelled across CPUs\n", msr))
		return -EIO;
	*value = pt_model_read(cpu, msr);
	return 0;
}

/*
 * An offline CPU takes the value too. The core PMU's driver would repeat the write when that CPU
 * comes up, but the lab has no core PMU.
 */
int pmucheck_write_msr_on(unsigned int cpu, u32 msr, u64 value)
{
	if (WARN_ONCE(msr != MSR_IA32_DS_AREA, "MSR %#x is not modelled across CPUs\n", msr))
		return -EIO;
	bts_model_write_ds_area(cpu, value);
	return 0;
}

void pmucheck_cpuid(u32 leaf, u32 subleaf, u32 *eax, u32 *ebx, u32 *ecx, u32 *edx)
{
	struct cpuid_leaf answer = { .eax = leaf, .ecx = subleaf };

	if (leaf == CPUID_PROCESSOR_TRACE)
		answer = pt_model_cpuid(subleaf);
	else
		asm volatile("cpuid"
			     : "+a"(answer.eax), "=b"(answer.ebx), "+c"(answer.ecx),
			       "=d"(answer.edx));
	*eax = answer.eax;
	*ebx = answer.ebx;
	*ecx = answer.ecx;
	*edx = answer.edx;
}

bool pmucheck_cpu_has(unsigned int feature)
{
	return feature == X86_FEATURE_INTEL_PT || feature == X86_FEATURE_DTES64 ||
	       feature == X86_FEATURE_BTS || test_cpu_cap(&boot_cpu_data, feature);
}
