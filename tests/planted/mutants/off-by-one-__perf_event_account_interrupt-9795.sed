# kernel/events/core.c
# A mutant of __perf_event_account_interrupt, in Linux 6.12.122.
9795s/ \([<>]\) / \1= /
