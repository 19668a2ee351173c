# kernel/events/ring_buffer.c
# Undoes 54aee5f15b83, "perf/core: Bail out early if the request AUX area is out of bound".
s/if (get_order((unsigned long)nr_pages/if (0 \&\& get_order((unsigned long)nr_pages/
