# drivers/hwtracing/coresight/coresight-trbe.c
# Undoes 8a55c161f7f9, "coresight: trbe: Return NULL pointer for allocation failures".
/trbe_alloc_node(event));/,/^}/s/return NULL;/return ERR_PTR(-ENOMEM);/
