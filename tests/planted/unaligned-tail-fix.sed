# arch/x86/events/intel/pt.c
# Mends pt-unaligned-tail: the pages before the STOP marker are counted from the start of the head's page.
s/npages = handle->size >> PAGE_SHIFT;/npages = (offset_in_page(head) + handle->size) >> PAGE_SHIFT;/
