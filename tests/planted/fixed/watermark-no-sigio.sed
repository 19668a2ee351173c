# kernel/events/ring_buffer.c
# Undoes fd20bb51ed39, "perf/ring_buffer: Trigger IO signals for watermark_wakeup".
s/handle->event->pending_kill = POLL_IN;/;/
