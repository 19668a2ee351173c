# kernel/events/core.c
# Undoes "perf/aux: Fix AUX buffer serialization".
s/\(aux_mmap_count, \|mutex_unlock(\)&rb->aux_mutex/\1\&event->mmap_mutex/
/aux_mutex = &rb->aux_mutex/,+1d
