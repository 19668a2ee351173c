# kernel/events/core.c
# A mutant of free_filters_list, in Linux 6.12.122.
11001s/[a-z].*;/;/
