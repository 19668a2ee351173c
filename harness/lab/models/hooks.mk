# SPDX-License-Identifier: GPL-2.0-only
#
# Kbuild reads this in every directory, after that directory's own Makefile.
# It adds the models to the build and forces their shims into the drivers.

pmucheck-models := $(srctree)/drivers/pmucheck

# $(call pmucheck-measure,OBJECTS): give them KCOV and gcov.
pmucheck-measure = $(foreach o,$(1),$(eval KCOV_INSTRUMENT_$(o) := y)$(eval GCOV_PROFILE_$(o) := y))

# $(call pmucheck-shim,HEADER,OBJECTS): send their register accesses to a model.
pmucheck-shim = $(foreach o,$(2),$(eval CFLAGS_$(o) += -include $(pmucheck-models)/$(1)))

ifeq ($(obj),drivers)
obj-y += pmucheck/
endif

ifeq ($(obj),mm)
$(call pmucheck-shim,fault_shim.h,slub.o)
endif

ifeq ($(obj),kernel/events)
KCOV_INSTRUMENT := y
GCOV_PROFILE := y
endif

include $(pmucheck-models)/$(SRCARCH)/hooks.mk
