# arch/x86/events/intel/pt.c
# Undoes 5b590160d2cf, "perf/x86/intel/pt: Fix buffer full but size is 0 case".
s/buf->wrapped = true;/buf->wrapped = false;/
