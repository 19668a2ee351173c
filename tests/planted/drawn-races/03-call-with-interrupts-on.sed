# kernel/events/core.c
# Undoes "perf: Really fix event_function_call() locking": interrupts stay on.
/^static void event_function_call/,/^}/{/local_irq_\(dis\|en\)able/d;}
