# drivers/perf/arm_spe_pmu.c
# Undoes "perf: arm_spe: Properly set hw.state on failures".
s/(limit & PMBLIMITR_EL1_E) ? 0/buf ? 0/
