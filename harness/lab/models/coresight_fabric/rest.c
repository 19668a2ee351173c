// SPDX-License-Identifier: GPL-2.0-only
/* Finds what the CoreSight drivers have left behind, once no event or session is. */
#include <linux/coresight.h>
#include <linux/pm_runtime.h>
#include <linux/workqueue.h>

#include "../../hwtracing/coresight/coresight-trace-id.h"
#include "fabric.h"

enum leftover {
	HELPER_ON,
	DEVICE_ON,
	LOOSE_ENDS,
	DEVICE_USERS,
	SYSFS_IDS,
	PERF_IDS,
	POWER_USERS,
	BUS_CLOCKS,
	TRACE_CLOCKS,
	LEFTOVERS
};

static const char *const phrases[LEFTOVERS] = {
	[HELPER_ON] = "helper still enabled",	  [DEVICE_ON] = "device still enabled",
	[LOOSE_ENDS] = "connection with one end", [DEVICE_USERS] = "device still counted",
	[SYSFS_IDS] = "sysfs trace id",		  [PERF_IDS] = "perf trace id",
	[POWER_USERS] = "runtime PM count",	  [BUS_CLOCKS] = "bus clock",
	[TRACE_CLOCKS] = "trace clock",
};

/* Only a change is reported, so that one program's leak is not every later program's. */
static int known[LEFTOVERS];

/* Each connection is one device's output and another's input, so over all devices this is 0. */
static int outputs_less_inputs(const struct coresight_platform_data *ports)
{
	int balance = 0;

	for (int i = 0; i < ports->nr_outconns; i++)
		balance += ports->out_conns[i]->dest_dev != NULL;
	for (int i = 0; ports->in_conns && i < ports->nr_inconns; i++)
		balance -= ports->in_conns[i] != NULL;
	return balance;
}

static int count_in_driver(struct device *device, void *context)
{
	struct coresight_device *csdev = to_coresight_device(device);
	const struct coresight_trace_id_map *ids = &csdev->perf_sink_id_map;
	int *counts = context;

	counts[csdev->type == CORESIGHT_DEV_TYPE_HELPER ? HELPER_ON : DEVICE_USERS] +=
		abs(csdev->refcnt) + (coresight_get_mode(csdev) != CS_MODE_DISABLED);
	counts[LOOSE_ENDS] += outputs_less_inputs(csdev->pdata);
	counts[PERF_IDS] += bitmap_weight(ids->used_ids, CORESIGHT_TRACE_IDS_MAX) +
			    abs(atomic_read(&ids->perf_cs_etm_session_active));
	counts[POWER_USERS] += atomic_read(&device->parent->power.usage_count);
	return 0;
}

static void count_in_hardware(int *counts)
{
	for (unsigned int slot = 0; slot < FABRIC_SLOTS; slot++) {
		const struct component *component = fabric_component(slot);

		if (!component)
			continue;
		counts[component->is_helper ? HELPER_ON : DEVICE_ON] +=
			component->claim || component->is_on(component);
		counts[BUS_CLOCKS] += clock_users(BUS_CLOCK, slot);
		counts[TRACE_CLOCKS] += clock_users(TRACE_CLOCK, slot);
	}
}

static int suspend_if_idle(struct device *device, void *unused)
{
	if (device->power.use_autosuspend)
		pm_runtime_suspend(device);
	return 0;
}

/* An STM's character device stays awake for two seconds after a write, and so does its parent. */
static int end_autosuspend_delays(struct device *device, void *unused)
{
	return device_for_each_child(device->parent, NULL, suspend_if_idle);
}

/* An event's paths are released by a work item, and devices are then suspended by others. */
static void wait_for_releases(void)
{
	pmucheck_finish_work();
	bus_for_each_dev(&coresight_bustype, NULL, NULL, end_autosuspend_delays);
	__flush_workqueue(pm_wq);
}

static void take_census(int *counts)
{
	unsigned int cpu;

	memset(counts, 0, sizeof(known));
	wait_for_releases();
	bus_for_each_dev(&coresight_bustype, NULL, counts, count_in_driver);
	count_in_hardware(counts);
	for_each_possible_cpu(cpu)
		counts[SYSFS_IDS] += coresight_trace_id_read_cpu_id(cpu) != 0;
}

static void report_leftovers(void)
{
	int counts[LEFTOVERS];

	take_census(counts);
	/* One work item can queue another, which a flush does not wait for. */
	for (int tries = 0; tries < 2 && memcmp(counts, known, sizeof(known)); tries++)
		take_census(counts);
	for (enum leftover kind = 0; kind < LEFTOVERS; kind++) {
		/* A device that is held awake keeps its clocks. */
		const bool follows =
			kind > POWER_USERS && counts[POWER_USERS] != known[POWER_USERS];
		/* What goes back was another program's. A clock that is disabled too often warns.
		 */
		const bool is_mended =
			kind < BUS_CLOCKS ? !counts[kind] : counts[kind] < known[kind];

		if (counts[kind] != known[kind] && !follows && !is_mended)
			pmucheck_left(PMUCHECK_MODEL_CORESIGHT,
				      kind <= DEVICE_USERS ? PMUCHECK_LEFT_IN_USE
							   : PMUCHECK_LEFT_COUNTED,
				      phrases[kind]);
	}
	memcpy(known, counts, sizeof(known));
}

static void ignore_run(const struct pmucheck_run *run)
{
}

/* Some drivers keep a clock from their probe on, which is no program's doing. */
static int __init note_clocks(void)
{
	int counts[LEFTOVERS];

	if (fabric_is_whole()) {
		take_census(counts);
		known[BUS_CLOCKS] = counts[BUS_CLOCKS];
		known[TRACE_CLOCKS] = counts[TRACE_CLOCKS];
	}
	return 0;
}
late_initcall_sync(note_clocks);

static int __init watch_for_rest(void)
{
	static struct pmucheck_model model = { .run = ignore_run, .rest = report_leftovers };

	/* Even where nothing is counted, a buffer must go before the next program has its own. */
	if (!fabric_is_whole())
		model.rest = pmucheck_finish_work;
	pmucheck_register(&model);
	return 0;
}
early_initcall(watch_for_rest);
