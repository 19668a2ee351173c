// SPDX-License-Identifier: GPL-2.0-only
/*
 * The CPU around the models: feature registers, system register dispatch, private interrupts and
 * stores to memory. Arm Architecture Reference Manual for A-profile (DDI 0487).
 */
#include <linux/interrupt.h>
#include <linux/irq.h>
#include <linux/of.h>
#include <linux/of_irq.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#define PMUCHECK_DECLARATIONS_ONLY
#include "cpu.h"
#include "sysreg_shim.h"

#define LINK_REGISTER 30

/* The emulator takes a pending interrupt within a few instructions, unless it is masked. */
#define DELIVERY_POLLS 1000

static bool armv9 __ro_after_init;
static u64 workload_page;
static LIST_HEAD(devices);

bool cpu_model_is_v9(void)
{
	return armv9;
}

void __init cpu_model_attach(struct sysreg_device *device)
{
	list_add_tail(&device->link, &devices);
}

static u64 debug_features(void)
{
	u64 features =
		read_sysreg(id_aa64dfr0_el1) & ~(DFR0_TRACEVER | DFR0_PMUVER | DFR0_PMSVER |
						 DFR0_TRACEFILT | DFR0_TRACEBUFFER | DFR0_BRBE);
	struct sysreg_device *device;

	list_for_each_entry(device, &devices, link)
		features |= device->debug_features();
	return features;
}

static struct sysreg_device *owner_of(u32 encoding)
{
	struct sysreg_device *device;

	list_for_each_entry(device, &devices, link) {
		if (device->has_register(encoding))
			return device;
	}
	if (SYSREG_IS_BRBE(encoding) || encoding == SYSREG_INVALIDATE_BRANCHES)
		pmucheck_forbidden(PMUCHECK_MODEL_CORE, "used BRBE on a CPU that has none");
	else
		pmucheck_forbidden(PMUCHECK_MODEL_CORESIGHT,
				   "a trace system register was used on a CPU that has none");
	return NULL;
}

u64 pmucheck_read_sysreg(u32 encoding)
{
	pmucheck_access();
	const struct sysreg_device *device;

	guard(irqsave)();
	if (encoding == SYS_ID_AA64DFR0_EL1)
		return debug_features();
	device = owner_of(encoding);
	return device ? device->read(encoding) : 0;
}

void pmucheck_write_sysreg(u32 encoding, u64 value)
{
	pmucheck_access();
	const struct sysreg_device *device;

	guard(irqsave)();
	pmucheck_register_written(PMUCHECK_SPACE_SYSREG, encoding, value);
	device = owner_of(encoding);
	if (device)
		device->write(encoding, value);
}

void __init ppi_connect(struct ppi *ppi, const char *compatible)
{
	struct device_node *node;

	for_each_compatible_node(node, NULL, compatible)
	{
		unsigned int irq = irq_of_parse_and_map(node, 0);

		if (irq && ppi->count < ARRAY_SIZE(ppi->irqs))
			ppi->irqs[ppi->count++] = irq;
	}
}

/*
 * These two call the irqchip directly, as the generic wrappers take a lock that must not nest in
 * the scheduler's. A partition refuses CPUs that are not its own.
 */
static void ppi_set_pending(struct ppi *ppi, bool pending)
{
	for (unsigned int i = 0; i < ppi->count; i++) {
		struct irq_data *data = irq_get_irq_data(ppi->irqs[i]);

		if (!data->chip->irq_set_irqchip_state(data, IRQCHIP_STATE_PENDING, pending))
			return;
	}
}

static bool ppi_pending(struct ppi *ppi)
{
	bool pending = false;

	for (unsigned int i = 0; i < ppi->count; i++) {
		struct irq_data *data = irq_get_irq_data(ppi->irqs[i]);

		if (!data->chip->irq_get_irqchip_state(data, IRQCHIP_STATE_PENDING, &pending))
			break;
	}
	return pending;
}

void ppi_set_level(struct ppi *ppi, bool level)
{
	bool *asserted = &ppi->asserted[smp_processor_id()];

	if (level || *asserted)
		ppi_set_pending(ppi, level);
	*asserted = level;
}

bool ppi_deliver(struct ppi *ppi)
{
	bool *asserted = &ppi->asserted[smp_processor_id()];
	unsigned int polls = DELIVERY_POLLS;

	if (!*asserted)
		return true;
	ppi_set_pending(ppi, true);
	local_irq_enable();
	while (READ_ONCE(*asserted) && ppi_pending(ppi) && --polls)
		isb();
	/* The GIC may have given its answer just before the CPU took the interrupt. */
	isb();
	local_irq_disable();
	return !*asserted || !polls;
}

bool aux_store(struct aux_writer *writer, u64 address, const void *bytes, u32 size)
{
	if (!is_ttbr1_addr(address) || copy_to_kernel_nofault((void *)address, bytes, size)) {
		pmucheck_forbidden(writer->model, "the enabled buffer is not mapped");
		return false;
	}
	if (address != writer->start + writer->size) {
		aux_report(writer);
		writer->start = address;
	}
	writer->size += size;
	return true;
}

void aux_report(struct aux_writer *writer)
{
	if (writer->size)
		pmucheck_wrote(writer->model, (const void *)writer->start, writer->size);
	writer->start += writer->size;
	writer->size = 0;
}

u32 noise_size(void)
{
	if (one_in(48))
		return 1 + pmucheck_random(3 * PAGE_SIZE);
	return 1 + pmucheck_random(one_in(6) ? 1024 : 96);
}

u64 noise_address(struct pt_regs *regs, unsigned int level)
{
	u64 address;

	if (level == EL_KERNEL)
		return regs && !user_mode(regs) ? regs->pc : _RET_IP_;
	if (!current->mm || current->flags & PF_KTHREAD)
		return 0;
	/* The program counter may be in the workload. The link register is not: it calls nothing.
	 */
	address = ALIGN_DOWN(task_pt_regs(current)->regs[LINK_REGISTER], AARCH64_INSN_SIZE);
	if (address >= TASK_SIZE_64 || ALIGN_DOWN(address, SZ_4K) == READ_ONCE(workload_page))
		return 0;
	return address;
}

static void remember_workload(const struct pmucheck_run *run)
{
	WRITE_ONCE(workload_page, ALIGN_DOWN(run->entry, SZ_4K));
}

static int __init start_cpu_model(void)
{
	static struct pmucheck_model model = { .run = remember_workload };

	armv9 = pmucheck_variant("ete");
	pmucheck_register(&model);
	return 0;
}
early_initcall(start_cpu_model);
