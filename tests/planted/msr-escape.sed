# arch/x86/events/intel/pt.c
# Reads a register through an accessor that no shim knows.
/^static void pt_event_stop(.*)$/,/^}/s/pt_config_stop(event);/& __rdmsr(MSR_IA32_RTIT_STATUS);/
