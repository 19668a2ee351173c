// SPDX-License-Identifier: GPL-2.0-only
/* A described device's registers: memory, but for the words that its description defines. */
#include <linux/export.h>
#include <linux/io.h>
#include <linux/of.h>
#include <linux/slab.h>

#include "mmio.h"
#include "system.h"

#define PAR_FAULT BIT_ULL(0)
#define PAR_PAGE  GENMASK_ULL(47, 12)

struct word {
	u32 target;
	u32 writable;
	enum write_effect effect;
};

DEFINE_RAW_SPINLOCK(system_lock);

void word_define(struct described *device, u32 offset, u32 target, enum write_effect effect,
		 u32 writable)
{
	struct word *word = kmalloc(sizeof(*word), GFP_KERNEL | __GFP_NOFAIL);

	*word = (struct word){ .target = target, .writable = writable, .effect = effect };
	kfree(xa_store(&device->words, offset / 4, word, GFP_KERNEL | __GFP_NOFAIL));
}

void word_preset(struct described *device, u32 offset, u32 value, u32 writable)
{
	*word_at(device, offset) = value;
	word_define(device, offset, offset, WRITE_STORES, writable);
}

static struct word word_find(struct described *device, u32 offset)
{
	const struct word *word = xa_load(&device->words, offset / 4);

	return word ? *word : (struct word){ .target = offset, .writable = U32_MAX };
}

static u32 word_read(struct described *device, u32 offset)
{
	return *word_at(device, word_find(device, offset).target);
}

static void word_write(struct described *device, u32 offset, u32 value, u32 lanes)
{
	const struct word word = word_find(device, offset);
	const u32 writable = word.writable & lanes;
	u32 *content = word_at(device, word.target);

	switch (word.effect) {
	case WRITE_STORES:
		*content = (*content & ~writable) | (value & writable);
		break;
	case WRITE_SETS:
		*content |= value & writable;
		break;
	case WRITE_CLEARS:
		*content &= ~(value & writable);
		break;
	}
}

void system_forbidden(const struct described *device, const char *what)
{
	char phrase[128];

	snprintf(phrase, sizeof(phrase), "%s: %s", device->node->name, what);
	pmucheck_forbidden(PMUCHECK_MODEL_SYSTEM, phrase);
}

static bool is_register(const struct described *device, u32 offset, unsigned int size)
{
	if (offset == OUTSIDE)
		system_forbidden(device, "an access is outside the device's registers");
	else if (offset % size)
		system_forbidden(device, "an access is not aligned");
	else
		return true;
	return false;
}

u64 registers_read(struct described *device, u32 offset, unsigned int size)
{
	unsigned long flags;
	u64 value;

	if (!is_register(device, offset, size))
		return 0;
	raw_spin_lock_irqsave(&system_lock, flags);
	value = word_read(device, offset) >> offset % 4 * 8;
	if (size == 8)
		value |= (u64)word_read(device, offset + 4) << 32;
	raw_spin_unlock_irqrestore(&system_lock, flags);
	return value & GENMASK_ULL(size * 8 - 1, 0);
}

void registers_write(struct described *device, u32 offset, unsigned int size, u64 value)
{
	const unsigned int shift = offset % 4 * 8;
	unsigned long flags;

	if (!is_register(device, offset, size))
		return;
	pmucheck_register_written(PMUCHECK_SPACE_MEMORY, device->number * MOST_BYTES + offset,
				  value);
	raw_spin_lock_irqsave(&system_lock, flags);
	word_write(device, offset, value << shift, GENMASK_ULL(size * 8 - 1, 0) << shift);
	if (size == 8)
		word_write(device, offset + 4, value >> 32, U32_MAX);
	counters_see_write(device, offset);
	raw_spin_unlock_irqrestore(&system_lock, flags);
}

/* An address that is not mapped is nobody's, so that it faults as it would on hardware. */
static struct described *decode(const volatile void __iomem *address, u32 *offset)
{
	unsigned long flags;
	u64 result, physical;

	local_irq_save(flags);
	asm volatile("at s1e1r, %1; isb; mrs %0, par_el1" : "=r"(result) : "r"(address));
	local_irq_restore(flags);
	if (result & PAR_FAULT)
		return NULL;
	physical = (result & PAR_PAGE) | (unsigned long)address % SZ_4K;
	return platform_decode(physical, offset) ?: pci_decode(physical, offset);
}

u64 pmucheck_mmio_read(const volatile void __iomem *address, unsigned int size)
{
	pmucheck_access();
	u32 offset;
	struct described *device = decode(address, &offset);

	if (device)
		return registers_read(device, offset, size);
	switch (size) {
	case 1:
		return __raw_readb(address);
	case 2:
		return __raw_readw(address);
	case 4:
		return __raw_readl(address);
	default:
		return __raw_readq(address);
	}
}
EXPORT_SYMBOL(pmucheck_mmio_read);

void pmucheck_mmio_write(volatile void __iomem *address, unsigned int size, u64 value)
{
	pmucheck_access();
	u32 offset;
	struct described *device = decode(address, &offset);

	if (device)
		registers_write(device, offset, size, value);
	else if (size == 1)
		__raw_writeb(value, address);
	else if (size == 2)
		__raw_writew(value, address);
	else if (size == 4)
		__raw_writel(value, address);
	else
		__raw_writeq(value, address);
}
EXPORT_SYMBOL(pmucheck_mmio_write);
