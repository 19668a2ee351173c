# SPDX-License-Identifier: GPL-2.0-only

ifeq ($(obj),arch/x86/events/intel)
$(call pmucheck-shim,x86/pmu_shim.h,pt.o bts.o)
$(call pmucheck-shim,x86/shim.h,ds.o)
$(call pmucheck-measure,pt.o bts.o)
endif
