# kernel/events/core.c
# A mutant of perf_event_remove_on_exec, in Linux 6.12.122.
4619s/[a-z].*;/;/
