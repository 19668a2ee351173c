# kernel/events/core.c
# Undoes "perf: Fix event leak upon exit".
/^static void perf_pending_task(struct callback_head \*head)$/,/^}/s/put_event(event);/if (current->flags \& PF_EXITING)\n\t\tatomic_long_dec(\&event->refcount);\n\telse\n\t\t&/
