# kernel/events/core.c
# A mutant of perf_swevent_init, in Linux 6.12.122.
10446s/return -E[A-Z0-9]*;/;/
