# kernel/events/core.c
# Undoes "perf/core: Fix small negative period being ignored".
/^static void perf_adjust_period(/,/^}/s/delta -= 7;/delta += 7;/
