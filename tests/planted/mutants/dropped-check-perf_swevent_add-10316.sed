# kernel/events/core.c
# A mutant of perf_swevent_add, in Linux 6.12.122.
10316s/return -E[A-Z0-9]*;/;/
