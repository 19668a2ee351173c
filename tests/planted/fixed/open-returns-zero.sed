# kernel/events/core.c
# Undoes da9ec3d3dd0f, "perf: Correctly handle failed perf_get_aux_event()".
/!perf_get_aux_event(event, group_leader)) {/{n;d}
