# drivers/perf/arm_spe_pmu.c
# A mutant of arm_spe_pmu_event_init, in Linux 6.12.122.
710s/return -E[A-Z0-9]*;/;/
