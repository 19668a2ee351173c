# kernel/events/uprobes.c
# Undoes "uprobes: fix kernel info leak via [uprobes] vma".
/^static struct xol_area \*__create_xol_area(/,/^}/s/ | __GFP_ZERO//
