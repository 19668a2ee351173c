# kernel/events/ring_buffer.c
# Undoes c96fff391c09, "perf/ring_buffer: Allow the EPOLLRDNORM flag for poll".
s/ | EPOLLRDNORM//
