/* SPDX-License-Identifier: GPL-2.0-only */
/* What the parts of the modelled x86 CPU share. */
#ifndef PMUCHECK_X86_DEVICES_H
#define PMUCHECK_X86_DEVICES_H

#include <linux/types.h>

#include "../model.h"

struct cpuid_leaf {
	u32 eax, ebx, ecx, edx;
};

struct cpuid_leaf pt_model_cpuid(u32 subleaf);
bool pt_model_has_msr(u32 msr);
u64 pt_model_read(unsigned int cpu, u32 msr);
void pt_model_write(u32 msr, u64 value);

u64 bts_model_read_debugctl(void);
void bts_model_write_debugctl(u64 value);
u64 bts_model_read_ds_area(unsigned int cpu);
void bts_model_write_ds_area(unsigned int cpu, u64 value);

enum pmi_source {
	PMI_TOPA,
	PMI_BTS
};

/* Latches a request. Nothing happens until pmi_deliver(). */
void pmi_request(enum pmi_source source);
bool pmi_requested(enum pmi_source source);
/*
 * Interrupts this CPU if a request is latched, and returns once the drivers have handled it.
 * Inside the handler it returns at once, and the interrupt follows the handler.
 */
void pmi_deliver(void);

static inline bool is_kernel_address(u64 address)
{
	return (s64)address < 0;
}

static inline bool one_in(u32 chances)
{
	return !pmucheck_random(chances);
}

/* Places outside the workload for trace to name. The user address is 0 in a kernel thread. */
u64 noise_kernel_address(void);
u64 noise_user_address(void);
/* How many bytes a stretch of other code traces as: mostly few, now and then several pages. */
u32 noise_bytes(void);
/* How many bytes are traced between an interrupt's request and its arrival. */
u32 noise_skid(void);

#endif
