# kernel/events/core.c
# Undoes "perf: Fix check before add_event_to_groups() in perf_group_detach()".
/^static void perf_promote_sibling_to_leader(/,/^}/s/sibling->attach_state & PERF_ATTACH_CONTEXT/!RB_EMPTY_NODE(\&group->group_node)/
/^static void perf_promote_sibling_to_leader(/,/^}/s/^{/&\n\tstruct perf_event *group = sibling->group_leader;\n/
