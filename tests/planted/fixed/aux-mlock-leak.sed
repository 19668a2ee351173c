# kernel/events/core.c
# Undoes 36b3db03b474, "perf/core: Fix the mlock accounting, again".
s/rb->aux_nr_pages - rb->aux_mmap_locked/rb->aux_mmap_locked ? 0 : rb->aux_nr_pages/
