/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Fault injection passes over allocations that must not fail. This adds the allocation profiler's
 * own, whose failure the kernel warns about and which would shift the count from run to run.
 */
#include <linux/gfp.h>
#include <linux/slab.h>

#if defined(CONFIG_SLAB_OBJ_EXT) && defined(__GFP_NO_OBJ_EXT)
#undef __GFP_NOFAIL
#define __GFP_NOFAIL ((__force gfp_t)___GFP_NOFAIL | __GFP_NO_OBJ_EXT)
#endif
