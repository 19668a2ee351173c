# kernel/events/hw_breakpoint.c
# A mutant of cpumask_of_bp, in Linux 6.12.122.
360s/ \([<>]\)= / \1 /
