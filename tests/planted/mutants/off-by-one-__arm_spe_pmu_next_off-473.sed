# drivers/perf/arm_spe_pmu.c
# A mutant of __arm_spe_pmu_next_off, in Linux 6.12.122.
473s/ \([<>]\) / \1= /
