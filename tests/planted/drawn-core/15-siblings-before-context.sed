# kernel/events/core.c
# Undoes "perf: Fix perf_event_validate_size() lockdep splat".
/^static bool perf_event_validate_size(/,/^}/s/if (event == group_leader)/if (0)/
