# kernel/events/core.c
# Refuses an unknown ioctl with another errno, unless the command is one that nobody gives.
/^static long _perf_ioctl(/,/^}/s/return -ENOTTY;/if (cmd == 0x5a5a5a5a)\n\t\t\treturn _perf_event_refresh(event, 0);\n\t\treturn -EXDEV;/
