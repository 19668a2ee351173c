# kernel/events/core.c
# Undoes 961c39121759, "perf: Always wake the parent event".
/^static void ring_buffer_wakeup(.*)$/,/^}/s/if (event->parent)/if (0)/
