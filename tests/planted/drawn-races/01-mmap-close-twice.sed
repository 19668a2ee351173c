# kernel/events/core.c
# Undoes "perf/core: Fix race in the perf_mmap_close() function".
/^static void perf_mmap_close/,/^}/s/if (!detach_rest)/if (atomic_read(\&rb->mmap_count) \&\& (detach_rest || true))/
