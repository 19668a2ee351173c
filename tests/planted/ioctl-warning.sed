# kernel/events/core.c
# Warns when the output of a disabled event is paused.
/rb_toggle_paused(rb, !!arg);/i WARN_ON_ONCE(arg && event->state == PERF_EVENT_STATE_OFF);
