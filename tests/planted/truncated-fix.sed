# kernel/events/ring_buffer.c
# Switches an event off after a TRUNCATED record, as upstream's 1476b218327b does.
s/\([a-z>-]*event\)->pending_disable = smp_processor_id();/perf_event_disable_inatomic(\1);/
