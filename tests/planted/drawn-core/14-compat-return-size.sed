# arch/x86/kernel/uprobes.c
# Undoes "x86/uprobes: Fix detection of 32-bit user mode".
s/return user_64bit_mode(regs) ? 8 : 4;/return in_ia32_syscall() ? 4 : 8;/
