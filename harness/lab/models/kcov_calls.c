// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes out the calls to KCOV that the compiler added, puts them back, or makes points of them and
 * of the calls to lock functions beside them. Even while KCOV records nothing they treble the time
 * of the perf core, since an emulator looks up every call and return.
 */
#include <linux/cacheflush.h>
#include <linux/kallsyms.h>
#include <linux/mm.h>
#include <linux/stop_machine.h>
#include <linux/vmalloc.h>
#include <asm/sections.h>

#include "model.h"

#ifdef CONFIG_KCOV

#ifdef CONFIG_X86
#define CALL_ALIGNMENT 1
static const u8 no_operation[] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 };

static const void *callee_of(const u8 *code)
{
	return *code == 0xe8 ? code + sizeof(no_operation) + *(const s32 *)(code + 1) : NULL;
}

static void encode_call(u8 *code, const u8 *site, const u8 *callee)
{
	code[0] = 0xe8;
	*(s32 *)(code + 1) = callee - site - sizeof(no_operation);
}
#else
#define CALL_ALIGNMENT 4
static const u8 no_operation[] = { 0x1f, 0x20, 0x03, 0xd5 };

static const void *callee_of(const u8 *code)
{
	const u32 word = le32_to_cpup((const __le32 *)code);

	return word >> 26 == 0x25 ? code + 4 * (long)sign_extend32(word, 25) : NULL;
}

static void encode_call(u8 *code, const u8 *site, const u8 *callee)
{
	*(__le32 *)code = cpu_to_le32(0x25 << 26 | ((callee - site) / 4 & GENMASK(25, 0)));
}
#endif

/* By their assembler names, since only later kernels declare them. */
#define HOOK(name)                                                                                 \
	({                                                                                         \
		extern const u8 hook_##name[] asm("__sanitizer_cov_trace_" #name);                 \
		hook_##name;                                                                       \
	})

static bool is_hook(const void *function)
{
#ifdef CONFIG_KCOV_ENABLE_COMPARISONS
	if (function == HOOK(cmp1) || function == HOOK(const_cmp1) || function == HOOK(cmp2) ||
	    function == HOOK(const_cmp2) || function == HOOK(cmp4) ||
	    function == HOOK(const_cmp4) || function == HOOK(cmp8) ||
	    function == HOOK(const_cmp8) || function == HOOK(switch))
		return true;
#endif
	return function == HOOK(pc);
}

#define MOST_CALLS 262144

/* Only the agent asks, so there is no lock. */
static struct call {
	u32 offset;
	u8 forms[PMUCHECK_CALLS_TO_POINTS + 1][8];
} *calls;
static unsigned int call_count;
static u8 *writable_text;
static unsigned long form = PMUCHECK_CALLS_TO_KCOV;

static bool share_a_function(const u8 *earlier, const u8 *later)
{
	unsigned long size, offset;

	return kallsyms_lookup_size_offset((unsigned long)later, &size, &offset) &&
	       later - offset <= earlier;
}

static void add_call(const u8 *site, bool is_needed, const void *with_point)
{
	struct call *call = &calls[call_count++];

	call->offset = site - (const u8 *)_stext;
	memcpy(call->forms[PMUCHECK_CALLS_TO_KCOV], site, sizeof(no_operation));
	memcpy(call->forms[PMUCHECK_CALLS_OUT], is_needed ? site : no_operation,
	       sizeof(no_operation));
	memcpy(call->forms[PMUCHECK_CALLS_TO_POINTS], no_operation, sizeof(no_operation));
	if (with_point)
		encode_call(call->forms[PMUCHECK_CALLS_TO_POINTS], site, with_point);
}

static void find_calls(void)
{
	const u8 *code = (const u8 *)_stext, *last_block = NULL;

	pmucheck_find_locks();
	for (; code + sizeof(no_operation) <= (const u8 *)_etext; code += CALL_ALIGNMENT) {
		const void *callee = callee_of(code);

		if (!callee || call_count == MOST_CALLS)
			continue;
		if (is_hook(callee)) {
			add_call(code, false, callee == HOOK(pc) ? pmucheck_block : NULL);
			last_block = code;
		} else if (code - last_block < SZ_4K && pmucheck_lock_with_point(callee) &&
			   share_a_function(last_block, code)) {
			add_call(code, true, pmucheck_lock_with_point(callee));
		}
	}
}

static u8 *map_text(void)
{
	const unsigned long first = PFN_DOWN(__pa_symbol(_stext));
	const unsigned long count = PFN_UP(__pa_symbol(_etext)) - first;
	struct page **pages = vmalloc(count * sizeof(*pages));
	unsigned long index;
	u8 *mapping;

	if (!pages)
		return NULL;
	for (index = 0; index < count; index++)
		pages[index] = pfn_to_page(first + index);
	mapping = vmap(pages, count, VM_MAP, PAGE_KERNEL);
	vfree(pages);
	return mapping ? mapping + offset_in_page(_stext) : NULL;
}

static int rewrite_calls(void *unused)
{
	const struct call *call;

	for (call = calls; call < calls + call_count; call++)
		memcpy(writable_text + call->offset, call->forms[form], sizeof(no_operation));
#ifdef CONFIG_ARM64
	caches_clean_inval_pou((unsigned long)_stext, (unsigned long)_etext);
#endif
	return 0;
}

long pmucheck_set_kcov_calls(unsigned long wanted)
{
	if (wanted > PMUCHECK_CALLS_TO_POINTS)
		return -EINVAL;
	if (wanted == form)
		return 0;
	if (!calls) {
		calls = vmalloc(MOST_CALLS * sizeof(*calls));
		if (calls) {
			find_calls();
			writable_text = map_text();
		}
	}
	if (!writable_text)
		return -ENOMEM;
	form = wanted;
	return stop_machine(rewrite_calls, NULL, NULL);
}

#else

long pmucheck_set_kcov_calls(unsigned long wanted)
{
	return 0;
}

#endif
