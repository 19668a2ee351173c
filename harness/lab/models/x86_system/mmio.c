// SPDX-License-Identifier: GPL-2.0-only
/*
 * Registers in memory. A driver's mapping is a real one, of addresses where the emulator has
 * nothing, so it can fail, leak and be used after it has gone.
 */
#include <linux/export.h>
#include <linux/io.h>
#include <linux/mm.h>

#include "accessors.h"
#include "system.h"

/* Turns a kernel address into one that begins 0xdead, so an accessor that the shim misses faults.
 */
#define DISGUISE (0xffff000000000000UL ^ 0xdead000000000000UL)

void __iomem *pmucheck_system_map(resource_size_t address, unsigned long size)
{
	void __iomem *mapping = ioremap(address, size);

	return mapping ? (void __iomem *)((unsigned long)mapping ^ DISGUISE) : NULL;
}
EXPORT_SYMBOL(pmucheck_system_map);

void pmucheck_system_unmap(volatile void __iomem *mapping)
{
	if (mapping)
		iounmap((void __iomem *)((unsigned long)mapping ^ DISGUISE));
}
EXPORT_SYMBOL(pmucheck_system_unmap);

/* 0 if nothing is mapped there, which on a real machine is an oops. */
static u64 place_of(const volatile void __iomem *address)
{
	void *plain = (void *)((unsigned long)address ^ DISGUISE);
	unsigned int level;
	pte_t *entry = is_vmalloc_addr(plain) ? lookup_address((unsigned long)plain, &level) : NULL;

	if (entry && pte_present(*entry))
		return in_memory(slow_virt_to_phys(plain));
	pmucheck_forbidden(PMUCHECK_MODEL_SYSTEM, "used a register that is not mapped");
	WARN_ONCE(pmucheck_free_running(), "used a register that is not mapped\n");
	return 0;
}

u64 pmucheck_system_load(const volatile void __iomem *address, u32 bytes)
{
	pmucheck_access();
	const u64 place = place_of(address);

	return place ? read_register(place, bytes) : 0;
}
EXPORT_SYMBOL(pmucheck_system_load);

void pmucheck_system_store(volatile void __iomem *address, u32 bytes, u64 value)
{
	pmucheck_access();
	const u64 place = place_of(address);

	if (place)
		write_register(place, bytes, value);
}
EXPORT_SYMBOL(pmucheck_system_store);

void pmucheck_system_copy(void *to, const volatile void __iomem *from, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		((u8 *)to)[i] = pmucheck_system_load(from + i, 1);
}
EXPORT_SYMBOL(pmucheck_system_copy);
