# kernel/events/internal.h
# Undoes "perf: Fix get_recursion_context()".
s/unsigned char rctx = interrupt_context_level();/unsigned char rctx = interrupt_context_level() ?: !!in_softirq();/
