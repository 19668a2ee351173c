// SPDX-License-Identifier: GPL-2.0-only
/*
 * Holds one task, or interrupt, at a point while another thread makes a whole call. The emulator
 * runs one CPU at a time and hands over at each cpu_relax(), so turns can be counted like time.
 */
#include <linux/jiffies.h>
#include <linux/kernel_stat.h>
#include <linux/sched.h>
#include <linux/sched/signal.h>
#include <linux/sched/stat.h>

#include "races.h"

/* So many turns in which nothing moves mean that the other call waits for the parked one. */
#define IDLE_TURNS 32
/* Only for a thread that never comes, or a busy task that keeps the turns from counting. */
#define PATIENCE   (2 * HZ)
#define MOST_TURNS 20000

static enum {
	ABSENT,
	WAITING,
	RELEASED,
	SETTLING, /* its call has ended, and it waits for what that handed to RCU */
	DONE
} other;

static bool parked_outside_rcu;
static unsigned long other_address;
static unsigned long points_passed;

void parking_reset(void)
{
	WRITE_ONCE(other, ABSENT);
	other_address = 0;
}

/* Where it may, this lets other tasks have the CPU, and tells RCU that no reader is here. */
static void pass_a_turn(void)
{
	if (may_sleep_here()) {
		if (single_task_running())
			cond_resched();
		else
			yield();
	}
	cpu_relax();
}

long parking_expect_other(void)
{
	const unsigned long limit = jiffies + PATIENCE;

	while (READ_ONCE(other) == ABSENT && time_before(jiffies, limit))
		pass_a_turn();
	return READ_ONCE(other) == ABSENT ? -ETIMEDOUT : 0;
}

void parking_release_other(void)
{
	if (READ_ONCE(other) < RELEASED)
		WRITE_ONCE(other, RELEASED);
}

long parking_await_turn(void)
{
	cmpxchg(&other, ABSENT, WAITING);
	while (READ_ONCE(other) == WAITING) {
		if (signal_pending(current))
			return -ERESTARTNOINTR;
		pass_a_turn();
	}
	return 0;
}

void parking_other_is_done(void)
{
	/* It takes several ticks, and only KASAN would see the use of what is then freed. */
	if (IS_ENABLED(CONFIG_KASAN) && READ_ONCE(parked_outside_rcu)) {
		WRITE_ONCE(other, SETTLING);
		pmucheck_settle();
	}
	WRITE_ONCE(other, DONE);
}

void parking_note_progress(unsigned long address)
{
	if (READ_ONCE(other) != RELEASED)
		return;
	WRITE_ONCE(other_address, address);
	WRITE_ONCE(points_passed, points_passed + 1);
}

static u64 progress(void)
{
	return READ_ONCE(points_passed) + nr_context_switches();
}

void park(struct pmucheck_hit *hit)
{
	u32 turns = 0, idle_turns = 0;
	u64 last = progress();

	WRITE_ONCE(parked_outside_rcu, may_sleep_here());
	parking_release_other();
	while (READ_ONCE(other) == RELEASED && idle_turns < IDLE_TURNS && ++turns < MOST_TURNS) {
		const u64 before = last;

		pass_a_turn();
		last = progress();
		idle_turns = last == before ? idle_turns + 1 : 0;
	}
	for (const unsigned long limit = jiffies + PATIENCE;
	     READ_ONCE(other) == SETTLING && may_sleep_here() && time_before(jiffies, limit);)
		pass_a_turn();
	WRITE_ONCE(parked_outside_rcu, false);
	hit->took_effect = READ_ONCE(other) > RELEASED;
	hit->other_address = READ_ONCE(other_address);
}
