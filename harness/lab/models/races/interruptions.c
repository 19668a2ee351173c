// SPDX-License-Identifier: GPL-2.0-only
/* What can befall a call at a point, other than another call. */
#include <linux/delay.h>
#include <linux/sched.h>
#include <linux/sched/clock.h>

#include "races.h"

#define OFF_THE_CPU_US 20

/*
 * The CPU stalls, as it does for firmware or a hypervisor, until the tick and perf's own timers are
 * due. They come here, or as soon as interrupts are on again.
 */
static void let_timers_expire(void)
{
	const u64 until = local_clock() + TICK_NSEC + TICK_NSEC / 16;

	while (local_clock() < until)
		cpu_relax();
}

bool interrupt_with(u32 action, struct pmucheck_hit *hit)
{
	switch (action) {
	case PMUCHECK_DO_OVERFLOW:
		hit->took_effect = pmucheck_overflow(hit);
		return true;
	case PMUCHECK_DO_TIMER:
		let_timers_expire();
		break;
	case PMUCHECK_DO_SIGNAL:
		/* As for one whose handler does nothing, and restarts what it can. */
		if (!in_task() || current->flags & (PF_KTHREAD | PF_EXITING))
			return false;
		set_thread_flag(TIF_SIGPENDING);
		break;
	case PMUCHECK_DO_PREEMPT:
		if (!may_sleep_here() || !task_is_running(current))
			return false;
		usleep_range(OFF_THE_CPU_US, OFF_THE_CPU_US);
		break;
	}
	hit->took_effect = true;
	return true;
}
