# kernel/events/core.c
# Never returns from an unknown ioctl on a pinned event.
/^static long _perf_ioctl(/,/^}/s/return -ENOTTY;/while (event->attr.pinned) cpu_relax(); &/
