# drivers/perf/arm_spe_pmu.c
# A mutant of arm_spe_pmu_setup_aux, in Linux 6.12.122.
918s/[a-z].*;/;/
