// SPDX-License-Identifier: GPL-2.0-only
/*
 * Address decoding, and the management registers that every component has.
 * Arm CoreSight Architecture Specification (IHI 0029).
 */
#include <linux/amba/bus.h>
#include <linux/cpumask.h>
#include <linux/init.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>

#define PMUCHECK_DECLARATIONS_ONLY
#include "fabric.h"
#include "mmio_shim.h"

/* The device trees agree with these. */
#define FABRIC_BASE	0x0b000000
#define COMPONENT_BYTES SZ_4K
#define FIRST_CTI_SLOT	0x09
#define STIMULUS_BASE	0x0b020000

#define CLAIMSET 0xfa0
#define CLAIMCLR 0xfa4
#define LAR	 0xfb0
#define LSR	 0xfb4
#define DEVARCH	 0xfbc
#define DEVTYPE	 0xfcc
#define PIDR0	 0xfe0
#define CIDR0	 0xff0

#define CLAIM_TAGS   0xf
#define LAR_KEY	     0xc5acce55
#define LSR_SLI	     BIT(0)
#define LSR_SLK	     BIT(1)
#define COMPONENT_ID 0xb105900d

/* A leaf under the drivers' locks, taken for every word of a sink: too hot for lockdep. */
static arch_spinlock_t fabric_lock = __ARCH_SPIN_LOCK_UNLOCKED;

static struct component *sources[NR_CPUS];

static bool is_whole;

bool fabric_is_whole(void)
{
	return is_whole;
}

static int __init choose_fabric(void)
{
	is_whole = pmucheck_variant("coresight");
	return 0;
}
/* Before any early initcall. */
console_initcall(choose_fabric);

void __init fabric_attach_source(unsigned int cpu, struct component *source)
{
	sources[cpu] = source;
}

bool fabric_send(unsigned int cpu, struct transfer *transfer)
{
	bool stored;

	arch_spin_lock(&fabric_lock);
	stored = funnel_model->receive(funnel_model, cpu, transfer);
	arch_spin_unlock(&fabric_lock);
	return stored;
}

bool claim_tags_read(struct component *component, u32 offset, u32 *value)
{
	*value = offset == CLAIMSET ? CLAIM_TAGS : component->claim;
	return offset == CLAIMSET || offset == CLAIMCLR;
}

bool claim_tags_write(struct component *component, u32 offset, u32 value)
{
	if (offset == CLAIMSET)
		component->claim |= value & CLAIM_TAGS;
	else if (offset == CLAIMCLR)
		component->claim &= ~value;
	return offset == CLAIMSET || offset == CLAIMCLR;
}

static u32 read_register(struct component *component, u32 offset)
{
	u32 value;

	if (offset >= CIDR0)
		return (u8)(COMPONENT_ID >> (offset - CIDR0) * 2);
	if (offset >= PIDR0)
		return (u8)(component->part >> (offset - PIDR0) * 2);
	if (offset == DEVTYPE)
		return component->devtype;
	if (offset == LSR)
		return LSR_SLI | (component->unlocked ? 0 : LSR_SLK);
	if (claim_tags_read(component, offset, &value))
		return value;
	return component->read(component, offset);
}

static void write_register(struct component *component, u32 offset, u32 value)
{
	if (offset == LAR)
		component->unlocked = value == LAR_KEY;
	else if (component->unlocked && !claim_tags_write(component, offset, value))
		component->write(component, offset, value);
}

static u64 slot_of(const volatile void __iomem *address)
{
	return ((u64)address - (PMUCHECK_MMIO_TAG | FABRIC_BASE)) / COMPONENT_BYTES;
}

struct component *fabric_component(unsigned int slot)
{
	struct component *const usual[] = { funnel_model, etf_model, replicator_model, etr_model,
					    etb_model };
	struct component *const further[] = { soc600_etr_model, catu_model, tpiu_model, stm_model };

	if (slot < ARRAY_SIZE(usual))
		return usual[slot];
	if (slot >= FIRST_ETM_SLOT)
		return slot < FABRIC_SLOTS ? sources[slot - FIRST_ETM_SLOT] : NULL;
	if (!is_whole || slot >= FIRST_CTI_SLOT + CTI_COUNT)
		return NULL;
	return slot < FIRST_CTI_SLOT ? further[slot - ARRAY_SIZE(usual)]
				     : cti_model(slot - FIRST_CTI_SLOT);
}

static struct component *find_component(u64 slot)
{
	struct component *component = slot < FABRIC_SLOTS ? fabric_component(slot) : NULL;

	if (!component)
		coresight_forbidden("an access to an address where no component is");
	else if (!clock_is_running(BUS_CLOCK, slot))
		coresight_forbidden("an access with the clock off");
	return component;
}

/* A trace unit's write can send trace, so it must not hold the lock. Its own CPU makes them all. */
static void access_register(const volatile void __iomem *address, u32 *value, bool write)
{
	const u32 offset = (u64)address % COMPONENT_BYTES;
	struct component *component = find_component(slot_of(address));
	const bool shared = slot_of(address) < FIRST_ETM_SLOT;

	if (!component)
		return;
	guard(irqsave)();
	if (shared)
		arch_spin_lock(&fabric_lock);
	if (write)
		write_register(component, offset, *value);
	else
		*value = read_register(component, offset);
	if (shared)
		arch_spin_unlock(&fabric_lock);
}

u32 pmucheck_readl(const volatile void __iomem *address)
{
	pmucheck_access();
	u32 value = 0;

	access_register(address, &value, false);
	return value;
}

void pmucheck_write_bytes(u32 value, volatile void __iomem *address, unsigned int size)
{
	const u64 stimulus = (u64)address - (PMUCHECK_MMIO_TAG | STIMULUS_BASE);

	pmucheck_register_written(PMUCHECK_SPACE_MEMORY, lower_32_bits((u64)address), value);
	if (is_whole && stimulus < STIMULUS_BYTES) {
		guard(irqsave)();
		arch_spin_lock(&fabric_lock);
		stm_stimulate(stimulus, value, size);
		arch_spin_unlock(&fabric_lock);
	} else if (size == sizeof(u32)) {
		access_register(address, &value, true);
	} else {
		coresight_forbidden("a write to part of a register");
	}
}

void pmucheck_writel(u32 value, volatile void __iomem *address)
{
	pmucheck_access();
	pmucheck_write_bytes(value, address, sizeof(u32));
}

u64 pmucheck_readq(const volatile void __iomem *address)
{
	return pmucheck_readl(address) | (u64)pmucheck_readl(address + sizeof(u32)) << 32;
}

void pmucheck_writeq(u64 value, volatile void __iomem *address)
{
	pmucheck_writel(lower_32_bits(value), address);
	pmucheck_writel(upper_32_bits(value), address + sizeof(u32));
}

/*
 * The AMBA bus cannot read a model, so the device trees give it each peripheral ID. Without the
 * other IDs too, the trace units' driver would try to take the CPUs' CTIs.
 */
static int identify(struct notifier_block *block, unsigned long action, void *data)
{
	struct amba_device *device = to_amba_device((struct device *)data);
	const u64 slot = (device->res.start - FABRIC_BASE) / COMPONENT_BYTES;
	struct component *component = slot < FABRIC_SLOTS ? fabric_component(slot) : NULL;

	if (action == BUS_NOTIFY_ADD_DEVICE && component) {
		device->cid = COMPONENT_ID;
		device->uci.devarch = read_register(component, DEVARCH);
		device->uci.devtype = component->devtype;
	}
	return NOTIFY_DONE;
}

static int __init watch_the_bus(void)
{
	static struct notifier_block block = { .notifier_call = identify };

	return is_whole ? bus_register_notifier(&amba_bustype, &block) : 0;
}
arch_initcall(watch_the_bus);
