/* SPDX-License-Identifier: GPL-2.0-only */
/* This CPU's Trace Buffer Unit, as its trace unit sees it. */
#ifndef PMUCHECK_ARM64_TRBE_H
#define PMUCHECK_ARM64_TRBE_H

#include "cpu.h"

u64 trbe_model_read(u32 encoding);
void trbe_model_write(u32 encoding, u64 value);

/* While it is, it takes all the trace, and none goes to the trace bus. */
bool trbe_model_enabled(void);
/* Bytes until it stops. U32_MAX if it is not collecting. */
u32 trbe_model_room(void);
/* @size is at most the room. False if the bytes were discarded. */
bool trbe_model_store(struct aux_writer *writer, const u8 *bytes, u32 size);
void trbe_model_fault(void);

bool trbe_model_interrupting(void);
void trbe_model_take_interrupt(void);

#endif
