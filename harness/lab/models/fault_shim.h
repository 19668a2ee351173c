/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Forced into the slab allocator, this hides the allocation profiler's own tables from fail-nth.
 * The kernel warns if one cannot be allocated, and they would shift the count from run to run.
 */
#include <linux/sched.h>
#include <linux/slab.h>

#if defined(CONFIG_MEM_ALLOC_PROFILING) && defined(kcalloc_node)
#undef kcalloc_node
#define kcalloc_node(count, size, flags, node)                                                     \
	({                                                                                         \
		unsigned int pmucheck_nth = xchg(&current->fail_nth, 0);                           \
		void *pmucheck_table =                                                             \
			kmalloc_array_node(count, size, (flags) | __GFP_ZERO, node);               \
		current->fail_nth = pmucheck_nth;                                                  \
		pmucheck_table;                                                                    \
	})
#endif
