# kernel/events/callchain.c
# Undoes 5af44ca53d01, "perf: Fix sample_max_stack maximum check".
s/if (event_max_stack > /if (count > 1 \&\& event_max_stack > /
