# kernel/events/core.c
# Undoes "perf/core: Fix the same task check in perf_event_set_output".
s/output_event->hw.target != event->hw.target/output_event->ctx != event->ctx/
