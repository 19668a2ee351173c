/* SPDX-License-Identifier: GPL-2.0-only */
/* A device that is made from its description in the device tree. docs/devices.md has the terms. */
#ifndef PMUCHECK_SYSTEM_H
#define PMUCHECK_SYSTEM_H

#include <linux/bits.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>
#include <linux/xarray.h>

#include "../model.h"

#define MOST_DEVICES	128
#define MOST_WINDOWS	6
#define MOST_INTERRUPTS 8
#define MOST_COUNTERS	64
#define MOST_BYTES	SZ_16M

/* Nothing of QEMU's is here, so an access that the shim misses takes an external abort. */
#define PLATFORM_BASE	  0x2000000000ULL
#define PCI_BASE	  0x3000000000ULL
#define PCI_APERTURE_SIZE SZ_1G
#define PCI_CONFIG_SIZE	  SZ_4K

struct device_node;
struct irq_domain;
struct line;

/* A device's windows lie end to end in its memory. */
struct window {
	u32 start;
	u32 size;
	u32 bar;
};

struct described {
	struct device_node *node;
	unsigned int number;
	bool has_mistake;

	struct window windows[MOST_WINDOWS];
	unsigned int window_count;
	u32 *memory;
	u32 size;
	/* A struct word for each that is not plain memory. */
	struct xarray words;

	struct line *lines[MOST_INTERRUPTS];
	unsigned int line_count;

	struct list_head banks;
	const struct quirk *quirk;
	void *quirk_data;
};

/* A few bits for each counter of a bank. Positions count bits from the start of the memory. */
struct field {
	u32 first;
	u32 step; /* 0 if the counters share it */
	u32 bits; /* 0 if the device has no such field */
};

enum field_name {
	ENABLE,
	FREEZE,
	RESET,
	RESET_UNLESS,
	OVERFLOW,
	OVERFLOW_RESET,
	FREEZE_ON_OVERFLOW,
	WRITABLE,
	INTERRUPT_ENABLE,
	INTERRUPT_MASK,
	/* All counters share these. */
	ENABLE_ALL,
	FREEZE_ALL,
	RESET_ALL,
	START_ALL,
	STOP_ALL,
	INTERRUPT_ENABLE_ALL,
	OVERFLOW_ANY,
	FIELD_COUNT
};

/* Counters that are alike. In a mask, bit 0 is the bank's first. */
struct bank {
	struct described *device;
	unsigned int count;
	unsigned int width;
	u32 low[MOST_COUNTERS];
	u64 kept[MOST_COUNTERS]; /* what each holds, whatever was written where that is ignored */
	u32 high[MOST_COUNTERS];
	struct field fields[FIELD_COUNT];
	struct line *line; /* NULL if they wrap silently */
	bool resets_on_enable;
	bool starts_at_zero;
	bool never_wraps;
	struct {
		bool exists;
		u32 select;
		u32 first_code;
		u32 value;
	} preload;
	/* Each counts the wraps of other counters, which are so wide. See quirk.feed. */
	unsigned int prescale;

	bool is_started;
	bool is_interrupting;
	u64 enabled; /* by their own bits */
	u64 running;

	struct list_head in_device;
	struct list_head in_family;
};

/* What a description cannot say. */
struct quirk {
	const char *name;
	/* The description has been read. This may take properties that start with the name. */
	void (*finish)(struct described *device, const struct device_node *description);
	/* The counters that nothing else stops. */
	u64 (*connected)(const struct bank *bank);
	/* Passes @amount through the prescalers of one counter, and returns what reaches it. */
	u64 (*feed)(const struct bank *bank, unsigned int counter, u64 amount);
};

extern const struct quirk cmn_quirk, ccn_quirk;

/* description.c */

/* Finds a property of @node or of what it is like, and returns its number of cells. */
int description_cells(const struct device_node *node, const char *name, const __be32 **cells);
__printf(4, 5) void description_mistake(struct described *device, const struct device_node *node,
					const char *property, const char *format, ...);

/* registers.c */

/* Guards the state of every device. */
extern raw_spinlock_t system_lock;

enum write_effect {
	WRITE_STORES,
	WRITE_SETS,
	WRITE_CLEARS
};

/* The word at @offset shows the one at @target, and a write has @effect on its @writable bits. */
void word_define(struct described *device, u32 offset, u32 target, enum write_effect effect,
		 u32 writable);
void word_preset(struct described *device, u32 offset, u32 value, u32 writable);

/* An access by a driver. */
u64 registers_read(struct described *device, u32 offset, unsigned int size);
void registers_write(struct described *device, u32 offset, unsigned int size, u64 value);
void system_forbidden(const struct described *device, const char *what);

static inline u32 *word_at(const struct described *device, u32 offset)
{
	return &device->memory[offset / 4];
}

/* counters.c */

/* @pmus is NULL unless their events count exactly. */
void counters_power_on(struct described *device, const char *pmus);
/* With the lock held. */
void counters_see_write(struct described *device, u32 offset);
void counters_drop_overflows(const struct line *line);

/* interrupts.c */

/* Those who give the same @shared_name get the same line. NULL if none is left. */
struct line *line_get(const struct described *device, const char *shared_name);
/* The line is asserted while any source asserts it. */
void line_change(struct line *line, bool asserts);
/* Waits for the handler. False if there is one, and it cannot run now. */
bool line_settle(struct line *line);
/* Fills in the two cells that name @line in interrupts-extended. */
void line_specify(const struct line *line, __be32 *cells);
struct irq_domain *lines_msi_domain(void);
int lines_init(void);

/* platform.c and pci.c. Decoding gives NULL, or the device and the offset in its memory. */

void platform_plug(struct described *device, const char *driver, const char *acpi_id);
struct described *platform_decode(u64 address, u32 *offset);

struct pci_identity {
	u32 vendor;
	u32 device;
	u32 class;
};

void pci_plug(struct described *device, const struct pci_identity *identity);
struct described *pci_decode(u64 address, u32 *offset);
struct line *pci_line(unsigned int devfn);

/* What decoding gives for an address that is past the end of a window. */
#define OUTSIDE U32_MAX

#endif
