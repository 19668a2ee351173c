// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the Processor Trace unit sees the CPU run: the workload and, when free-running, other code.
 * Intel SDM, volume 3, "Intel Processor Trace": "Change of Flow Instruction (COFI) Tracing".
 *
 * The model cannot follow the kernel, so a visit there is a chain of asynchronous transfers that
 * ends in TIP.PGD. Whenever a driver runs, the trace is therefore between two flows.
 */
#include <linux/init.h>
#include <linux/irqflags.h>
#include <asm/irq_vectors.h>

#include "pt.h"

/* Enough to take an interrupt, come back with a PSB+, and finish the run. */
#define INTERRUPT_BYTES 192
/* How often the loop's TNT packets make way for timing packets. */
#define BYTES_PER_MTC 512
/* What one overflow swallows. */
#define LOST_BRANCHES 70

#define HOP_BYTES	       6
#define MOST_BYTES_TO_OVERFLOW 65536

#define UNLIMITED U32_MAX

/* One run of the workload. Either its taken branches or its bytes are UNLIMITED. */
struct journey {
	struct pt_unit *pt;
	u64 loop_start;
	u32 taken_left;
	u32 bytes_left;
	u32 exit_bytes;
	u32 effects;
	u32 bytes_to_mishap;
	u32 stored;
};

static void spend(struct journey *journey, u32 bytes, u32 taken)
{
	if (journey->bytes_left != UNLIMITED)
		journey->bytes_left -= min(bytes, journey->bytes_left);
	if (journey->taken_left != UNLIMITED)
		journey->taken_left -= taken;
	journey->bytes_to_mishap -= min(bytes, journey->bytes_to_mishap);
}

static void send(struct journey *journey, struct pt_burst *burst)
{
	pt_burst_send(burst);
	spend(journey, burst->size, 0);
}

/* The run must always be able to finish within its bytes. */
static bool send_if_room(struct journey *journey, struct pt_burst *burst)
{
	if (burst->size + journey->exit_bytes > journey->bytes_left)
		return false;
	send(journey, burst);
	return true;
}

static void pad(struct journey *journey)
{
	static const u8 padding[64];

	while (journey->bytes_left && journey->bytes_left != UNLIMITED) {
		const u32 size = min_t(u32, journey->bytes_left, sizeof(padding));

		pt_output(journey->pt, padding, size);
		spend(journey, size, 0);
	}
}

static void make_system_call(struct pt_burst *burst)
{
	pt_branches_to(burst, noise_kernel_address());
	pt_interrupted_to(burst, noise_kernel_address(), LOCAL_TIMER_VECTOR);
	pt_leaves(burst);
}

/* Returns whether the loop is still being traced afterwards. */
static bool take_interrupt(struct journey *journey, int vector)
{
	struct pt_unit *pt = journey->pt;
	const u64 resume_at = pt->flow.ip;
	const u64 ctl = pt->ctl;
	struct pt_burst burst;

	pt_burst_begin(&burst, pt);
	pt_interrupted_to(&burst, noise_kernel_address(), vector);
	pt_leaves(&burst);
	send(journey, &burst);
	pt_output_report(pt);

	pmi_deliver();
	/* Lets the wakeups and switch-offs that the handler queued happen now. */
	local_irq_enable();
	cpu_relax();
	local_irq_disable();

	if (pt->ctl != ctl || !pt_trigger_en(pt))
		return false;
	pt_burst_begin(&burst, pt);
	pt_synchronise(&burst);
	pt_branches_to(&burst, resume_at);
	send(journey, &burst);
	return pt->flow.packet_en;
}

static void suffer_mishaps(struct journey *journey)
{
	struct pt_burst burst;

	if (journey->effects & PMUCHECK_EFFECT_LOSE) {
		const u32 lost = min_t(u32, journey->taken_left, LOST_BRANCHES);

		pt_burst_begin(&burst, journey->pt);
		burst.flow.ip = journey->loop_start;
		pt_overflows(&burst);
		if (send_if_room(journey, &burst)) {
			spend(journey, 0, lost);
			pmucheck_dropped(PMUCHECK_MODEL_PT, max(1U, pt_bytes_for_taken(lost)));
		}
	}
	/* The operational error that output to restricted memory causes. It raises no PMI. */
	if (journey->effects & PMUCHECK_EFFECT_FAULT && pt_trigger_en(journey->pt))
		journey->pt->error = true;
	journey->effects &= ~(PMUCHECK_EFFECT_LOSE | PMUCHECK_EFFECT_FAULT);
	journey->bytes_to_mishap = UNLIMITED;
}

static bool take_due_interrupts(struct journey *journey)
{
	if (journey->effects & PMUCHECK_EFFECT_LATE || journey->bytes_left < INTERRUPT_BYTES)
		return true;
	if (pt_pmi_due(journey->pt))
		return take_interrupt(journey, NMI_VECTOR);
	if (pmucheck_free_running() && one_in(8))
		return take_interrupt(journey, LOCAL_TIMER_VECTOR);
	return true;
}

static void count(struct journey *journey, struct pt_branches sent, u32 taken)
{
	spend(journey, sent.bytes, taken);
	journey->stored += sent.stored;
}

/* Sends taken branches up to the next point at which something else may happen. */
static void go_round(struct journey *journey)
{
	struct pt_unit *pt = journey->pt;
	u32 bytes = min3(journey->bytes_left - journey->exit_bytes, pt_output_headroom(pt),
			 pt_bytes_until_psb(pt));
	struct pt_branches sent;

	bytes = min(bytes, max(1U, journey->bytes_to_mishap));
	if (pt->ctl & CTL_MTC_EN)
		bytes = min_t(u32, bytes, BYTES_PER_MTC);
	sent = pt_send_taken(pt, journey->taken_left, bytes);
	count(journey, sent, sent.generated);
	pt->flow.ip = journey->loop_start;
}

static bool loops_remain(const struct journey *journey)
{
	return journey->taken_left && journey->bytes_left > journey->exit_bytes;
}

/* Returns whether the trace reached the loop's end. */
static bool trace_loop(struct journey *journey)
{
	struct pt_unit *pt = journey->pt;
	struct pt_burst burst;

	do {
		if (loops_remain(journey))
			go_round(journey);
		if (!journey->bytes_to_mishap || !loops_remain(journey))
			suffer_mishaps(journey);
		if (!take_due_interrupts(journey) || !pt_trigger_en(pt))
			return false;
		pt_burst_begin(&burst, pt);
		pt_synchronise(&burst);
		pt_time_passes(&burst);
		send_if_room(journey, &burst);
	} while (loops_remain(journey));
	return true;
}

static void drop_rest(const struct journey *journey)
{
	u32 bytes = journey->bytes_left;

	if (bytes == UNLIMITED)
		bytes = pt_bytes_for_taken(journey->taken_left) + journey->exit_bytes;
	if (bytes && !journey->pt->flow.trace_stop)
		pmucheck_dropped(PMUCHECK_MODEL_PT, bytes);
}

/* A range that holds only a part of the loop is taken to miss it, or for TraceStop to hold it. */
static void call_workload(struct pt_burst *burst, u64 entry)
{
	const struct pt_unit *pt = burst->pt;
	const u64 loop_start = entry + PMUCHECK_X86_WORK_LOAD;
	const u64 branch = entry + PMUCHECK_X86_WORK_BRANCH;
	const u64 caller = pmucheck_free_running() ? noise_user_address() : 0;

	for (u64 ip = entry; ip <= branch; ip++) {
		if (pt_in_range(pt, ip, RANGE_TRACE_STOP)) {
			pt_branches_to(burst, ip);
			return;
		}
	}
	if (!pt_filter_en(pt, loop_start) || !pt_filter_en(pt, branch))
		return;
	if (caller)
		pt_branches_to(burst, caller);
	pt_interrupted_to(burst, pt_filter_en(pt, entry) ? entry : loop_start, PT_NO_VECTOR);
}

/* The not-taken branch and all that follows it. */
static u32 exit_bytes(const struct pt_burst *entered)
{
	struct pt_burst trial = *entered;

	make_system_call(&trial);
	return 1 + trial.size - entered->size;
}

static void trace_workload(struct journey *journey, u64 entry)
{
	struct pt_unit *pt = journey->pt;
	struct pt_burst burst;

	pt_burst_begin(&burst, pt);
	/*
	 * As after a sleep. Real start-up code traces as many PSB periods, so a decoder that orders
	 * trace against mmap records counts on a TSC later than the one at exec.
	 */
	if (pmucheck_free_running())
		burst.flow.owes_timing = true;
	pt_synchronise(&burst);
	pt_time_passes(&burst);
	pt_frequency_changes(&burst);
	call_workload(&burst, entry);

	if (!burst.flow.packet_en || pt->ctl & CTL_DIS_TNT) {
		make_system_call(&burst);
		if (pt_trigger_en(pt))
			send_if_room(journey, &burst);
		return;
	}

	journey->exit_bytes = exit_bytes(&burst);
	if (!pt_trigger_en(pt)) {
		drop_rest(journey);
	} else if (!send_if_room(journey, &burst)) {
		pad(journey);
	} else if (!trace_loop(journey)) {
		drop_rest(journey);
	} else {
		count(journey, pt_send_not_taken(pt), 0);
		pt_burst_begin(&burst, pt);
		make_system_call(&burst);
		send(journey, &burst);
		pad(journey);
	}
}

static void pt_run(const struct pmucheck_run *run)
{
	struct journey journey = {
		.pt = this_cpu_ptr(&pt_units),
		.loop_start = run->entry + PMUCHECK_X86_WORK_LOAD,
		.taken_left = run->bytes ? UNLIMITED : run->loops - 1,
		.bytes_left = run->bytes ?: UNLIMITED,
		.effects = run->effects,
		.bytes_to_mishap = UNLIMITED,
	};

	if (pmucheck_free_running() && one_in(32))
		journey.effects |= PMUCHECK_EFFECT_LOSE;
	if (journey.effects & (PMUCHECK_EFFECT_LOSE | PMUCHECK_EFFECT_FAULT))
		journey.bytes_to_mishap = (run->bytes ?: pt_bytes_for_taken(run->loops)) / 2;

	local_irq_disable();
	if (journey.pt->ctl & CTL_TRACE_EN) {
		trace_workload(&journey, run->entry);
		pt_output_report(journey.pt);
		pmucheck_traced(PMUCHECK_MODEL_PT, run->entry, journey.stored);
		pmi_deliver();
	}
	local_irq_enable();
}

/* Hops between addresses from @pick until so many have been traced or a PMI cuts in. */
static void hop(struct pt_unit *pt, u64 (*pick)(void), u32 hops)
{
	struct pt_burst burst;

	while (hops && pt_trigger_en(pt) && !pt_pmi_due(pt)) {
		pt_burst_begin(&burst, pt);
		pt_synchronise(&burst);
		for (; hops && burst.size < sizeof(burst.bytes) / 2; hops--)
			pt_interrupted_to(&burst, pick(), PT_NO_VECTOR);
		pt_burst_send(&burst);
	}
	pt_burst_begin(&burst, pt);
	pt_leaves(&burst);
	pt_burst_send(&burst);
}

static void wander(struct pt_unit *pt, u64 (*pick)(void))
{
	const u64 first = pick();
	const u32 hops = first && pt_context_en(pt, first) ? noise_bytes() / HOP_BYTES : 0;
	struct pt_burst burst;

	if (!pt_trigger_en(pt))
		return;
	pt_burst_begin(&burst, pt);
	pt_synchronise(&burst);
	pt_time_passes(&burst);
	if (hops && one_in(128))
		pt_overflows(&burst);
	pt_burst_send(&burst);
	hop(pt, pick, hops);
}

static bool pt_overflow(struct pmucheck_hit *hit, bool is_masked)
{
	struct pt_unit *pt = this_cpu_ptr(&pt_units);

	if (!pt_trigger_en(pt) || pt->flow.packet_en || !pt_context_en(pt, noise_kernel_address()))
		return false;
	if (hit) {
		hop(pt, noise_kernel_address, MOST_BYTES_TO_OVERFLOW / HOP_BYTES);
		pt_output_report(pt);
		pmi_deliver();
	}
	return true;
}

void pt_kernel_runs(struct pt_unit *pt)
{
	if (pmucheck_free_running())
		wander(pt, noise_kernel_address);
}

static void pt_tick(struct pt_regs *regs)
{
	struct pt_unit *pt = this_cpu_ptr(&pt_units);

	if (user_mode(regs))
		wander(pt, noise_user_address);
	wander(pt, noise_kernel_address);
	pmi_deliver();
}

static struct pmucheck_model pt_model = { .run = pt_run, .tick = pt_tick, .overflow = pt_overflow };

static int __init register_pt(void)
{
	pmucheck_register(&pt_model);
	return 0;
}
early_initcall(register_pt);
