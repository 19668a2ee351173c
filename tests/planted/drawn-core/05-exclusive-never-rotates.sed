# kernel/events/core.c
# Undoes "perf: Fix event multiplexing for exclusive groups".
/^static int merge_sched_in(/,/^}/s/event->pmu_ctx->rotate_necessary = 1;/if (group_can_go_on(event, 1))\n\t\t\t\t&/
