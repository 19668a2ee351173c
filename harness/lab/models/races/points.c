// SPDX-License-Identifier: GPL-2.0-only
/* Counts the points that a call comes to, and acts at the one that the agent has aimed at. */
#include <linux/export.h>
#include <linux/hash.h>
#include <linux/kallsyms.h>
#include <linux/moduleparam.h>
#include <linux/smp.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "races.h"

#undef MODULE_PARAM_PREFIX
#define MODULE_PARAM_PREFIX "pmucheck."

/* Tells this lab from an older one. */
static bool points = true;
module_param(points, bool, 0444);

#define KEY_CACHE_BITS 16

static enum {
	IDLE,
	COUNTING,
	DUE, /* the point has come, and its action waits for a place where it can be done */
	ACTING
} phase;

bool pmucheck_points_matter;
EXPORT_SYMBOL(pmucheck_points_matter);

static struct pmucheck_aim aim;
static struct pmucheck_hit hit;
static atomic_t passed;
static struct pmucheck_point *noted;
/* The low half of an address beside its function's key, so that one store makes an entry. */
static u64 *key_cache;

static u64 *slot_of(unsigned long address)
{
	return &key_cache[hash_32(address, KEY_CACHE_BITS)];
}

static u32 cached_key(unsigned long address)
{
	const u64 entry = READ_ONCE(*slot_of(address));

	return upper_32_bits(entry) == (u32)address ? entry : 0;
}

/* Spelling a name out is slow, so that is done once for each function of the kernel itself. */
static noinline u32 look_up_key(unsigned long address)
{
	char name[KSYM_SYMBOL_LEN];
	unsigned long size, offset = 0;
	u32 key;

	kallsyms_lookup_size_offset(address, &size, &offset);
	key = cached_key(address - offset);
	if (!key) {
		sprint_symbol_no_offset(name, address);
		name[strcspn(name, " ")] = '\0';
		key = pmucheck_function_key(name);
	}
	/* A module's addresses may be another's next time. */
	if (core_kernel_text(address)) {
		WRITE_ONCE(*slot_of(address - offset), (u64)(address - offset) << 32 | key);
		WRITE_ONCE(*slot_of(address), (u64)address << 32 | key);
	}
	return key;
}

/* Of the call that returns there. */
static u32 function_at(unsigned long address)
{
	return cached_key(address - 1) ?: look_up_key(address - 1);
}

static void note(unsigned long address, u32 kind)
{
	const u32 place = atomic_fetch_inc(&passed);

	if (place >= PMUCHECK_MOST_POINTS)
		return;
	noted[place] = (struct pmucheck_point){
		.address = address,
		.function = function_at(address),
		.kind = kind,
		.cpu = raw_smp_processor_id(),
		.flags = (irqs_disabled() ? PMUCHECK_AT_IRQS_OFF : 0) |
			 (in_task() ? 0 : PMUCHECK_AT_INTERRUPT) |
			 (may_sleep_here() ? PMUCHECK_AT_SLEEPABLE : 0) |
			 (aim.action == PMUCHECK_DO_LIST && pmucheck_overflow(NULL)
				  ? PMUCHECK_AT_COUNTING
				  : 0),
		.depth = preempt_count() & PREEMPT_MASK,
	};
}

static void act(void)
{
	if (aim.action == PMUCHECK_DO_PARK) {
		park(&hit);
	} else if (!interrupt_with(aim.action, &hit)) {
		cmpxchg(&phase, ACTING, DUE);
		return;
	}
	WRITE_ONCE(pmucheck_points_matter, false);
}

void pmucheck_come_to(unsigned long address, u32 kind)
{
	switch (READ_ONCE(phase)) {
	case COUNTING:
		if (aim.action >= PMUCHECK_DO_LIST)
			return note(address, kind);
		if ((aim.function && function_at(address) != aim.function) ||
		    atomic_inc_return(&passed) != aim.nth ||
		    cmpxchg(&phase, COUNTING, ACTING) != COUNTING)
			return;
		hit.address = address;
		return act();
	case DUE:
		if (cmpxchg(&phase, DUE, ACTING) == DUE)
			act();
		return;
	case ACTING:
		return parking_note_progress(address);
	default:
		return;
	}
}
EXPORT_SYMBOL(pmucheck_come_to);

void pmucheck_block(void)
{
	pmucheck_point(PMUCHECK_POINT_BLOCK);
}

static long take_aim(const struct pmucheck_aim __user *wanted)
{
	if (!key_cache)
		key_cache = vzalloc(sizeof(*key_cache) << KEY_CACHE_BITS);
	if (!noted)
		noted = vmalloc(PMUCHECK_MOST_POINTS * sizeof(*noted));
	if (!key_cache || !noted)
		return -ENOMEM;
	hit = (struct pmucheck_hit){};
	atomic_set(&passed, 0);
	parking_reset();
	return copy_from_user(&aim, wanted, sizeof(aim)) ? -EFAULT : 0;
}

static long begin(void)
{
	const long error = aim.action == PMUCHECK_DO_PARK ? parking_expect_other() : 0;

	if (error || !aim.action)
		return error;
	WRITE_ONCE(phase, COUNTING);
	WRITE_ONCE(pmucheck_points_matter, true);
	return 0;
}

static long end(void)
{
	WRITE_ONCE(pmucheck_points_matter, false);
	WRITE_ONCE(phase, IDLE);
	parking_release_other();
	return 0;
}

static long give_points(struct pmucheck_point __user *list)
{
	const long count = min(atomic_read(&passed), PMUCHECK_MOST_POINTS);

	if (aim.action < PMUCHECK_DO_LIST)
		return -EINVAL;
	return copy_to_user(list, noted, count * sizeof(*noted)) ? -EFAULT : count;
}

static long give_name(struct pmucheck_name __user *question)
{
	char name[KSYM_SYMBOL_LEN] = "";
	u64 address;

	if (get_user(address, &question->address))
		return -EFAULT;
	sprint_symbol_no_offset(name, address - 1);
	name[min(strcspn(name, ". "), sizeof(question->function) - 1)] = '\0';
	return copy_to_user(question->function, name, sizeof(question->function)) ? -EFAULT : 0;
}

long pmucheck_race_ioctl(unsigned int command, void __user *argument)
{
	switch (command) {
	case PMUCHECK_IOC_AIM:
		return take_aim(argument);
	case PMUCHECK_IOC_BEGIN:
		return begin();
	case PMUCHECK_IOC_END:
		return end();
	case PMUCHECK_IOC_AWAIT:
		return parking_await_turn();
	case PMUCHECK_IOC_DONE:
		parking_other_is_done();
		return 0;
	case PMUCHECK_IOC_HIT:
		return copy_to_user(argument, &hit, sizeof(hit)) ? -EFAULT : 0;
	case PMUCHECK_IOC_POINTS:
		return give_points(argument);
	case PMUCHECK_IOC_NAME:
		return give_name(argument);
	default:
		return -ENOTTY;
	}
}
