# kernel/events/core.c
# Undoes "perf/core: Fix data race between perf_event_set_output() and perf_mmap_close()".
s/mutex_lock_double(&event->mmap_mutex, .*/mutex_lock(\&event->mmap_mutex);/
/mutex_unlock(&output_event->mmap_mutex)/s/mutex_unlock.*/;/
/did we race against perf_mmap_close/,+4d
