# kernel/events/core.c
# Undoes "perf: Fix the nr_addr_filters fix".
/^static umode_t pmu_dev_is_visible(/,/^}/s/n == 2 && //
