# arch/x86/events/amd/core.c
# Undoes "perf/x86/amd: Fix crash due to race between amd_pmu_enable_all, perf NMI and throttling".
/^static void __amd_pmu_enable_all/,/^}/{/if (cpuc->events\[idx\])/d;}
