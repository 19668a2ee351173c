# kernel/events/core.c
# Undoes "perf: Fix perf_event_read_local() time".
/^static u64 perf_event_time_now(/,/^}/s/now += READ_ONCE(ctx->timeoffset);/now = ctx->time;/
