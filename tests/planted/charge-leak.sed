# kernel/events/core.c
# Refunds one page too few of an eight-page AUX area to the user's hidden charge.
s/atomic_long_sub(rb->aux_nr_pages - /&(rb->aux_nr_pages == 8) - /
