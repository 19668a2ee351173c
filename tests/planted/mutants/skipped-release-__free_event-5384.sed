# kernel/events/core.c
# A mutant of __free_event, in Linux 6.12.122.
5384s/[a-z].*;/;/
