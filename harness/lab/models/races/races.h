/* SPDX-License-Identifier: GPL-2.0-only */
/* What can be done at a point. All of it may be called in any context. */
#ifndef PMUCHECK_RACES_H
#define PMUCHECK_RACES_H

#include <linux/preempt.h>
#include <linux/rcupdate.h>

#include "../model.h"

/* A kernel that does not count its atomic sections cannot tell. */
static inline bool may_sleep_here(void)
{
	return IS_ENABLED(CONFIG_PREEMPT_COUNT) && !preempt_count() && !irqs_disabled() &&
	       !rcu_preempt_depth();
}

/* parking.c */
void parking_reset(void);
long parking_expect_other(void);
void parking_release_other(void);
long parking_await_turn(void);
void parking_other_is_done(void);
void parking_note_progress(unsigned long address);
void park(struct pmucheck_hit *hit);

/* interruptions.c. False if it cannot be done here, and should wait for a later point. */
bool interrupt_with(u32 action, struct pmucheck_hit *hit);

#endif
