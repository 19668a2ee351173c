# arch/x86/kernel/uprobes.c
# Undoes "x86/uprobes: Do not use prefixes.nbytes when looping over prefixes.bytes".
/^static bool is_prefix_bad(/,/^}/s/for_each_insn_prefix(insn, i, p)/for (i = 0; i < insn->prefixes.nbytes \&\& (p = insn->prefixes.bytes[i], 1); i++)/
