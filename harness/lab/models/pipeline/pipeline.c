// SPDX-License-Identifier: GPL-2.0-only
/* Counts whole laps at once up to the next overflow, and goes through that one step by step. */
#include <linux/cpuhotplug.h>
#include <linux/hardirq.h>
#include <linux/math64.h>
#include <linux/moduleparam.h>
#include <linux/sched/task_stack.h>
#include <linux/smp.h>
#include <linux/task_work.h>

#include "pipeline.h"

#undef MODULE_PARAM_PREFIX
#define MODULE_PARAM_PREFIX "pmucheck."

/* Tells this lab from an older one, whose core PMU is the emulator's or absent. */
static bool core_model = true;
module_param(core_model, bool, 0444);

#define SLOTS_PER_CYCLE	     4
#define DEEPEST_BRANCH_STACK 64
#define LATE_INSTRUCTIONS    256
#define MOST_TICK_LAPS	     700
/* Or a short period would keep the CPU in its timer for good. */
#define MOST_TICK_OVERFLOWS 2

/* A counter of 64 bits would take centuries. */
#define FARTHEST_OVERFLOW BIT_ULL(48)

/* Past these a run would take too long, so the counter stands still for the rest of it. */
#define MOST_OVERFLOWS	4096
#define MOST_INTERRUPTS (2 * MOST_OVERFLOWS)

static const enum instruction_kind lap[LOOP_INSTRUCTIONS] = { KIND_LOAD, KIND_STORE, KIND_PLAIN,
							      KIND_TAKEN };

/* One stretch of execution. */
struct journey {
	struct counter counters[MOST_COUNTERS];
	u32 running;
	u16 overflows[MOST_COUNTERS];
	u32 all_overflows;
	u64 counted;
	struct instruction last;
	u32 interrupts_left;
	bool is_workload;
	bool is_late;
	bool is_waiting; /* for an interrupt to arrive */
	u32 delay;	 /* in instructions */
};

struct pipeline {
	bool is_busy;
	const struct instruction *interrupted; /* while its interrupt is being taken */
	struct pt_regs shown;
	const char *left_on;
};

static const struct core_pmu *pmu __ro_after_init;
static DEFINE_PER_CPU(struct pipeline, pipelines);
static u64 kernel_data;

static u32 amount(enum measure measure, enum instruction_kind kind)
{
	const u32 cycles = kind == KIND_LOAD ? 2 : 1;

	switch (measure) {
	case MEASURE_LOADS:
		return kind == KIND_LOAD;
	case MEASURE_STORES:
		return kind == KIND_STORE;
	case MEASURE_MISPREDICTS:
		return is_mispredicted(kind);
	case MEASURE_TAKEN:
		return kind >= KIND_TAKEN;
	case MEASURE_BRANCHES:
		return kind >= KIND_NOT_TAKEN;
	case MEASURE_INSTRUCTIONS:
		return 1;
	case MEASURE_CYCLES:
		return cycles;
	case MEASURE_SLOTS:
		return SLOTS_PER_CYCLE * cycles;
	default:
		return 0;
	}
}

static bool counts_at(const struct journey *journey, const struct counter *counter, u64 ip)
{
	return (in_kernel(ip) ? counter->in_kernel : counter->in_user) &&
	       journey->overflows[counter->number] < MOST_OVERFLOWS;
}

static u32 amount_per_lap(const struct journey *journey, const struct counter *counter, u64 ip)
{
	u32 sum = 0;

	for (u32 i = 0; i < LOOP_INSTRUCTIONS && counts_at(journey, counter, ip); i++)
		sum += amount(counter->measure, lap[i]);
	return sum;
}

/* How much it can count without overflowing. */
static u64 room_in(const struct counter *counter)
{
	return ~*counter->value & (counter->overflow_width ?: counter->width);
}

static void add(struct journey *journey, const struct counter *counter, u64 amount)
{
	*counter->value = (*counter->value + amount) & counter->width;
	if (!counter->is_private)
		journey->counted += amount;
}

/* What a CPU does between the end of a handler and the next instruction of the workload. */
static void return_from_interrupt(bool to_user)
{
	this_cpu_write(pipelines.is_busy, false);
	/* Lets the wakeups and switch-offs that the handler queued happen now. */
	local_irq_enable();
	cpu_relax();
	/* And its SIGTRAP: perf warns if user code runs on with that still to do. */
	if (to_user && task_work_pending(current)) {
		preempt_enable();
		task_work_run();
		preempt_disable();
	}
	local_irq_disable();
	this_cpu_write(pipelines.is_busy, true);
}

static void take_interrupt(struct journey *journey)
{
	this_cpu_write(pipelines.interrupted, &journey->last);
	pmu->interrupt();
	this_cpu_write(pipelines.interrupted, NULL);
	if (journey->is_workload)
		return_from_interrupt(!in_kernel(journey->last.next));
	if (!--journey->interrupts_left)
		pmucheck_dropped(PMUCHECK_MODEL_CORE, PMUCHECK_DROPPED_PERIODS);
	journey->is_waiting = false;
	journey->running = pmu->running(journey->counters);
}

static u32 skid(const struct journey *journey)
{
	if (journey->is_late) {
		pmucheck_dropped(PMUCHECK_MODEL_CORE, PMUCHECK_DROPPED_PERIODS);
		return LATE_INSTRUCTIONS;
	}
	return pmucheck_free_running() ? pmucheck_random(pmucheck_random(8) ? 4 : 64) : 0;
}

static void interrupt_if_due(struct journey *journey)
{
	if (!journey->interrupts_left || !pmu->interrupt_pending())
		return;
	if (!journey->is_waiting)
		journey->delay = skid(journey);
	journey->is_waiting = true;
	if (journey->delay)
		journey->delay--;
	else
		take_interrupt(journey);
}

static void step(struct journey *journey, enum instruction_kind kind, u64 ip, u64 next)
{
	struct instruction *instruction = &journey->last;
	bool has_overflowed = false;

	instruction->kind = kind;
	instruction->ip = ip;
	instruction->next = next;
	for (u32 i = 0; i < journey->running; i++) {
		const struct counter *counter = &journey->counters[i];
		const u32 more =
			counts_at(journey, counter, ip) ? amount(counter->measure, kind) : 0;
		const bool overflows = more > room_in(counter);

		add(journey, counter, more);
		if (!overflows)
			continue;
		has_overflowed = true;
		journey->all_overflows++;
		pmu->overflowed(counter->number, instruction);
		if (++journey->overflows[counter->number] == MOST_OVERFLOWS)
			pmucheck_dropped(PMUCHECK_MODEL_CORE, PMUCHECK_DROPPED_PERIODS);
	}
	pmu->retired(instruction);
	if (has_overflowed)
		journey->running = pmu->running(journey->counters);
	interrupt_if_due(journey);
}

/* Runs up to @most laps in which nothing happens but counting, and returns how many. */
static u64 run_quiet_laps(struct journey *journey, const u64 *loop, u64 most, bool branches)
{
	const struct instruction branch = { KIND_TAKEN, loop[LOOP_INSTRUCTIONS - 1], loop[0] };
	u64 laps = most;

	if (pmu->needs_steps && pmu->needs_steps())
		return 0;
	if (journey->is_waiting)
		laps = min_t(u64, laps, journey->delay / LOOP_INSTRUCTIONS);
	for (u32 i = 0; i < journey->running && laps; i++) {
		const u32 each = amount_per_lap(journey, &journey->counters[i], loop[0]);

		if (each)
			laps = min(laps, div_u64(room_in(&journey->counters[i]), each));
	}
	for (u32 i = 0; i < journey->running && laps; i++)
		add(journey, &journey->counters[i],
		    laps * amount_per_lap(journey, &journey->counters[i], loop[0]));
	if (journey->is_waiting)
		journey->delay -= laps * LOOP_INSTRUCTIONS;
	if (branches && pmu->records_branches())
		for (u32 i = min_t(u64, laps, DEEPEST_BRANCH_STACK); i; i--)
			pmu->retired(&branch);
	return laps;
}

static bool must_end(const struct journey *journey)
{
	return !journey->is_workload && journey->all_overflows >= MOST_TICK_OVERFLOWS;
}

static void run_loop(struct journey *journey, const u64 *loop, u64 after, u64 data, u64 laps)
{
	journey->last.data = data;
	while (laps) {
		if (must_end(journey))
			laps = 1;
		laps -= run_quiet_laps(journey, loop, laps - 1, true);
		journey->last.laps_left = laps--;
		for (u32 i = 0; i < LOOP_INSTRUCTIONS - 1; i++)
			step(journey, lap[i], loop[i], loop[i + 1]);
		step(journey, laps ? KIND_TAKEN : KIND_NOT_TAKEN, loop[LOOP_INSTRUCTIONS - 1],
		     laps ? loop[0] : after);
	}
	journey->last.data = 0;
}

static void run_kernel_function(struct journey *journey, u64 laps)
{
	const struct kernel_code code = kernel_code();

	step(journey, KIND_CALL, code.call, code.loop[0]);
	run_loop(journey, code.loop, code.leave, (u64)&kernel_data, laps);
	step(journey, KIND_RETURN, code.leave, code.system_return);
}

/* Any task can jump to an address that cannot be read, and the fault is recorded as a branch. */
static void record_wild_jump(void)
{
	const struct instruction fault = { KIND_SYSTEM_CALL, unreadable_address(),
					   kernel_code().call };

	if (pmu->records_branches())
		pmu->retired(&fault);
}

static void run_workload(struct journey *journey, const struct pmucheck_run *run)
{
	const u32 shift = run->effects & PMUCHECK_EFFECT_LONG ? PMUCHECK_LONG_SHIFT : 0;
	const struct code code = workload_code(run->entry);
	u64 return_address;
	const struct instruction call = call_to(run->entry, &return_address);

	record_wild_jump();
	step(journey, call.kind, call.ip, call.next);
	step(journey, KIND_PLAIN, code.before_loop[0], code.before_loop[1]);
	step(journey, KIND_PLAIN, code.before_loop[1], code.loop[0]);
	run_loop(journey, code.loop, code.after_loop[0], run->data, (u64)run->loops << shift);
	step(journey, KIND_PLAIN, code.after_loop[0], code.after_loop[1]);
	step(journey, KIND_PLAIN, code.after_loop[1], code.system_call);
	step(journey, KIND_SYSTEM_CALL, code.system_call, kernel_code().call);
	run_kernel_function(journey, PMUCHECK_KERNEL_LOOPS);
	if (task_work_pending(current)) {
		return_from_interrupt(true);
		journey->running = pmu->running(journey->counters);
	}
	step(journey, KIND_SYSTEM_RETURN, kernel_code().system_return, code.leave);
	step(journey, KIND_RETURN, code.leave, return_address);
}

/* False if nothing would notice, or this CPU is in the middle of another. */
static bool set_out(struct journey *journey)
{
	if (!pmu || this_cpu_xchg(pipelines.is_busy, true))
		return false;
	journey->running = pmu->running(journey->counters);
	if (!journey->running && !pmu->records_branches()) {
		this_cpu_write(pipelines.is_busy, false);
		return false;
	}
	memset(journey->overflows, 0, sizeof(*journey) - offsetof(struct journey, overflows));
	return true;
}

static void arrive(struct journey *journey)
{
	if (journey->interrupts_left && pmu->interrupt_pending())
		take_interrupt(journey);
	if (journey->counted)
		pmucheck_counted(PMUCHECK_MODEL_CORE, journey->counted);
	this_cpu_write(pipelines.is_busy, false);
}

/* A request for an amount of trace names no number of loops, and so counts nothing. */
static void pipeline_run(const struct pmucheck_run *run)
{
	struct journey journey;

	local_irq_disable();
	if (!run->bytes && set_out(&journey)) {
		journey.interrupts_left = MOST_INTERRUPTS;
		journey.is_workload = true;
		journey.is_late = run->effects & PMUCHECK_EFFECT_LATE;
		run_workload(&journey, run);
		arrive(&journey);
	}
	local_irq_enable();
}

/* User code that is not the workload, as far as it can be had: one instruction, over and over. */
static void run_in_place(struct journey *journey, u64 ip, u32 laps)
{
	const u64 loop[LOOP_INSTRUCTIONS] = { ip, ip, ip, ip };

	while (laps && !must_end(journey)) {
		laps -= run_quiet_laps(journey, loop, laps - 1, false) + 1;
		for (u32 i = 0; i < LOOP_INSTRUCTIONS; i++)
			step(journey, KIND_PLAIN, ip, ip);
	}
}

static void pipeline_tick(struct pt_regs *regs)
{
	const u32 laps = 1 + pmucheck_random(MOST_TICK_LAPS);
	struct journey journey;

	if (!set_out(&journey))
		return;
	/* Any other kind of interrupt waits for the timer's handler to end. */
	journey.interrupts_left = pmu->interrupt_is_nmi ? MOST_INTERRUPTS : 0;
	if (user_mode(regs))
		run_in_place(&journey, instruction_pointer(regs), laps);
	else
		run_kernel_function(&journey, laps);
	arrive(&journey);
}

static noinline void run_a_little(void)
{
	struct journey journey;

	if (!set_out(&journey))
		return;
	run_kernel_function(&journey, 1 + pmucheck_random(8));
	arrive(&journey);
}

void pipeline_kernel_runs(void)
{
	if (pmucheck_free_running() && !in_nmi())
		run_a_little();
}

/* Of the kernel's loop, up to the first overflow. 0 if there would be none. */
static u64 laps_to_overflow(const struct journey *journey)
{
	u64 fewest = 0;

	for (u32 i = 0; i < journey->running; i++) {
		const struct counter *counter = &journey->counters[i];
		const u32 each = amount_per_lap(journey, counter, kernel_code().loop[0]);

		if (each && room_in(counter) < FARTHEST_OVERFLOW)
			fewest = min_not_zero(fewest, div_u64(room_in(counter), each) + 1);
	}
	return pmu->needs_steps && pmu->needs_steps() && fewest > MOST_TICK_LAPS ? 0 : fewest;
}

static bool pipeline_overflow(struct pmucheck_hit *hit, bool is_masked)
{
	struct journey journey;
	u64 laps;

	if (!set_out(&journey))
		return false;
	laps = laps_to_overflow(&journey);
	if (laps && hit) {
		hit->kernel_loops = laps;
		hit->was_masked = is_masked && !pmu->interrupt_is_nmi;
		journey.interrupts_left = hit->was_masked ? 0 : MOST_INTERRUPTS;
		run_kernel_function(&journey, laps);
	}
	arrive(&journey);
	return laps;
}

struct pt_regs *pipeline_interrupted(struct pt_regs *real)
{
	struct pipeline *pipeline = this_cpu_ptr(&pipelines);
	const struct instruction *last = pipeline->interrupted;

	if (!last)
		return real;
	pipeline->shown = in_kernel(last->next) ? *real : *task_pt_regs(current);
	set_loop_registers(&pipeline->shown, last);
	return &pipeline->shown;
}

void pipeline_registers(const struct instruction *instruction, struct pt_regs *regs)
{
	*regs = in_kernel(instruction->ip) ? (struct pt_regs){} : *task_pt_regs(current);
	set_loop_registers(regs, instruction);
}

struct pmucheck_sample pipeline_sample(u32 model, const struct instruction *instruction)
{
	const bool loads = instruction->kind == KIND_LOAD, stores = instruction->kind == KIND_STORE;
	struct pmucheck_sample sample = {
		.ip = instruction->ip,
		.next_ip = instruction->next,
		.address = loads || stores ? instruction->data : 0,
		.cache_level = loads ? 1 + pmucheck_random(2) : stores,
		.is_store = stores,
	};
	struct pt_regs regs;

	if (loads)
		sample.latency = 16 * sample.cache_level + pmucheck_random(16);
	pipeline_registers(instruction, &regs);
	list_registers(&regs, sample.registers);
	pmucheck_sampled(model, &sample);
	return sample;
}

/* Only news is reported, so that the blame goes to the program that left it on. */
static void inspect_cpu(void *unused)
{
	const char *left_on = pmu->left_on();

	if (left_on && left_on != this_cpu_read(pipelines.left_on))
		pmucheck_forbidden(PMUCHECK_MODEL_CORE, left_on);
	this_cpu_write(pipelines.left_on, left_on);
}

static void pipeline_rests(void)
{
	on_each_cpu(inspect_cpu, NULL, true);
}

static int power_up(unsigned int cpu)
{
	pmu->power_up(cpu);
	return 0;
}

void __init pipeline_attach(const struct core_pmu *model)
{
	pmu = model;
	power_up(0);
}

static int __init start_pipeline(void)
{
	static struct pmucheck_model model = {
		.run = pipeline_run,
		.tick = pipeline_tick,
		.overflow = pipeline_overflow,
		.rest = pipeline_rests,
	};

	pmucheck_register(&model);
	return min(0, cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "pmucheck:firmware", power_up,
						NULL));
}
early_initcall(start_pipeline);
