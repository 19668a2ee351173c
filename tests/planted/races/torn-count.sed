# arch/x86/events/core.c
# The counter is read and its last value stored with no care for an NMI in between.
/^u64 x86_perf_event_update/,/^}/s/while (!local64_try_cmpxchg/while ((local64_set(\&hwc->prev_count, new_raw_count), 0) \&\& local64_try_cmpxchg/
