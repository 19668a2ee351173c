# kernel/events/core.c
# Undoes "perf: Ignore sigtrap for tracepoints destined for other tasks".
/^static void __perf_tp_event_target_task(/,/^}/s/if (event->attr.sigtrap)/if (0)/
