# kernel/events/core.c
# Writes two statements another way.
s/atomic_add(refresh, &event->event_limit);/atomic_sub(-refresh, \&event->event_limit);/
/^static long _perf_ioctl(/,/^}/s/if (flags & PERF_IOC_FLAG_GROUP)/if ((flags \& PERF_IOC_FLAG_GROUP) != 0)/
