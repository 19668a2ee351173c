# arch/x86/events/intel/bts.c
# Undoes ff61541cc6c1, "perf/x86/intel/bts: Fix the use of page_private()".
/pg += buf_nr_pages(page);/i if (WARN_ON_ONCE(!PagePrivate(page) && nr_pages > 1)) return NULL;
