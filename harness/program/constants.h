#pragma once

#include <linux/ioctl.h>
#include <linux/perf_event.h>
#include <poll.h>

#include <cstdint>
#include <utility>

// The numbers and names that give steps their meaning. The agent uses them directly, and exported C
// gets them as macros from export/runtime.cc.
namespace pmucheck {

constexpr uint32_t kUnownedType = 0x7ffffff0;
constexpr int kNoSuchTask = 0x7ffffff0;
constexpr unsigned long kUnknownCommand = _IO('$', 0x7f);
// No page is mapped at that address, and no descriptor has that number.
constexpr long kBadArgument = -4096;
// In the kernel's half on either architecture, and never code.
constexpr const char* kKernelFilterRange = "0xffff900000000000/0x1000";
// A filter stops this short of the next function, since some trace units take a range's end as
// inside it.
constexpr uint64_t kFilterMargin = 4;

constexpr uint64_t kDefaultLoops = 1000;
// Each loop can trap while a breakpoint is set.
constexpr uint64_t kMostLoopsUnderBreakpoint = 64;
// For `crowd`. Each probe waits out a grace period as it closes, so hundreds would pass for a hang.
constexpr uint64_t kMostCopies = 900;
constexpr uint64_t kMostCopiesOfAProbe = 16;
constexpr uint64_t kLongestRead = 2048;
constexpr short kPolledEvents = POLLIN | POLLRDNORM;

constexpr long kSleepNs = 200'000;  // Long enough to switch.
// A busy actor's pause lets others have the CPU, and keeps the trace to a size that a buffer holds.
constexpr long kBusyPauseNs = 500'000;
// The argument with which an actor's exec stops at once.
constexpr const char* kStopArgument = "stop";
// A spinning `linger` leaves out each slice in which it lost its CPU.
constexpr long kSpinSliceNs = 250'000;

constexpr const char* kParanoidFile = "/proc/sys/kernel/perf_event_paranoid";
constexpr const char* kSleepStateFile = "/sys/power/state";
constexpr const char* kFailNthFile = "/proc/thread-self/fail-nth";
// A lab's. It works alike, but counts only within probes and the start of modules.
constexpr const char* kProbeFaultFile = "/sys/module/pmucheck/parameters/probe_fault";
constexpr const char* kWarnOnceFile = "/sys/kernel/debug/clear_warn_once";
// By default fail-nth passes over ordinary allocations, and logs a stack for each fault. So each of
// these is set to 0.
inline constexpr const char* kFaultSettings[] = {
    "/sys/kernel/debug/failslab/ignore-gfp-wait",
    "/sys/kernel/debug/failslab/verbose",
    "/sys/kernel/debug/fail_page_alloc/ignore-gfp-wait",
    "/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem",
    "/sys/kernel/debug/fail_page_alloc/min-order",
    "/sys/kernel/debug/fail_page_alloc/verbose"};

constexpr uint64_t kDefaultDumpRead = 4096;
constexpr uint64_t kLongestDump = 8 << 20;
// For `emit`. The last two are the STM's options, from linux/coresight-stm.h.
constexpr uint64_t kDefaultMessage = 16;
constexpr uint64_t kLongestMessage = 4000;
constexpr char kStmPolicy[] = "pmucheck";
constexpr uint64_t kStmGuaranteed = 0;
constexpr uint64_t kStmInvariant = 1;
// What puts a trace unit or a CTI into a known state, in this order. `reset` alone does not.
inline constexpr std::pair<const char*, const char*> kCoreSightDefaults[] = {
    {"reset", "1"},
    {"mode", "0x8000000"},
    {"syncfreq", "0xc"},
    {"cyc_threshold", "0x100"},
    {"bb_ctrl", "0"},
    {"seq_idx", "0"},
    {"res_idx", "2"},
    {"channels/chan_xtrigs_reset", "1"},
    {"channels/trig_filter_enable", "1"}};

// In /proc/self/maps and /proc/self/status.
constexpr const char* kPerfMappingName = "[perf_event]";
constexpr const char* kPinnedLabel = "VmPin:";

// The safe and system tiers' bounds.
constexpr uint64_t kSafeMappedBytes = 64 << 20;
constexpr uint64_t kSafeLoops = 1 << 24;
constexpr uint64_t kSafeLingerMs = 20;
constexpr uint64_t kSafeCorePeriod = 10'000;
constexpr uint64_t kSafeCoreFrequency = 4'000;

}  // namespace pmucheck
