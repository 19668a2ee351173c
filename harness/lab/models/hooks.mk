# SPDX-License-Identifier: GPL-2.0-only
#
# Kbuild reads this in every directory, after that directory's own Makefile.
# It adds the models to the build and forces their shims into the drivers.

pmucheck-models := $(srctree)/drivers/pmucheck

# The lab's build writes this, which sets pmucheck-devices to the architecture's models, and
# pmucheck-counted to any further objects that are to have gcov.
include $(pmucheck-models)/devices.mk

# $(call pmucheck-shim,HEADER,OBJECTS): send their register accesses to a model.
pmucheck-shim = $(foreach o,$(2),$(eval CFLAGS_$(o) += -include $(pmucheck-models)/$(1)))

# $(call pmucheck-measure,OBJECTS): give them KCOV, gcov and line tables.
pmucheck-measure = $(call pmucheck-shim,arcs_shim.h,$(1)) \
	$(foreach o,$(1),$(eval KCOV_INSTRUMENT_$(o) := y)$(eval GCOV_PROFILE_$(o) := y) \
		$(eval CFLAGS_$(o) += -g1))

# $(call pmucheck-system,OBJECTS): measure drivers of system PMUs, and let their probes be upset.
pmucheck-system = $(foreach o,$(1),$(eval CFLAGS_$(o) += -DPMUCHECK_SYSTEM_DRIVER \
	-imacros $(pmucheck-models)/probe_shim.h)) \
	$(call pmucheck-measure,$(1))

# $(eval $(pmucheck-measure-all)): the same for a whole directory.
define pmucheck-measure-all
KCOV_INSTRUMENT := y
GCOV_PROFILE := y
ccflags-y += -g1 -include $(pmucheck-models)/arcs_shim.h
endef

# Not boot code or the vDSO. Newer kernels tell those by is-kernel-object, and older ones by an "n".
pmucheck-may-count = \
	$(if $(filter n,$(GCOV_PROFILE)),,$(if $(value is-kernel-object),$(is-kernel-object),y))
$(foreach o,$(patsubst $(obj)/%,%,$(filter $(obj)/%,$(pmucheck-counted))), \
	$(eval GCOV_PROFILE_$(o) ?= $$(pmucheck-may-count)))

ifeq ($(obj),drivers)
obj-y += pmucheck/
endif

ifeq ($(obj),mm)
$(call pmucheck-shim,fault_shim.h,slub.o)
endif

ifeq ($(obj),kernel/events)
$(eval $(pmucheck-measure-all))
endif

ifeq ($(obj),kernel/trace)
$(call pmucheck-measure,trace_event_perf.o trace_kprobe.o trace_uprobe.o)
endif

-include $(patsubst %,$(pmucheck-models)/%/hooks.mk,$(pmucheck-devices))
