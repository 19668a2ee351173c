# kernel/events/core.c
# Undoes "perf/core: fix userpage->time_enabled of inactive events".
/^static int merge_sched_in(/,/^}/s/group_update_userpage(event);/if (0)\n\t\t\t\t&/
