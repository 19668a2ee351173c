// SPDX-License-Identifier: GPL-2.0-only
/* Reads each description in the device tree, and reports its mistakes or makes its device. */
#include <linux/init.h>
#include <linux/of.h>
#include <linux/printk.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/vmalloc.h>

#include "system.h"

#define MOST_LIKENESSES 8
#define MOST_DEPTH	4
#define CLASS_COUNTERS	0x110100

/* A node that is being read. Those inside it inherit its counters' properties. */
struct scope {
	struct described *device;
	const struct device_node *node;
	const struct scope *outer;
	unsigned int depth;
	u32 base;
};

/* A property that was found, and the node that has it. */
struct value {
	const struct device_node *node;
	const char *name;
	const __be32 *cells;
	int count; /* -1 if there is no such property */
	int bytes;
};

static const char *const device_properties[] __initconst = {
	"variant",    "pmus",	"driver",    "acpi-id",		 "windows",  "quirk",
	"interrupts", "pci-id", "pci-class", "shared-interrupt", "pci-bars",
};

static const char *const other_properties[] __initconst = {
	"name",		  "phandle",	     "like",	    "base",
	"constants",	  "initial",	     "set-clear",   "write-one-to-clear",
	"counters",	  "counter-offsets", "high-halves", "first-number",
	"width",	  "interrupt",	     "preload",	    "reset-on-enable",
	"starts-at-zero", "never-wraps",
};

static const char *const field_properties[FIELD_COUNT] __initconst = {
	[ENABLE] = "enable",
	[FREEZE] = "freeze",
	[RESET] = "reset",
	[RESET_UNLESS] = "reset-unless",
	[OVERFLOW] = "overflow",
	[OVERFLOW_RESET] = "overflow-reset",
	[FREEZE_ON_OVERFLOW] = "freeze-on-overflow",
	[WRITABLE] = "writable",
	[INTERRUPT_ENABLE] = "interrupt-enable",
	[INTERRUPT_MASK] = "interrupt-mask",
	[ENABLE_ALL] = "enable-all",
	[FREEZE_ALL] = "freeze-all",
	[RESET_ALL] = "reset-all",
	[START_ALL] = "start-all",
	[STOP_ALL] = "stop-all",
	[INTERRUPT_ENABLE_ALL] = "interrupt-enable-all",
	[OVERFLOW_ANY] = "overflow-any",
};

static const struct quirk *const quirks[] __initconst = { &cmn_quirk, &ccn_quirk };

void __init description_mistake(struct described *device, const struct device_node *node,
				const char *property, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	pr_err("pmucheck: description: %pOF: %s: %pV\n", node, property,
	       &(struct va_format){ format, &arguments });
	va_end(arguments);
	device->has_mistake = true;
}

#define mistake(scope, value, ...)                                                                 \
	description_mistake((scope)->device, (value).node, (value).name, __VA_ARGS__)

/* What @node is like, unless that leads round in a circle. Nodes stay, so none is put back. */
static const struct device_node *__init original_of(const struct device_node *node)
{
	const struct device_node *each = node;

	for (int hops = 0; each && hops < MOST_LIKENESSES; hops++)
		each = of_parse_phandle(each, "like", 0);
	return each ? NULL : of_parse_phandle(node, "like", 0);
}

#define for_each_likeness(each, start)                                                             \
	for (const struct device_node *each = (start); each; each = original_of(each))

static struct value __init find_here(const struct device_node *node, const char *name)
{
	const struct property *property = of_find_property(node, name, NULL);

	if (!property)
		return (struct value){ .node = node, .name = name, .count = -1 };
	return (struct value){ node, name, property->value, property->length / 4,
			       property->length };
}

static struct value __init find(const struct device_node *node, const char *name)
{
	for_each_likeness(each, node)
		if (find_here(each, name).count >= 0)
			return find_here(each, name);
	return find_here(node, name);
}

static struct value __init inherit(const struct scope *scope, const char *name)
{
	for (const struct scope *each = scope; each; each = each->outer)
		if (find(each->node, name).count >= 0)
			return find(each->node, name);
	return find_here(scope->node, name);
}

int __init description_cells(const struct device_node *node, const char *name, const __be32 **cells)
{
	const struct value value = find(node, name);

	*cells = value.cells;
	return value.count;
}

static u32 __init cell(struct value value, int index)
{
	return be32_to_cpu(value.cells[index]);
}

/* False if the property is absent, empty or wrong. An empty one cancels what would be inherited. */
static bool __init has_cells(const struct scope *scope, struct value value, int least, int most)
{
	if (value.bytes <= 0)
		return false;
	if (value.bytes % 4 == 0 && value.count >= least && value.count <= most)
		return true;
	if (least == most)
		mistake(scope, value, "it takes %d number%s", least, least == 1 ? "" : "s");
	else
		mistake(scope, value, "it takes %d to %d numbers", least, most);
	return false;
}

static u32 __init number(const struct scope *scope, struct value value, u32 least, u32 most,
			 u32 otherwise)
{
	if (!has_cells(scope, value, 1, 1))
		return otherwise;
	if (cell(value, 0) >= least && cell(value, 0) <= most)
		return cell(value, 0);
	mistake(scope, value, "it must be from %u to %u", least, most);
	return otherwise;
}

static const char *__init text(const struct scope *scope, const char *name)
{
	const struct value value = find(scope->node, name);
	const char *string = (const char *)value.cells;

	if (value.bytes <= 0)
		return NULL;
	if (strnlen(string, value.bytes) == value.bytes - 1)
		return string;
	mistake(scope, value, "it takes one string");
	return NULL;
}

/* Where the word at @offset is in the device's memory. */
static u32 __init place(const struct scope *scope, struct value value, u64 offset)
{
	offset += scope->base;
	if (offset % 4)
		mistake(scope, value, "%#llx is not a multiple of 4", offset);
	else if (offset >= scope->device->size)
		mistake(scope, value, "%#llx is outside the windows, which end at %#x", offset,
			scope->device->size);
	else
		return offset;
	return 0;
}

static void __init check_names(const struct scope *scope, const struct device_node *node)
{
	const struct quirk *quirk = scope->device->quirk;
	const struct property *property;

	for (property = node->properties; property; property = property->next) {
		const char *name = property->name;

		if (match_string(other_properties, ARRAY_SIZE(other_properties), name) >= 0 ||
		    match_string(field_properties, ARRAY_SIZE(field_properties), name) >= 0)
			continue;
		if (match_string(device_properties, ARRAY_SIZE(device_properties), name) < 0 &&
		    !(quirk && str_has_prefix(name, quirk->name)))
			description_mistake(scope->device, node, name, "there is no such property");
		else if (scope->outer)
			description_mistake(scope->device, node, name,
					    "it belongs in the pmucheck node itself");
	}
	if (find_here(node, "like").count >= 0 && !original_of(node))
		description_mistake(scope->device, node, "like",
				    "it takes a <&label>, and must not lead in a circle");
}

static void __init define_constant(const struct scope *scope, struct value value, u32 at,
				   u32 content)
{
	word_preset(scope->device, at, content, 0);
}

static void __init define_initial(const struct scope *scope, struct value value, u32 at,
				  u32 content)
{
	word_preset(scope->device, at, content, U32_MAX);
}

static void __init define_set_clear(const struct scope *scope, struct value value, u32 at,
				    u32 clear)
{
	word_define(scope->device, at, at, WRITE_SETS, U32_MAX);
	word_define(scope->device, place(scope, value, clear), at, WRITE_CLEARS, U32_MAX);
}

static void __init define_clear(const struct scope *scope, struct value value, u32 at, u32 status)
{
	const u32 target = place(scope, value, status);

	word_define(scope->device, target, target, WRITE_STORES, 0);
	word_define(scope->device, at, target, WRITE_CLEARS, U32_MAX);
}

static void __init read_pairs(const struct scope *scope, struct value value,
			      void (*define)(const struct scope *, struct value, u32, u32))
{
	if (value.bytes % 8) {
		mistake(scope, value, "it takes pairs of numbers");
		return;
	}
	for (int i = 0; i < value.count; i += 2)
		define(scope, value, place(scope, value, cell(value, i)), cell(value, i + 1));
}

/* A node's words add to those of what it is like, and replace them where they meet. */
static void __init read_words(const struct scope *scope, const struct device_node *node)
{
	if (original_of(node))
		read_words(scope, original_of(node));
	check_names(scope, node);
	read_pairs(scope, find_here(node, "constants"), define_constant);
	read_pairs(scope, find_here(node, "initial"), define_initial);
	read_pairs(scope, find_here(node, "set-clear"), define_set_clear);
	read_pairs(scope, find_here(node, "write-one-to-clear"), define_clear);
}

static void __init read_field(const struct scope *scope, struct bank *bank, enum field_name name,
			      u32 first_number)
{
	const struct value value = inherit(scope, field_properties[name]);
	const bool is_shared = name >= ENABLE_ALL;
	u64 first, step;
	u32 bits;

	if (!has_cells(scope, value, 2, is_shared ? 2 : 4))
		return;
	if (cell(value, 1) > 63) {
		mistake(scope, value, "the second number is a bit's, from 0 to 63, and not a mask");
		return;
	}
	step = value.count > 2 ? 8ULL * cell(value, 2) : !is_shared;
	first = 8ULL * cell(value, 0) + cell(value, 1) + first_number * step;
	bits = value.count > 3 ? cell(value, 3) : 1;
	for (unsigned int n = 0; n < bank->count; n++) {
		if (!bits || (first + n * step) % 32 + bits > 32) {
			mistake(scope, value, "a field must lie within one 32-bit word");
			return;
		}
	}
	place(scope, value, (first + (bank->count - 1) * step) / 32 * 4);
	bank->fields[name] = (struct field){ first + 8 * scope->base, step, bits };
}

static void __init read_offsets(const struct scope *scope, struct bank *bank)
{
	const struct value spaced = find(scope->node, "counters");
	const struct value listed = find(scope->node, "counter-offsets");
	const struct value high = find(scope->node, "high-halves");
	const bool is_listed = has_cells(scope, listed, 1, MOST_COUNTERS);
	const struct value value = is_listed ? listed : spaced;
	const bool is_split = has_cells(scope, high, 1, 1);

	if (!is_listed && !has_cells(scope, spaced, 3, 3))
		return;
	if (!is_listed && (!cell(spaced, 2) || cell(spaced, 2) > MOST_COUNTERS)) {
		mistake(scope, spaced, "the third number counts them, from 1 to %d", MOST_COUNTERS);
		return;
	}
	bank->count = is_listed ? listed.count : cell(spaced, 2);
	if (!is_listed && bank->count > 1 &&
	    cell(spaced, 1) < (bank->width > 32 && !is_split ? 8 : 4))
		mistake(scope, spaced, "with that stride the counters overlap");
	for (unsigned int n = 0; n < bank->count && !scope->device->has_mistake; n++) {
		const u64 low =
			is_listed ? cell(listed, n) : cell(spaced, 0) + (u64)n * cell(spaced, 1);

		bank->low[n] = place(scope, value, low);
		if (bank->width > 32)
			bank->high[n] =
				is_split ? place(scope, high, low - cell(value, 0) + cell(high, 0))
					 : place(scope, value, low + 4);
	}
}

static void __init read_bank(const struct scope *scope)
{
	struct described *device = scope->device;
	struct bank *bank = kzalloc(sizeof(*bank), GFP_KERNEL | __GFP_NOFAIL);
	const u32 first_number = number(scope, find(scope->node, "first-number"), 0, 255, 0);
	const struct value width = inherit(scope, "width");
	const struct value preload = inherit(scope, "preload");
	const struct value interrupt = inherit(scope, "interrupt");

	bank->device = device;
	bank->width = number(scope, width, 16, 64, 32);
	read_offsets(scope, bank);
	if (!bank->count) {
		kfree(bank);
		return;
	}
	if (width.bytes <= 0)
		mistake(scope, width, "counters need it");
	for (enum field_name name = 0; name < FIELD_COUNT; name++)
		read_field(scope, bank, name, first_number);
	if (bank->fields[OVERFLOW].bits && device->line_count && interrupt.count)
		bank->line = device->lines[number(scope, interrupt, 0, device->line_count - 1, 0)];
	bank->resets_on_enable = inherit(scope, "reset-on-enable").count >= 0;
	bank->starts_at_zero = inherit(scope, "starts-at-zero").count >= 0;
	bank->never_wraps = inherit(scope, "never-wraps").count >= 0;
	if (has_cells(scope, preload, 3, 3)) {
		bank->preload.exists = true;
		bank->preload.select = place(scope, preload, cell(preload, 0));
		bank->preload.first_code = cell(preload, 1) + first_number;
		bank->preload.value = place(scope, preload, cell(preload, 2));
	}
	list_add_tail(&bank->in_device, &device->banks);
}

/* A node's child replaces one of the same name in what the node is like. */
static bool __init is_replaced(const struct device_node *node, const struct device_node *child)
{
	for_each_likeness(each, node) {
		if (each == child->parent)
			break;
		if (of_get_child_by_name(each, child->name))
			return true;
	}
	return false;
}

static void __init read_node(const struct scope *scope)
{
	read_words(scope, scope->node);
	read_bank(scope);
	for_each_likeness(each, scope->node) {
		for (const struct device_node *child = each->child; child; child = child->sibling) {
			struct scope inner = { scope->device, child, scope, scope->depth + 1 };

			if (scope->device->has_mistake || is_replaced(scope->node, child))
				continue;
			inner.base =
				scope->base + number(scope, find(child, "base"), 0, MOST_BYTES, 0);
			if (inner.depth > MOST_DEPTH)
				description_mistake(scope->device, child, child->name,
						    "nodes are nested too deeply");
			else
				read_node(&inner);
		}
	}
}

static void __init read_windows(const struct scope *scope, bool is_pci)
{
	struct described *device = scope->device;
	const struct value sizes = find(scope->node, "windows");
	const struct value bars = find(scope->node, "pci-bars");

	if (has_cells(scope, sizes, 1, MOST_WINDOWS))
		device->window_count = sizes.count;
	else if (!is_pci && sizes.bytes <= 0)
		mistake(scope, sizes, "a platform device needs it");
	for (unsigned int i = 0; i < device->window_count; i++) {
		const u32 size = cell(sizes, i);
		const u32 bar =
			has_cells(scope, bars, sizes.count, sizes.count) ? cell(bars, i) : i;

		if (bar >= MOST_WINDOWS)
			mistake(scope, bars, "there is no BAR %u", bar);
		if (!size || size % 8 || size > MOST_BYTES - device->size) {
			mistake(scope, sizes,
				"sizes are multiples of 8, and at most 16 MiB in all");
			return;
		}
		device->windows[i] = (struct window){ device->size, size, bar };
		device->size += size;
	}
	if (is_pci)
		device->size += PCI_CONFIG_SIZE;
}

static void __init read_interrupts(const struct scope *scope, bool is_pci)
{
	struct described *device = scope->device;
	const struct value count = find(scope->node, "interrupts");
	const char *shared_name = text(scope, "shared-interrupt");

	if (is_pci && shared_name)
		mistake(scope, find(scope->node, "shared-interrupt"), "an MSI cannot be shared");
	device->line_count = number(scope, count, 0, is_pci ? 1 : MOST_INTERRUPTS, 0);
	for (unsigned int i = 0; i < device->line_count; i++) {
		device->lines[i] = line_get(device, shared_name);
		if (!device->lines[i])
			mistake(scope, count, "the board has none left");
	}
}

static void __init read_quirk(const struct scope *scope)
{
	const char *name = text(scope, "quirk");

	for (unsigned int i = 0; name && i < ARRAY_SIZE(quirks); i++)
		if (!strcmp(quirks[i]->name, name))
			scope->device->quirk = quirks[i];
	if (name && !scope->device->quirk)
		mistake(scope, find(scope->node, "quirk"), "there is none of that name");
}

static void __init read_device(struct described *device, const struct device_node *description)
{
	struct scope scope = { .device = device, .node = description };
	const struct value id = find(description, "pci-id");
	const bool is_pci = has_cells(&scope, id, 2, 2);
	const u32 class =
		number(&scope, find(description, "pci-class"), 0, 0xffffff, CLASS_COUNTERS);
	const char *driver = text(&scope, "driver");
	const char *acpi_id = text(&scope, "acpi-id");
	const char *pmus = text(&scope, "pmus");

	if (!is_pci && !driver && find_here(device->node, "compatible").count < 0)
		description_mistake(
			device, device->node, "compatible",
			"a device needs this, or a driver or a pci-id in its description");
	scope.base = number(&scope, find(description, "base"), 0, MOST_BYTES, 0);
	read_quirk(&scope);
	read_windows(&scope, is_pci);
	read_interrupts(&scope, is_pci);
	if (device->has_mistake) {
		/* A misspelt name may be the cause. */
		check_names(&scope, description);
		return;
	}
	device->memory = __vmalloc(device->size, GFP_KERNEL | __GFP_ZERO | __GFP_NOFAIL);
	read_node(&scope);
	if (!device->has_mistake && device->quirk && device->quirk->finish)
		device->quirk->finish(device, description);
	if (device->has_mistake)
		return;
	counters_power_on(device, pmus);
	if (is_pci)
		pci_plug(device, &(struct pci_identity){ cell(id, 0), cell(id, 1), class });
	else
		platform_plug(device, driver, acpi_id);
}

static bool __init is_wanted(const struct device_node *node, const struct device_node *description)
{
	const char *variant;

	return of_device_is_available(node) &&
	       (of_property_read_string(description, "variant", &variant) ||
		pmucheck_variant(variant));
}

static int __init read_descriptions(void)
{
	const bool is_ready = pmucheck_has_system() && !lines_init();
	unsigned int count = 0;

	for (struct device_node *node = of_root->child; node; node = node->sibling) {
		const struct device_node *description = of_get_child_by_name(node, "pmucheck");
		struct described *device;

		if (!description)
			continue;
		if (is_ready && is_wanted(node, description)) {
			device = kzalloc(sizeof(*device), GFP_KERNEL | __GFP_NOFAIL);
			device->node = node;
			device->number = count++;
			xa_init(&device->words);
			INIT_LIST_HEAD(&device->banks);
			if (device->number < MOST_DEVICES)
				read_device(device, description);
			else
				description_mistake(device, node, "pmucheck", "the board is full");
		}
		/* Or the kernel would make a device without registers of it. */
		of_node_set_flag(node, OF_POPULATED);
	}
	return 0;
}
/* Before the kernel makes the board's other devices. */
arch_initcall(read_descriptions);
