# kernel/events/core.c
# A mutant of perf_virt_to_phys, in Linux 6.12.122.
7785s/ \([<>]\)= / \1 /
