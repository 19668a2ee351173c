/* SPDX-License-Identifier: GPL-2.0-only */
/* What every device model gets from the core. */
#ifndef PMUCHECK_MODEL_H
#define PMUCHECK_MODEL_H

#include <linux/compiler.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/ptrace.h>
#include <linux/types.h>

#include "model_abi.h"

struct pmucheck_model {
	/*
	 * The current task has run the workload on this CPU. Preemption is off and interrupts are
	 * on, so a handler can restart the device part-way through.
	 */
	void (*run)(const struct pmucheck_run *run);
	/* Free-running mode only: an irregular timer interrupted @regs on this CPU. */
	void (*tick)(struct pt_regs *regs);
	/*
	 * Optional: whether the device on this CPU watches the kernel, and so could overflow now.
	 * Unless @hit is NULL, the kernel runs on until it does. Interrupts are off, and were
	 * before if @is_masked.
	 */
	bool (*overflow)(struct pmucheck_hit *hit, bool is_masked);
	/* Optional: no event is left. Interrupts are on. */
	void (*rest)(void);
	struct list_head link;
};

/* From an early initcall. */
void pmucheck_register(struct pmucheck_model *model);

bool pmucheck_free_running(void);

/* Whether the kernel was booted with pmucheck.variant=@name. */
bool pmucheck_variant(const char *name);

/* Whether that variant is there for its uncore and system PMUs. */
bool pmucheck_has_system(void);

/* A number in 0..@bound-1. Like all that follows, safe in NMI and under scheduler locks. */
u32 pmucheck_random(u32 bound);

/* The truth, for the rules; see PMUCHECK_FACT_*. Nothing is kept in free-running mode. */
void pmucheck_wrote(u32 model, const void *bytes, u32 size);
void pmucheck_traced(u32 model, u64 entry, u32 count);
void pmucheck_dropped(u32 model, u32 size);
void pmucheck_sampled(u32 model, const struct pmucheck_sample *sample);
void pmucheck_counted(u32 model, u64 total);
void pmucheck_advanced(const char *pmus, u64 amount, u32 silent_width);
/* @what is a fixed phrase without values: it becomes part of a finding's signature. */
void pmucheck_forbidden(u32 model, const char *what);
/* From rest(), with a phrase likewise. @kind is a PMUCHECK_LEFT_*. */
void pmucheck_left(u32 model, u32 kind, const char *what);
/* @space is a PMUCHECK_SPACE_*. */
void pmucheck_register_written(u32 space, u32 number, u64 value);

/* In a function that drivers call, this is a point of its caller. @kind is a PMUCHECK_POINT_*. */
#define pmucheck_point(kind)                                                                       \
	do {                                                                                       \
		if (unlikely(READ_ONCE(pmucheck_points_matter)))                                   \
			pmucheck_come_to(_RET_IP_, kind);                                          \
	} while (0)
extern bool pmucheck_points_matter;
void pmucheck_come_to(unsigned long address, u32 kind);

static inline void pmucheck_leave_access(const unsigned long *address)
{
	if (unlikely(READ_ONCE(pmucheck_points_matter)))
		pmucheck_come_to(*address, PMUCHECK_POINT_ACCESS);
}

/* First in a register accessor, it gives that a point on each side. */
#define pmucheck_access()                                                                          \
	const unsigned long caller __attribute__((cleanup(pmucheck_leave_access))) = ({            \
		pmucheck_point(PMUCHECK_POINT_ACCESS);                                             \
		_RET_IP_;                                                                          \
	})

/* Waits for all that has been given to schedule_work(). */
void pmucheck_finish_work(void);

/* Not for the models: these serve arcs_shim.h and the fuzzer's ioctls. */
void pmucheck_watch_counters(const unsigned long *start, const unsigned long *end);
long pmucheck_take_arcs(u32 __user *numbers);
long pmucheck_watch(const struct pmucheck_counters __user *ranges);
long pmucheck_take_watched(u32 __user *numbers);
long pmucheck_peek(u64 __user *words);
long pmucheck_set_kcov_calls(unsigned long wanted);

/* Nor these, which serve races. */
void pmucheck_block(void);
void pmucheck_find_locks(void);
/* NULL unless @function takes or releases a lock. */
const void *pmucheck_lock_with_point(const void *function);
long pmucheck_race_ioctl(unsigned int command, void __user *argument);
/* As a model's overflow(), for the first that can. */
bool pmucheck_overflow(struct pmucheck_hit *hit);
/* Returns once what was handed to RCU has been freed. */
void pmucheck_settle(void);

#endif
