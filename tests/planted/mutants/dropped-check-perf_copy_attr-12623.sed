# kernel/events/core.c
# A mutant of perf_copy_attr, in Linux 6.12.122.
12623s/return -E[A-Z0-9]*;/;/
