# kernel/events/core.c
# Changes a function that only KVM calls, which the lab leaves out.
/^u64 perf_event_pause(/,/^}/s/local64_set(&event->count, 0);/local64_set(\&event->count, 1);/
