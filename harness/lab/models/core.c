// SPDX-License-Identifier: GPL-2.0-only
/* Connects the device models to the workload, the agent and a timer. */
#include <linux/cpuhotplug.h>
#include <linux/cred.h>
#include <linux/export.h>
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/miscdevice.h>
#include <linux/slab.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/percpu.h>
#include <linux/sched.h>
#include <linux/syscalls.h>
#include <linux/uaccess.h>
#include <linux/version.h>
#include <linux/vmalloc.h>
#include <asm/irq_regs.h>

#include "model.h"

#undef MODULE_PARAM_PREFIX
#define MODULE_PARAM_PREFIX "pmucheck."

#define TICK_MIN_NS    200000
#define TICK_SPREAD_NS 3000000

static bool free_running;
module_param(free_running, bool, 0444);

static char variant[32];
module_param_string(variant, variant, sizeof(variant), 0444);

static bool has_system;
module_param_named(system, has_system, bool, 0444);

static unsigned int seed;
module_param(seed, uint, 0444);

/* For a patch that holds many planted bugs, this says which one is in effect. */
unsigned int pmucheck_mutant __ro_after_init;
module_param_named(mutant, pmucheck_mutant, uint, 0444);
EXPORT_SYMBOL(pmucheck_mutant);

/* How often each of them has had its chance. */
unsigned long pmucheck_mutant_chances[1024];
EXPORT_SYMBOL(pmucheck_mutant_chances);

static LIST_HEAD(models);
static atomic_t random_calls;
static bool reports_registers;
static struct pmucheck_log *fact_log;
static DEFINE_PER_CPU(struct hrtimer, tick_timer);

void pmucheck_register(struct pmucheck_model *model)
{
	list_add_tail(&model->link, &models);
}

bool pmucheck_free_running(void)
{
	return free_running;
}

bool pmucheck_variant(const char *name)
{
	return !strcmp(variant, name);
}

bool pmucheck_has_system(void)
{
	return has_system;
}

u32 pmucheck_random(u32 bound)
{
	u64 mixed =
		((u64)seed << 32 | (u32)atomic_inc_return(&random_calls)) * 0x9e3779b97f4a7c15ULL;

	mixed = (mixed ^ mixed >> 31) * 0xbf58476d1ce4e5b9ULL;
	return (mixed >> 32) * bound >> 32;
}

static void log_fact(u32 type, struct pmucheck_fact fact, const void *payload)
{
	const u32 capacity = PMUCHECK_LOG_BYTES - sizeof(*fact_log);
	const u32 length = sizeof(fact) + ALIGN(fact.size, 8);
	struct pmucheck_fact *slot;
	u32 used;

	if (!fact_log)
		return;
	do {
		used = READ_ONCE(fact_log->used);
		if (used > capacity || length > capacity - used) {
			WRITE_ONCE(fact_log->overflowed, 1);
			return;
		}
	} while (cmpxchg(&fact_log->used, used, used + length) != used);

	fact.cpu = raw_smp_processor_id();
	fact.tid = current->pid;
	slot = (void *)(fact_log + 1) + used;
	*slot = fact;
	if (payload)
		memcpy(slot + 1, payload, fact.size);
	smp_store_release(&slot->type, type);
}

void pmucheck_wrote(u32 model, const void *bytes, u32 size)
{
	log_fact(PMUCHECK_FACT_WROTE, (struct pmucheck_fact){ .model = model, .size = size },
		 bytes);
}

void pmucheck_traced(u32 model, u64 entry, u32 count)
{
	log_fact(PMUCHECK_FACT_TRACED,
		 (struct pmucheck_fact){ .model = model, .entry = entry, .count = count }, NULL);
}

void pmucheck_dropped(u32 model, u32 size)
{
	log_fact(PMUCHECK_FACT_DROPPED, (struct pmucheck_fact){ .model = model, .count = size },
		 NULL);
}

void pmucheck_sampled(u32 model, const struct pmucheck_sample *sample)
{
	log_fact(PMUCHECK_FACT_SAMPLED,
		 (struct pmucheck_fact){ .model = model, .size = sizeof(*sample) }, sample);
}

void pmucheck_counted(u32 model, u64 total)
{
	log_fact(PMUCHECK_FACT_COUNTED, (struct pmucheck_fact){ .model = model, .entry = total },
		 NULL);
}

void pmucheck_advanced(const char *pmus, u64 amount, u32 silent_width)
{
	log_fact(PMUCHECK_FACT_ADVANCED,
		 (struct pmucheck_fact){ .model = PMUCHECK_MODEL_SYSTEM,
					 .entry = amount,
					 .count = silent_width,
					 .size = strlen(pmus) },
		 pmus);
}

void pmucheck_forbidden(u32 model, const char *what)
{
	log_fact(PMUCHECK_FACT_FORBIDDEN,
		 (struct pmucheck_fact){ .model = model, .size = strlen(what) }, what);
}

void pmucheck_left(u32 model, u32 kind, const char *what)
{
	log_fact(PMUCHECK_FACT_LEFT,
		 (struct pmucheck_fact){ .model = model, .count = kind, .size = strlen(what) },
		 what);
}

void pmucheck_register_written(u32 space, u32 number, u64 value)
{
	if (READ_ONCE(reports_registers))
		log_fact(PMUCHECK_FACT_REGISTER,
			 (struct pmucheck_fact){ .model = space, .count = number, .entry = value },
			 NULL);
}

static long run_models(const struct pmucheck_run *run)
{
	struct pmucheck_model *model;

	if (run->bytes > PMUCHECK_RUN_MAX_BYTES || run->loops > PMUCHECK_RUN_MAX_LOOPS ||
	    (!run->bytes && !run->loops))
		return -EINVAL;
	preempt_disable();
	list_for_each_entry(model, &models, link)
		model->run(run);
	preempt_enable();
	return 0;
}

bool pmucheck_overflow(struct pmucheck_hit *hit)
{
	const bool is_masked = irqs_disabled();
	struct pmucheck_model *model;
	bool can = false;
	unsigned long flags;

	if (in_nmi())
		return false;
	preempt_disable();
	local_irq_save(flags);
	list_for_each_entry(model, &models, link)
		can = can || (model->overflow && model->overflow(hit, is_masked));
	local_irq_restore(flags);
	preempt_enable();
	return can;
}

static long rest_models(void)
{
	struct pmucheck_model *model;

	list_for_each_entry(model, &models, link)
		if (model->rest)
			model->rest();
	return 0;
}

/* The workload's last act. The answer is a real kernel's, so the caller cannot tell. */
SYSCALL_DEFINE4(kcmp, int, mark, unsigned long, data, unsigned long, entry, unsigned int, loops)
{
	if (mark == PMUCHECK_WORK_MARK)
		run_models(&(struct pmucheck_run){ .entry = entry, .data = data, .loops = loops });
	return -ESRCH;
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct pmucheck_run run;

	switch (command) {
	case PMUCHECK_IOC_RUN:
		if (copy_from_user(&run, (void __user *)argument, sizeof(run)))
			return -EFAULT;
		return run_models(&run);
	case PMUCHECK_IOC_PINNED:
		return put_user(atomic64_read(&current->mm->pinned_vm), (u64 __user *)argument);
#ifdef PMUCHECK_USER_CHARGE
	case PMUCHECK_IOC_CHARGED:
		return put_user(atomic_long_read(&current_user()->PMUCHECK_USER_CHARGE),
				(u64 __user *)argument);
#endif
	case PMUCHECK_IOC_ARCS:
		return pmucheck_take_arcs((u32 __user *)argument);
	case PMUCHECK_IOC_KCOV_CALLS:
		return pmucheck_set_kcov_calls(argument);
	case PMUCHECK_IOC_WATCH:
		return pmucheck_watch((const struct pmucheck_counters __user *)argument);
	case PMUCHECK_IOC_WATCHED:
		return pmucheck_take_watched((u32 __user *)argument);
	case PMUCHECK_IOC_PEEK:
		return pmucheck_peek((u64 __user *)argument);
	case PMUCHECK_IOC_CHANCE:
		seed = argument;
		atomic_set(&random_calls, 0);
		return 0;
	case PMUCHECK_IOC_REGISTERS:
		WRITE_ONCE(reports_registers, argument);
		return 0;
	case PMUCHECK_IOC_AT_REST:
		return rest_models();
	default:
		return pmucheck_race_ioctl(command, (void __user *)argument);
	}
}

static int device_mmap(struct file *file, struct vm_area_struct *area)
{
	return remap_vmalloc_range(area, fact_log, area->vm_pgoff);
}

static const struct file_operations device_operations = {
	.unlocked_ioctl = device_ioctl,
	.mmap = device_mmap,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "pmucheck-model",
	.fops = &device_operations,
	.mode = 0666,
};

void pmucheck_settle(void)
{
#ifdef PMUCHECK_HAS_KVFREE_RCU_BARRIER
	kvfree_rcu_barrier();
#endif
	rcu_barrier();
}

/* So that the agent can count what is left. */
static int settle(const char *value, const struct kernel_param *parameter)
{
	pmucheck_settle();
	return 0;
}
module_param_call(settle, settle, NULL, NULL, 0200);

static ktime_t next_tick(void)
{
	return ns_to_ktime(TICK_MIN_NS + pmucheck_random(TICK_SPREAD_NS));
}

static enum hrtimer_restart tick(struct hrtimer *timer)
{
	struct pt_regs *regs = get_irq_regs();
	struct pmucheck_model *model;

	list_for_each_entry(model, &models, link)
		if (regs && model->tick)
			model->tick(regs);
	hrtimer_forward_now(timer, next_tick());
	return HRTIMER_RESTART;
}

static int start_ticking(unsigned int cpu)
{
	struct hrtimer *timer = per_cpu_ptr(&tick_timer, cpu);

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
	hrtimer_setup(timer, tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	timer->function = tick;
#endif
	hrtimer_start(timer, next_tick(), HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}

static int stop_ticking(unsigned int cpu)
{
	hrtimer_cancel(per_cpu_ptr(&tick_timer, cpu));
	return 0;
}

static int __init open_fact_log(void)
{
	if (!free_running)
		fact_log = vmalloc_user(PMUCHECK_LOG_BYTES);
	return 0;
}
/* Before the drivers probe, so that their first register accesses are judged too. */
core_initcall(open_fact_log);

static int __init start_core(void)
{
	if (free_running)
		return min_t(int, 0,
			     cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "pmucheck:tick", start_ticking,
					       stop_ticking));
	return fact_log ? misc_register(&device) : -ENOMEM;
}
late_initcall(start_core);
