// SPDX-License-Identifier: GPL-2.0-only
/* How a described device's counters are controlled, count and overflow. */
#include <linux/init.h>
#include <linux/minmax.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "system.h"

#define LONGEST_RUN   BIT_ULL(60)
#define MOST_STEPS    4096
#define MOST_LATENESS 1000
#define NOISE_BITS    16

/* The banks behind one pattern of PMU names, which must all advance by the same amount. */
struct family {
	const char *pmus;
	unsigned int silent_width;
	struct list_head banks;
	struct list_head link;
};

static LIST_HEAD(families);
/* Keeps a second run from passing an overflow whose interrupt the first is waiting for. */
static DEFINE_SPINLOCK(run_lock);

#define for_each_counter(n, mask)                                                                  \
	for (u64 n, rest_ = (mask); rest_ && (n = __ffs64(rest_), true); rest_ &= rest_ - 1)

static u64 all_counters(const struct bank *bank)
{
	return GENMASK_ULL(bank->count - 1, 0);
}

/* The counters whose field is not zero, or @otherwise if there is no such field. */
static u64 field_read(const struct bank *bank, enum field_name name, u64 otherwise)
{
	const struct field *field = &bank->fields[name];
	u64 mask = 0;

	if (!field->bits)
		return otherwise;
	for (unsigned int n = 0; n < (field->step ? bank->count : 1); n++) {
		const u32 position = field->first + n * field->step;

		if (bank->device->memory[position / 32] >> position % 32 &
		    GENMASK(field->bits - 1, 0))
			mask |= BIT_ULL(n);
	}
	return mask && !field->step ? all_counters(bank) : mask;
}

static void field_write(struct bank *bank, enum field_name name, u64 counters, bool value)
{
	const struct field *field = &bank->fields[name];

	if (!field->bits)
		return;
	for_each_counter(n, counters) {
		const u32 position = field->first + n * field->step;
		u32 *word = &bank->device->memory[position / 32];

		*word &= ~(GENMASK(field->bits - 1, 0) << position % 32);
		*word |= (u32)value << position % 32;
	}
}

static u64 highest(const struct bank *bank)
{
	return GENMASK_ULL(bank->width - 1, 0);
}

static u64 counter_read(const struct bank *bank, unsigned int n)
{
	u64 value = *word_at(bank->device, bank->low[n]);

	if (bank->width > 32)
		value |= (u64)*word_at(bank->device, bank->high[n]) << 32;
	return value & highest(bank);
}

static void counter_write(struct bank *bank, unsigned int n, u64 value)
{
	const u64 mask = highest(bank);
	u32 *word = word_at(bank->device, bank->low[n]);

	bank->kept[n] = value & mask;
	*word = (*word & ~mask) | (value & mask);
	if (bank->width > 32) {
		word = word_at(bank->device, bank->high[n]);
		*word = (*word & ~(mask >> 32)) | (value & mask) >> 32;
	}
}

static void summarise_overflows(struct bank *bank)
{
	const struct field *summary = &bank->fields[OVERFLOW_ANY];
	const struct bank *other;
	bool is_any = false;

	if (!summary->bits)
		return;
	list_for_each_entry(other, &bank->device->banks, in_device)
		if (other->fields[OVERFLOW_ANY].first == summary->first)
			is_any |= field_read(other, OVERFLOW, 0) != 0;
	field_write(bank, OVERFLOW_ANY, 1, is_any);
}

static void follow_controls(struct bank *bank)
{
	const struct quirk *quirk = bank->device->quirk;
	const u64 all = all_counters(bank);
	u64 running = bank->is_started ? bank->enabled : 0;
	u64 causes = bank->line ? field_read(bank, OVERFLOW, 0) : 0;

	if (running)
		running &= field_read(bank, ENABLE_ALL, all) & ~field_read(bank, FREEZE_ALL, 0);
	if (running)
		running &= field_read(bank, RESET_UNLESS, all) & ~field_read(bank, FREEZE, 0);
	if (running && quirk)
		running &= quirk->connected(bank);
	WRITE_ONCE(bank->running, running);

	summarise_overflows(bank);
	if (causes)
		causes &= field_read(bank, INTERRUPT_ENABLE, all) &
			  field_read(bank, INTERRUPT_ENABLE_ALL, all) &
			  ~field_read(bank, INTERRUPT_MASK, 0);
	if (bank->is_interrupting != !!causes) {
		bank->is_interrupting = causes;
		line_change(bank->line, causes);
	}
}

static void ignore_writes(struct bank *bank)
{
	const u64 writable = field_read(bank, WRITABLE, 0);

	for_each_counter(n, all_counters(bank))
		counter_write(bank, n,
			      writable & BIT_ULL(n) ? counter_read(bank, n) : bank->kept[n]);
}

static void obey_commands(struct bank *bank, u32 offset)
{
	const u64 all = all_counters(bank);
	const u64 enabled = field_read(bank, ENABLE, all);
	u64 zeroed = field_read(bank, RESET, 0) | field_read(bank, RESET_ALL, 0) |
		     (all & ~field_read(bank, RESET_UNLESS, all));

	if (bank->fields[WRITABLE].bits)
		ignore_writes(bank);
	if (bank->resets_on_enable)
		zeroed |= enabled & ~bank->enabled;
	bank->enabled = enabled;
	for_each_counter(n, zeroed)
		counter_write(bank, n, 0);
	field_write(bank, OVERFLOW, field_read(bank, OVERFLOW_RESET, 0), false);

	if (field_read(bank, START_ALL, 0))
		bank->is_started = true;
	if (field_read(bank, STOP_ALL, 0))
		bank->is_started = false;

	if (bank->preload.exists && offset == bank->preload.value) {
		const u32 n =
			*word_at(bank->device, bank->preload.select) - bank->preload.first_code;

		if (n < bank->count)
			counter_write(bank, n, *word_at(bank->device, offset));
	}
}

void counters_see_write(struct described *device, u32 offset)
{
	static const enum field_name self_clearing[] = { RESET, RESET_ALL, START_ALL, STOP_ALL };
	struct bank *bank;

	/* Banks may share a command bit, so all see it before it clears. */
	list_for_each_entry(bank, &device->banks, in_device)
		obey_commands(bank, offset);
	list_for_each_entry(bank, &device->banks, in_device) {
		for (unsigned int i = 0; i < ARRAY_SIZE(self_clearing); i++)
			field_write(bank, self_clearing[i], field_read(bank, self_clearing[i], 0),
				    false);
		follow_controls(bank);
	}
}

void counters_drop_overflows(const struct line *line)
{
	struct family *family;
	unsigned long flags;
	struct bank *bank;

	raw_spin_lock_irqsave(&system_lock, flags);
	list_for_each_entry(family, &families, link)
		list_for_each_entry(bank, &family->banks, in_family)
			if (bank->line == line) {
				field_write(bank, OVERFLOW, all_counters(bank), false);
				follow_controls(bank);
			}
	raw_spin_unlock_irqrestore(&system_lock, flags);
}

/* True if a counter overflowed. */
static bool bank_add(struct bank *bank, u64 amount)
{
	u64 overflowed = 0;

	for_each_counter(n, bank->running) {
		const u64 added =
			bank->prescale ? bank->device->quirk->feed(bank, n, amount) : amount;
		const u64 value = counter_read(bank, n);

		if (added > highest(bank) - value)
			overflowed |= BIT_ULL(n);
		counter_write(bank, n, value + added);
	}
	if (!overflowed)
		return false;
	field_write(bank, OVERFLOW, overflowed, true);
	if (overflowed & field_read(bank, FREEZE_ON_OVERFLOW, 0))
		field_write(bank, bank->fields[FREEZE_ALL].bits ? FREEZE_ALL : FREEZE,
			    all_counters(bank), true);
	return true;
}

static void family_add(struct family *family, u64 amount)
{
	bool has_overflowed = false;
	struct bank *bank;

	list_for_each_entry(bank, &family->banks, in_family)
		has_overflowed |= bank_add(bank, amount);
	if (has_overflowed)
		list_for_each_entry(bank, &family->banks, in_family)
			follow_controls(bank);
}

/* How much of @amount passes before an interrupt is taken. */
static u64 next_step(const struct family *family, u64 amount, u32 lateness)
{
	const struct bank *bank;

	list_for_each_entry(bank, &family->banks, in_family) {
		if (!bank->line)
			continue;
		for_each_counter(n, bank->running) {
			const u64 left = highest(bank) - counter_read(bank, n);
			const u32 past = bank->fields[FREEZE_ON_OVERFLOW].bits ? 0 : lateness;

			if (left < amount >> bank->prescale)
				amount = min(amount, ((left + 1) << bank->prescale) + past);
		}
	}
	return amount;
}

static bool is_running(const struct family *family)
{
	const struct bank *bank;

	list_for_each_entry(bank, &family->banks, in_family)
		if (READ_ONCE(bank->running))
			return true;
	return false;
}

/* False if an interrupt could not be taken in time, so that even a correct driver may lose count.
 */
static bool family_advance(struct family *family, u64 amount, bool is_late)
{
	bool is_exact = true;

	for (unsigned int steps = 0; amount && is_running(family); steps++) {
		unsigned long flags;
		struct bank *bank;
		u64 step = amount;

		is_exact &= steps < MOST_STEPS;
		raw_spin_lock_irqsave(&system_lock, flags);
		if (is_exact)
			step = next_step(family, amount,
					 is_late ? pmucheck_random(MOST_LATENESS) : 0);
		family_add(family, step);
		raw_spin_unlock_irqrestore(&system_lock, flags);
		amount -= step;
		list_for_each_entry(bank, &family->banks, in_family)
			if (bank->line)
				is_exact &= line_settle(bank->line);
	}
	return is_exact;
}

/* As much as the narrowest running counter can take: three laps, or most of one if it is silent. */
static u64 long_amount(const struct family *family, u32 loops)
{
	u64 amount = LONGEST_RUN;
	const struct bank *bank;

	list_for_each_entry(bank, &family->banks, in_family) {
		const unsigned int bits = bank->width + bank->prescale - (bank->line ? 0 : 2);

		if (bank->never_wraps)
			return loops;
		if (READ_ONCE(bank->running) && bits < 59)
			amount = min(amount, (3ULL << bits) + loops % 256);
	}
	return amount;
}

static void run(const struct pmucheck_run *run)
{
	struct family *family;

	if (!run->loops)
		return;
	spin_lock(&run_lock);
	list_for_each_entry(family, &families, link) {
		const u64 amount = run->effects & PMUCHECK_EFFECT_LONG
					   ? long_amount(family, run->loops)
					   : run->loops;

		if (family_advance(family, amount, run->effects & PMUCHECK_EFFECT_LATE) &&
		    family->pmus)
			pmucheck_advanced(family->pmus, amount, family->silent_width);
	}
	spin_unlock(&run_lock);
}

static void tick(struct pt_regs *regs)
{
	struct family *family;
	unsigned long flags;

	list_for_each_entry(family, &families, link) {
		if (!is_running(family))
			continue;
		raw_spin_lock_irqsave(&system_lock, flags);
		family_add(family, pmucheck_random(BIT(pmucheck_random(NOISE_BITS + 1))));
		raw_spin_unlock_irqrestore(&system_lock, flags);
	}
}

static struct family *__init family_of(const char *pmus)
{
	static struct pmucheck_model model = { .run = run, .tick = tick };
	struct family *family;

	if (list_empty(&families))
		pmucheck_register(&model);
	list_for_each_entry(family, &families, link)
		if (pmus && family->pmus && !strcmp(family->pmus, pmus))
			return family;
	family = kzalloc(sizeof(*family), GFP_KERNEL | __GFP_NOFAIL);
	family->pmus = pmus;
	INIT_LIST_HEAD(&family->banks);
	list_add_tail(&family->link, &families);
	return family;
}

/* Bits above the width read as zero, but for one that serves as the overflow flag. */
static void __init narrow(struct bank *bank, unsigned int n)
{
	const struct field *flag = &bank->fields[OVERFLOW];
	const u32 position = flag->first + n * flag->step;
	const u32 offset = bank->width > 32 ? bank->high[n] : bank->low[n];
	u32 writable = GENMASK((bank->width - 1) % 32, 0);

	if (flag->bits && position / 32 == offset / 4)
		writable |= BIT(position % 32);
	word_preset(bank->device, offset, 0, writable);
}

static u64 __init junk(void)
{
	if (pmucheck_random(2))
		return ~(u64)pmucheck_random(BIT(12));
	return (u64)pmucheck_random(U32_MAX) << 32 | pmucheck_random(U32_MAX);
}

void __init counters_power_on(struct described *device, const char *pmus)
{
	struct family *family = family_of(pmus);
	struct bank *bank;

	list_for_each_entry(bank, &device->banks, in_device) {
		for (unsigned int n = 0; n < bank->count; n++) {
			narrow(bank, n);
			counter_write(bank, n, bank->starts_at_zero ? 0 : junk());
		}
		bank->is_started = !bank->fields[START_ALL].bits;
		bank->enabled = field_read(bank, ENABLE, all_counters(bank));
		follow_controls(bank);
		if (!bank->line)
			family->silent_width =
				min_not_zero(family->silent_width, bank->width + bank->prescale);
		list_add_tail(&bank->in_family, &family->banks);
	}
}
