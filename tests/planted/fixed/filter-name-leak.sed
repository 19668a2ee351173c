# kernel/events/core.c
# Undoes 7bdb157cdebb, "perf/core: Fix a memory leak in perf_event_parse_addr_filter()".
s/^\(\s*\)!filter->size)$/\1!filter->size \&\& !(filename = NULL))/
