# kernel/events/core.c
# Undoes b024d7b56c77, "perf/core: Prevent VMA split of buffer mappings".
/^static int perf_mmap_may_split(/,/^}/s/-EINVAL/0/
