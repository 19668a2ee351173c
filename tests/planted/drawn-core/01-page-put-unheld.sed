# kernel/events/core.c
# Undoes "perf/core: Avoid put_page() when GUP fails".
/^static u64 perf_virt_to_phys(/,/^}/{
s/struct page \*p;/struct page *p = NULL;/
/put_page(p);/d
s/pagefault_enable();/&\n\t\t\tif (p)\n\t\t\t\tput_page(p);/
}
