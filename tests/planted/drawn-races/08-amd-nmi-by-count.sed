# arch/x86/events/amd/core.c
# Undoes "perf/amd: Change/fix NMI latency mitigation to use a timestamp": late NMIs are counted instead.
s/perf_nmi_tstamp, jiffies + perf_nmi_window/perf_nmi_tstamp, 2/
s/if (time_after(jiffies, this_cpu_read(perf_nmi_tstamp)))/if (!this_cpu_read(perf_nmi_tstamp) || this_cpu_dec_return(perf_nmi_tstamp) > 2)/
