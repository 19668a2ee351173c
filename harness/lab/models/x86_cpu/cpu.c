// SPDX-License-Identifier: GPL-2.0-only
/*
 * Routes MSR and CPUID accesses to the model that owns them.
 * Intel SDM, volume 4, "Architectural MSRs", and volume 2, "CPUID".
 */
#include <linux/printk.h>
#include <linux/smp.h>
#include <asm/cpufeature.h>
#include <asm/msr.h>
#include <asm/processor.h>

#include "accessors.h"
#include "cpu.h"

#define PLATFORM_INFO_NON_TURBO_RATIO (24 << 8)

static LIST_HEAD(devices);

void __init cpu_model_attach(struct msr_device *device)
{
	list_add_tail(&device->link, &devices);
}

static struct msr_device *owner_of(u32 msr)
{
	struct msr_device *device;

	list_for_each_entry(device, &devices, link) {
		if (device->has_msr(msr))
			return device;
	}
	return NULL;
}

void msr_fault(u32 model, u32 msr, const char *what)
{
	if (!what)
		return;
	pmucheck_forbidden(model, what);
	/* With no truth to report, leave what a real #GP would: a line in the kernel's log. */
	if (pmucheck_free_running())
		printk_deferred(KERN_WARNING "unchecked MSR access error: WRMSR to %#x: %s\n", msr,
				what);
}

bool lbr_select_admits(u64 select, const struct instruction *branch)
{
	static const u8 bits[] = {
		[KIND_TAKEN] = 2,  [KIND_CALL] = 3,	   [KIND_INDIRECT_CALL] = 4,
		[KIND_RETURN] = 5, [KIND_SYSTEM_CALL] = 8, [KIND_SYSTEM_RETURN] = 8,
	};

	return !(select & (BIT(bits[branch->kind]) | BIT(in_kernel(branch->next) ? 0 : 1)));
}

bool cpu_model_read_counter(u32 index, u64 *value)
{
	struct msr_device *device;

	guard(irqsave)();
	list_for_each_entry(device, &devices, link) {
		if (device->read_counter)
			return device->read_counter(index, value);
	}
	return false;
}

u64 pmucheck_read_counter(u32 index)
{
	pmucheck_access();
	u64 value = 0;

	if (!cpu_model_read_counter(index, &value))
		msr_fault(PMUCHECK_MODEL_CORE, index, "read a counter that the CPU lacks");
	return value;
}

u64 pmucheck_read_msr(u32 msr)
{
	pmucheck_access();
	const struct msr_device *device = owner_of(msr);

	if (device)
		return device->read(raw_smp_processor_id(), msr);
	return msr == MSR_PLATFORM_INFO ? PLATFORM_INFO_NON_TURBO_RATIO : native_read_msr(msr);
}

void pmucheck_write_msr(u32 msr, u64 value)
{
	pmucheck_access();
	const struct msr_device *device = owner_of(msr);
	unsigned long flags;

	local_irq_save(flags);
	pipeline_kernel_runs();
	pmucheck_register_written(PMUCHECK_SPACE_MSR, msr, value);
	if (device)
		device->write(smp_processor_id(), msr, value);
	else
		native_wrmsr(msr, lower_32_bits(value), upper_32_bits(value));
	pmi_deliver();
	local_irq_restore(flags);
}

int pmucheck_read_msr_on(unsigned int cpu, u32 msr, u64 *value)
{
	const struct msr_device *device = owner_of(msr);

	if (WARN_ONCE(!device, "MSR %#x is not modelled across CPUs\n", msr))
		return -EIO;
	*value = device->read(cpu, msr);
	return 0;
}

int pmucheck_write_msr_on(unsigned int cpu, u32 msr, u64 value)
{
	const struct msr_device *device = owner_of(msr);

	if (WARN_ONCE(!device || msr != device->remote_msr, "MSR %#x is not modelled across CPUs\n",
		      msr))
		return -EIO;
	/* One that is coming or going may still write its own. */
	if (!cpu_online(cpu) && cpu != raw_smp_processor_id())
		return -ENXIO;
	pmucheck_register_written(PMUCHECK_SPACE_MSR, msr, value);
	device->write(cpu, msr, value);
	return 0;
}

static struct cpuid_answer read_leaf(u32 leaf, u32 subleaf)
{
	struct cpuid_answer answer = { .eax = leaf, .ecx = subleaf };
	struct msr_device *device;

	list_for_each_entry(device, &devices, link) {
		if (device->describe && device->describe(leaf, subleaf, &answer))
			return answer;
	}
	asm volatile("cpuid"
		     : "+a"(answer.eax), "=b"(answer.ebx), "+c"(answer.ecx), "=d"(answer.edx));
	return answer;
}

void pmucheck_cpuid(u32 leaf, u32 subleaf, u32 *eax, u32 *ebx, u32 *ecx, u32 *edx)
{
	const struct cpuid_answer answer = read_leaf(leaf, subleaf);

	*eax = answer.eax;
	*ebx = answer.ebx;
	*ecx = answer.ecx;
	*edx = answer.edx;
}

bool pmucheck_cpu_has(unsigned int feature)
{
	struct msr_device *device;

	list_for_each_entry(device, &devices, link) {
		if (device->has_feature(feature))
			return true;
	}
	return test_cpu_cap(&boot_cpu_data, feature);
}
