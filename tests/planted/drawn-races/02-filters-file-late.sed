# kernel/events/core.c
# Undoes "perf/core: Fix narrow startup race when creating the perf nr_addr_filters sysfs file".
s/n == 2 && !pmu->nr_addr_filters/n == 2/
/^static int pmu_dev_alloc/,/^}/s/^\tif (pmu->attr_update) {/\tif (pmu->nr_addr_filters)\n\t\tret = device_create_file(pmu->dev, \&dev_attr_nr_addr_filters);\n&/
