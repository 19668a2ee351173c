/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts from which each chip's system PMUs are put together, once, during boot. */
#ifndef PMUCHECK_X86_SYSTEM_H
#define PMUCHECK_X86_SYSTEM_H

#include <linux/atomic.h>
#include <linux/bits.h>
#include <linux/init.h>

#include "../x86_cpu/cpu.h"

#define PACKAGES 2
#define CPUS	 4

/* After the kernel has found the emulator's PCI bus, and before the drivers start. */
#define chip_initcall subsys_initcall_sync

/* registers.c. A place is a number that names one register. Offsets can be added to it. */

#define PLACE_SPACE_SHIFT 56
#define PLACE_OWNER_SHIFT 48
#define PLACE_ADDRESS	  GENMASK_ULL(47, 0)

enum space {
	SPACE_CPU_MSR,
	SPACE_PACKAGE_MSR,
	SPACE_CONFIGURATION,
	SPACE_MEMORY,
};

static inline u64 place_in(enum space space, u64 owner, u64 address)
{
	return (u64)space << PLACE_SPACE_SHIFT | owner << PLACE_OWNER_SHIFT | address;
}

static inline u64 cpu_msr(u32 cpu, u32 msr)
{
	return place_in(SPACE_CPU_MSR, cpu, msr);
}

static inline u64 package_msr(u32 package, u32 msr)
{
	return place_in(SPACE_PACKAGE_MSR, package, msr);
}

static inline u64 in_memory(u64 address)
{
	return place_in(SPACE_MEMORY, 0, address);
}

static inline enum space space_of(u64 place)
{
	return place >> PLACE_SPACE_SHIFT;
}

static inline bool is_msr(u64 place)
{
	return space_of(place) <= SPACE_PACKAGE_MSR;
}

struct reg {
	u64 value;
	/* The bits that a write changes. With none, the register is read-only. */
	u64 writable;
	/* Whether it takes 8 bytes instead of 4. Every MSR does. */
	bool is_wide;
	/* Optional. A write returns a phrase if it is forbidden. */
	u64 (*read)(struct reg *reg);
	const char *(*write)(struct reg *reg, u64 value);

	u64 place;
	struct hlist_node link;
};

/* Zeroed memory that is never freed. */
void *new_part(size_t size);
void put_register(struct reg *reg, u64 place);
struct reg *add_register(u64 place, u64 value, u64 writable);
bool has_register(u64 place);
u64 read_register(u64 place, u32 bytes);
void write_register(u64 place, u32 bytes, u64 value);

static inline struct reg *add_constant(u64 place, u64 value)
{
	return add_register(place, value, 0);
}

/* pci.c. Each package has one bus. */

static inline u8 bus_of(u32 package)
{
	return 0x7e + 0x80 * package;
}

/* Returns the place of its configuration space. */
u64 add_function(u32 package, u8 slot, u8 function, u16 device_id);
/* The same, with a 64-bit BAR. The kernel will look for extended capabilities in it. */
u64 add_host_bridge(u32 package, u8 slot, u16 device_id, u64 bar, u32 bar_size);
void scan_buses(void);

/* clock.c. All running counters of one clock advance together. */

struct clock {
	/* The PMUs whose events count exactly what this does. */
	const char *pmus[3];
	/* A long run takes so many steps of 2^long_shift, and the drivers poll after each. */
	u8 long_steps;
	u8 long_shift;
	/* The counters' width, if their driver does not poll them. */
	u8 silent_width;
	/* It advances by one for each run, however long. */
	bool is_slow;

	atomic64_t now;
	struct list_head link;
};

/* More than a lap, of which a driver that polls must lose nothing. */
#define POLLED(width)	.long_steps = 5, .long_shift = (width) - 2
#define UNPOLLED(width) .long_steps = 3, .long_shift = (width) - 2, .silent_width = (width)

void start_clock(struct clock *clock);

/* box.c */

/* What the bits of a family of boxes' controls mean. Any may be 0. */
struct box_style {
	u64 enable; /* without one, a counter runs unless its box is frozen */
	u64 fixed_enable;
	u32 freeze; /* without one, there is no box control */
	u32 reset_controls;
	u32 reset_counters;
	/* Counters stop at the top, and set the next bit. */
	bool saturates;
};

struct restriction {
	u8 event;
	u8 counters; /* a mask of those that can count it; 0 ends a list */
};

/* Offsets are from the box's base, and a stride of 0 leaves no gaps. */
struct box_layout {
	const struct box_style *style;
	struct clock *clock;
	u8 counters;
	u8 width;
	u16 box_control;
	u16 control;
	u16 counter;
	u8 control_stride;
	u8 counter_stride;
	/* The bits that a control has. 0 stands for the low 32. */
	u64 control_bits;
	/* There is none if fixed_counter is 0. */
	u16 fixed_control;
	u16 fixed_counter;
	u16 filter;
	u8 filters;
	const struct restriction *restrictions;
};

struct box;
struct gate;

struct box *add_box(const struct box_layout *layout, u64 base);
/* A global control, whose @enable bit all boxes behind it need. */
struct gate *add_gate(u64 place, u64 enable);
void put_behind(struct gate *gate, struct box *box);
/* @count read-only counters in a row, which always run. */
void add_free_counters(struct clock *clock, u64 first, u32 count, u32 width);
/* Reports counters that have been left on since the last call. */
void inspect_boxes(void);

/* power.c */

enum power_design {
	POWER_SKYLAKE_CLIENT,
	POWER_SKYLAKE_SERVER,
	POWER_ICE_LAKE_SERVER,
	POWER_SAPPHIRE_RAPIDS,
	POWER_ZEN,
};

void add_power_counters(enum power_design design);

/* amd.c */
bool amd_has_feature(unsigned int feature);
void amd_describe(u32 package, u32 leaf, struct cpuid_answer *answer);
/* The MSR that RDPMC reads for @index, or 0. */
u32 amd_counter_msr(u32 index);

#endif
