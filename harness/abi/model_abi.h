/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the agent and the lab's device models share. Plain C: the kernel build reads it too. */
#pragma once

#include <linux/ioctl.h>
#include <linux/types.h>

/*
 * The workload is a few identical functions. Each runs a loop of four instructions (load, store,
 * decrement, conditional branch), then calls kcmp(MARK, data, entry, loops). A real kernel refuses
 * that call; the lab's supplies it, which is how a model learns what the CPU has just run.
 */
#define PMUCHECK_WORK_FUNCTIONS 8
#define PMUCHECK_WORK_STRIDE 64
#define PMUCHECK_WORK_MARK (-0x706d)
#define PMUCHECK_WORK_LOOP_INSTRUCTIONS 4

/* Offsets from a function's entry. The loop starts at LOAD. */
#define PMUCHECK_X86_WORK_LOAD 10
#define PMUCHECK_X86_WORK_STORE 13
#define PMUCHECK_X86_WORK_DECREMENT 16
#define PMUCHECK_X86_WORK_BRANCH 19
#define PMUCHECK_X86_WORK_LOOP_END 21
#define PMUCHECK_X86_WORK_SYSCALL 31
#define PMUCHECK_X86_WORK_RETURN 33

#define PMUCHECK_ARM64_WORK_LOAD 8
#define PMUCHECK_ARM64_WORK_STORE 12
#define PMUCHECK_ARM64_WORK_DECREMENT 16
#define PMUCHECK_ARM64_WORK_BRANCH 20
#define PMUCHECK_ARM64_WORK_LOOP_END 24
#define PMUCHECK_ARM64_WORK_SYSCALL 32
#define PMUCHECK_ARM64_WORK_RETURN 36

/*
 * What the model of a core PMU counts for one run, beside the loops: the call, the rest of the
 * function and its return. In the kernel it counts a fixed stand-in for the system call.
 */
#define PMUCHECK_WORK_LOOP_CYCLES 5
#define PMUCHECK_WORK_OTHER_INSTRUCTIONS 7
#define PMUCHECK_WORK_OTHER_BRANCHES 3
#define PMUCHECK_KERNEL_LOOPS 16
#define PMUCHECK_KERNEL_OTHER_INSTRUCTIONS 3 /* all of them branches */

/* Absent in free-running mode, which takes no requests and reports no truth. */
#define PMUCHECK_MODEL_DEVICE "/dev/pmucheck-model"

#define PMUCHECK_MODEL_PT 0
#define PMUCHECK_MODEL_BTS 1
#define PMUCHECK_MODEL_SPE 2
#define PMUCHECK_MODEL_CORESIGHT 3
#define PMUCHECK_MODEL_CORE 4
#define PMUCHECK_MODEL_IBS 5
#define PMUCHECK_MODEL_SYSTEM 6

/* Mishaps that a request can ask for. A model ignores those that its device cannot have. */
#define PMUCHECK_EFFECT_LOSE 1U    /* drop some trace part-way, and say so as the device would */
#define PMUCHECK_EFFECT_COLLIDE 2U /* a sample collides with the one before */
#define PMUCHECK_EFFECT_FAULT 4U   /* a write to the buffer faults part-way */
#define PMUCHECK_EFFECT_LATE 8U    /* interrupts arrive late: a trace's once the run is emitted */
#define PMUCHECK_EFFECT_LONG 16U   /* counters see each loop as 2^PMUCHECK_LONG_SHIFT, and wrap */
#define PMUCHECK_LONG_SHIFT 24

#define PMUCHECK_RUN_MAX_BYTES (1U << 22)
#define PMUCHECK_RUN_MAX_LOOPS (1U << 26)

/* One run of a workload function by the calling thread, on its current CPU. */
struct pmucheck_run {
  __u64 entry;
  __u64 data;  /* the word that the loop loads and stores */
  __u32 loops; /* used when bytes is 0 */
  __u32 bytes; /* emit this much trace, in as many loops as fit */
  __u32 effects;
  __u32 reserved;
};

#define PMUCHECK_IOC_RUN _IOW('P', 0x70, struct pmucheck_run)
/* The caller's VmPin, in pages. */
#define PMUCHECK_IOC_PINNED _IOR('P', 0x71, __u64)
/* The pages charged to the caller's user. */
#define PMUCHECK_IOC_CHARGED _IOR('P', 0x72, __u64)
/*
 * Fills an array of __u32 with the numbers of the arcs taken since the last call, and returns how
 * many. One that has been reported often enough in this boot is left out.
 */
#define PMUCHECK_IOC_ARCS _IO('P', 0x73)
#define PMUCHECK_MOST_ARCS 8192
#define PMUCHECK_REPORTS_PER_ARC 4
/* Says what becomes of the calls to KCOV in the kernel's code. */
#define PMUCHECK_IOC_KCOV_CALLS _IO('P', 0x74)
#define PMUCHECK_CALLS_OUT 0
#define PMUCHECK_CALLS_TO_KCOV 1
#define PMUCHECK_CALLS_TO_POINTS 2

/* The gcov counters of one function, as System.map places them. */
struct pmucheck_counters {
  __u64 address;
  __u64 count;
};

/* Takes an array of those that ends with a count of 0, and numbers their counters from 0. */
#define PMUCHECK_IOC_WATCH _IO('P', 0x75)
/* Like PMUCHECK_IOC_ARCS for the watched counters, but leaves none out. */
#define PMUCHECK_IOC_WATCHED _IO('P', 0x76)
#define PMUCHECK_MOST_WATCHED (1U << 17)
/* Takes an array of addresses of the kernel's own ints, which ends with 0, and puts their values
 * there. */
#define PMUCHECK_IOC_PEEK _IO('P', 0x90)
/* The models' chance events start afresh from this number. */
#define PMUCHECK_IOC_CHANCE _IO('P', 0x77)
/* 1 has each write to a modelled register reported as a fact, and 0 ends that. */
#define PMUCHECK_IOC_REGISTERS _IO('P', 0x78)

/* No event is left. The models report what is still programmed as forbidden. */
#define PMUCHECK_IOC_AT_REST _IO('P', 0x79)

/*
 * A point is a basic block of the perf core or of a driver, or one of their register accesses or
 * lock operations. The calls below act at one, in whichever task or interrupt comes to it.
 */
#define PMUCHECK_POINT_BLOCK 0
#define PMUCHECK_POINT_ACCESS 1 /* there is one on each side of it */
#define PMUCHECK_POINT_LOCK 2   /* just before it is taken */
#define PMUCHECK_POINT_UNLOCK 3 /* just after it is released */

#define PMUCHECK_AT_IRQS_OFF 1U
#define PMUCHECK_AT_INTERRUPT 2U
#define PMUCHECK_AT_SLEEPABLE 4U
#define PMUCHECK_AT_COUNTING 8U /* a device on this CPU could overflow here */

struct pmucheck_point {
  __u64 address;
  __u32 function; /* see pmucheck_function_key() */
  __u8 kind;
  __u8 cpu;
  __u8 flags;
  __u8 depth; /* of the sections that forbid preemption */
};

/* Of a function's name, less the suffix that a compiler may give it. Never 0. */
static inline __u32 pmucheck_function_key(const char* name) {
  __u32 key = 2166136261U;

  for (; *name != '\0' && *name != '.'; name++) key = (key ^ (__u8)*name) * 16777619U;
  return key | 1U;
}

#define PMUCHECK_DO_OVERFLOW 1U
#define PMUCHECK_DO_TIMER 2U
#define PMUCHECK_DO_SIGNAL 4U
#define PMUCHECK_DO_PREEMPT 8U
#define PMUCHECK_DO_PARK 16U /* until the other thread's call has ended, or cannot go on */
#define PMUCHECK_DO_LIST 32U /* note every point, and act at none */
#define PMUCHECK_DO_SKIM 64U /* the same, but quicker for lack of PMUCHECK_AT_COUNTING */

struct pmucheck_aim {
  __u32 action;
  __u32 function; /* 0 for any */
  __u32 nth;      /* of its points, from 1 */
};

struct pmucheck_hit {
  __u64 address;       /* 0 if the point never came */
  __u64 other_address; /* the last that the other thread came to meanwhile, or 0 */
  __u64 kernel_loops;  /* that the core PMU was shown, to make it overflow */
  __u32 took_effect;   /* after PMUCHECK_DO_PARK: the other call ended meanwhile */
  __u32 was_masked;    /* the overflow's interrupt had to wait */
};

struct pmucheck_name {
  __u64 address;
  char function[120];
};

#define PMUCHECK_IOC_AIM _IOW('P', 0x7a, struct pmucheck_aim)
/* Around the call that has the point. */
#define PMUCHECK_IOC_BEGIN _IO('P', 0x7b)
#define PMUCHECK_IOC_END _IO('P', 0x7c)
/* Around the other thread's. The first returns at the point, or else once that call has ended. */
#define PMUCHECK_IOC_AWAIT _IO('P', 0x7d)
#define PMUCHECK_IOC_DONE _IO('P', 0x7e)
#define PMUCHECK_IOC_HIT _IOR('P', 0x7f, struct pmucheck_hit)
/* Fills an array with the points that were noted, and returns how many. */
#define PMUCHECK_IOC_POINTS _IO('P', 0x80)
#define PMUCHECK_MOST_POINTS 4096
#define PMUCHECK_IOC_NAME _IOWR('P', 0x81, struct pmucheck_name)

/* The payload went straight into an AUX buffer (PT, BTS, SPE, TRBE). */
#define PMUCHECK_FACT_WROTE 1
/* A run at `entry` put `count` whole loops (SPE: samples) into the trace. */
#define PMUCHECK_FACT_TRACED 2
/* `count` bytes of trace were lost before anyone could read them. A core PMU gives one of these: */
#define PMUCHECK_FACT_DROPPED 3
#define PMUCHECK_DROPPED_PERIODS 1 /* an interrupt was late, or a counter was cut short */
#define PMUCHECK_DROPPED_RECORD 2  /* a precise record had no room, and its period went with it */
/* The driver used a register as the architecture forbids. The payload says how, in words. */
#define PMUCHECK_FACT_FORBIDDEN 4
/* The driver wrote `entry` to register `count`. `model` is one of the spaces below. */
#define PMUCHECK_FACT_REGISTER 5

#define PMUCHECK_SPACE_MSR 0
#define PMUCHECK_SPACE_SYSREG 1
#define PMUCHECK_SPACE_MEMORY 2
/* The hardware recorded a precise sample. The payload is a struct pmucheck_sample. */
#define PMUCHECK_FACT_SAMPLED 6
/* A run added `entry` to the core PMU's counters, all together. */
#define PMUCHECK_FACT_COUNTED 7
/*
 * A run added `entry` to each running event of the system PMUs whose names match the payload, a
 * pattern as in the shell. Unless `count` is 0, their counters are so many bits wide and do not
 * interrupt, so a driver may miss a whole lap between two reads.
 */
#define PMUCHECK_FACT_ADVANCED 8
/* At rest, a driver has left something behind. The payload says what, and `count` is one of: */
#define PMUCHECK_FACT_LEFT 9
#define PMUCHECK_LEFT_COUNTED 0 /* a count that later use does not depend on */
#define PMUCHECK_LEFT_IN_USE 1

#define PMUCHECK_SAMPLE_REGISTERS 6

struct pmucheck_sample {
  __u64 ip;
  __u64 next_ip;
  __u64 address; /* these four are 0 unless it loads or stores */
  __u32 latency;
  __u16 cache_level;
  __u16 is_store;
  __u64 registers[PMUCHECK_SAMPLE_REGISTERS]; /* the first, as perf numbers them */
};

/* `size` bytes of payload follow, padded to a multiple of 8. */
struct pmucheck_fact {
  __u32 type; /* stored last: 0 until the fact is whole */
  __u32 model;
  __u32 cpu;
  __u32 tid;
  __u64 entry;
  __u32 count;
  __u32 size;
};

/* The start of the device's mapping. Facts follow. The reader zeroes it all to start afresh. */
struct pmucheck_log {
  __u32 used; /* bytes of facts */
  __u32 overflowed;
};

#define PMUCHECK_LOG_BYTES (1U << 23)
