// SPDX-License-Identifier: GPL-2.0-only
/* Stand-ins for the lock functions, each with a point on the side where the lock is not held. */
#include <linux/kallsyms.h>

#include "races.h"

/* None has more than two arguments, or one that is wider than a register. */
typedef long lock_function(void *lock, unsigned long argument);

#define TAKERS(each)                                                                               \
	each(mutex_lock) each(mutex_lock_nested) each(_raw_spin_lock) each(_raw_spin_lock_irq)     \
		each(_raw_spin_lock_irqsave) each(_raw_spin_lock_nested) each(down_read)           \
			each(down_read_interruptible) each(down_write)

#define RELEASERS(each)                                                                            \
	each(mutex_unlock) each(_raw_spin_unlock) each(_raw_spin_unlock_irq)                       \
		each(_raw_spin_unlock_irqrestore) each(up_read) each(up_write)

#define TAKER(name)                                                                                \
	static lock_function *real_##name;                                                         \
	static long point_before_##name(void *lock, unsigned long argument)                        \
	{                                                                                          \
		pmucheck_point(PMUCHECK_POINT_LOCK);                                               \
		return real_##name(lock, argument);                                                \
	}

#define RELEASER(name)                                                                             \
	static lock_function *real_##name;                                                         \
	static long point_after_##name(void *lock, unsigned long argument)                         \
	{                                                                                          \
		real_##name(lock, argument);                                                       \
		pmucheck_point(PMUCHECK_POINT_UNLOCK);                                             \
		return 0;                                                                          \
	}

TAKERS(TAKER)
RELEASERS(RELEASER)

#define TAKER_ENTRY(name)    { #name, &real_##name, point_before_##name },
#define RELEASER_ENTRY(name) { #name, &real_##name, point_after_##name },

static const struct {
	const char *name;
	lock_function **real;
	lock_function *stand_in;
} functions[] = { TAKERS(TAKER_ENTRY) RELEASERS(RELEASER_ENTRY) };

/* By name, since a configuration may lack some, or have them inline. */
void pmucheck_find_locks(void)
{
	for (u32 i = 0; i < ARRAY_SIZE(functions); i++)
		*functions[i].real = (lock_function *)kallsyms_lookup_name(functions[i].name);
}

const void *pmucheck_lock_with_point(const void *function)
{
	for (u32 i = 0; i < ARRAY_SIZE(functions); i++)
		if (*functions[i].real == function)
			return functions[i].stand_in;
	return NULL;
}
