# kernel/events/core.c
# Undoes 32671e3799ca, "perf: Disallow mis-matched inherited group reads".
s/parent = leader->parent;/parent = NULL;/
