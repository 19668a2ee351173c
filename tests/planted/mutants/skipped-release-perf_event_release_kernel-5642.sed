# kernel/events/core.c
# A mutant of perf_event_release_kernel, in Linux 6.12.122.
5642s/[a-z].*;/;/
