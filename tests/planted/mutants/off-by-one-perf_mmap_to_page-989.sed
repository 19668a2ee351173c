# kernel/events/ring_buffer.c
# A mutant of perf_mmap_to_page, in Linux 6.12.122.
989s/ \([<>]\)= / \1 /
