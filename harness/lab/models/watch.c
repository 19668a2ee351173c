// SPDX-License-Identifier: GPL-2.0-only
/* Tells, after each program, which arcs of chosen functions were taken, and what chosen counters
 * hold. */
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <asm/sections.h>

#include "model.h"

/* Only the agent asks, so there is no lock. */
static struct watched {
	const unsigned long *counter;
	unsigned long last;
} *watched;
static unsigned int watched_count;

static bool lies_in_bss(const struct pmucheck_counters *range)
{
	return range->address >= (u64)__bss_start && range->address < (u64)__bss_stop &&
	       range->count <= ((u64)__bss_stop - range->address) / sizeof(long);
}

long pmucheck_watch(const struct pmucheck_counters __user *ranges)
{
	struct pmucheck_counters range;
	const unsigned long *counter;

	if (!watched)
		watched = vmalloc(PMUCHECK_MOST_WATCHED * sizeof(*watched));
	if (!watched)
		return -ENOMEM;
	watched_count = 0;
	while (!copy_from_user(&range, ranges++, sizeof(range))) {
		if (!range.count)
			return 0;
		if (!lies_in_bss(&range) || range.count > PMUCHECK_MOST_WATCHED - watched_count)
			return -EINVAL;
		for (counter = (const unsigned long *)range.address; range.count--; counter++)
			watched[watched_count++] = (struct watched){ counter };
	}
	return -EFAULT;
}

long pmucheck_take_watched(u32 __user *numbers)
{
	long count = 0;
	u32 number;

	for (number = 0; number < watched_count; number++) {
		/* KASAN's red zones lie between the counters. */
		const unsigned long now = READ_ONCE_NOCHECK(*watched[number].counter);

		if (now == watched[number].last)
			continue;
		watched[number].last = now;
		if (count < PMUCHECK_MOST_ARCS && put_user(number, &numbers[count++]))
			return -EFAULT;
	}
	return count;
}

long pmucheck_peek(u64 __user *words)
{
	u64 address;

	while (!get_user(address, words)) {
		if (!address)
			return 0;
		if (address < (u64)_etext || address > (u64)_end - sizeof(u32))
			return -EINVAL;
		if (copy_from_kernel_nofault(&address, (const void *)address, sizeof(u32)) ||
		    put_user((u32)address, words++))
			break;
	}
	return -EFAULT;
}
