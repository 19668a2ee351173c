# kernel/events/core.c
# Undoes "perf/core: Fix missing wakeup when waiting for context reference".
s/^\t\t\tvar = &ctx->refcount;/\t\t\tvar = NULL;/
