# kernel/events/core.c
# Panics when an event that has a ring is refreshed.
/atomic_add(refresh, &event->event_limit);/i if (event->rb) panic("planted in refresh");
