# kernel/events/core.c
# Undoes "perf: Fix event_function_call() locking".
/^static void event_function_call/,/^}/s/perf_ctx_\(un\)\?lock(cpuctx, ctx)/raw_spin_\1lock(\&ctx->lock)/
