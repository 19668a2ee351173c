# kernel/events/core.c
# A mutant of __perf_event_stop, in Linux 6.12.122.
3192s/return -E[A-Z0-9]*;/;/
