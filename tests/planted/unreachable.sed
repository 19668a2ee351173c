# kernel/events/core.c
# Changes a line that needs a BPF program, which the lab cannot load.
/^static long _perf_ioctl(/,/^}/s/err = __perf_event_set_bpf_prog(event, prog, 0);/err = __perf_event_set_bpf_prog(event, prog, 1);/
