#include "properties/log/report_kinds.h"

#include <algorithm>

#include "base/text.h"

namespace pmucheck {

const ReportKind* kind_of_report(std::string_view message) {
  using enum Severity;
  using enum KernelReport::Effect;
  using enum StackStart;
  using enum ReportKind::Part;
  // The first match counts. tests/data/logs has samples.
  // clang-format off
  static constexpr ReportKind kKinds[] = {
      // What the kernel's library checks, and reports as a WARNING or a BUG.
      {"WARNING: *refcount_warn_saturate+*",   "refcount",        kMemory, kTaints, kFirstFrame, kTrap},
      {"list_* corruption*",                   "list-corruption", kMemory, kTaints, kRegisters,  kAnnouncement},
      {"list_add double add*",                 "list-corruption", kMemory, kTaints, kRegisters,  kAnnouncement},
      {"WARNING: *lib/list_debug.c*",          "list-corruption", kMemory, kTaints, kFirstFrame, kTrap},
      {"kernel BUG at *lib/list_debug.c*",     "list-corruption", kMemory, kKills,  kRegisters,  kEither},
      {"WARNING: *lib/debugobjects.c*",        "debug-objects",   kMemory, kTaints, kFirstFrame, kTrap},
      {"*: detected field-spanning write*",    "fortify",         kMemory, kTaints, kRegisters,  kAnnouncement},
      {"detected buffer overflow in *",        "fortify",         kMemory, kKills,  kRegisters,  kAnnouncement},
      {"WARNING: *fortify_report+*",           "fortify",         kMemory, kTaints, kFirstFrame, kTrap},
      {"kernel BUG at *lib/string_helpers.c*", "fortify",         kMemory, kKills,  kRegisters,  kEither},
      {"usercopy: Kernel memory *",            "usercopy",        kMemory, kKills,  kRegisters,  kAnnouncement},

      // WARN(), with the CPU first or, in later kernels, last.
      {"WARNING: CPU: *",                      "warning", kWarning, kGoesOn, kFirstFrame, kTrap},
      {"WARNING: * at *, CPU#*",               "warning", kWarning, kGoesOn, kFirstFrame, kTrap},
      {"WARNING: *+0x*",                       "warning", kWarning, kGoesOn, kFirstFrame, kTrap},
      {"unchecked MSR access error: WRMSR*",   "unchecked-msr-write", kWarning, kGoesOn, kFirstFrame},
      {"unchecked MSR access error: RDMSR*",   "unchecked-msr-read",  kWarning, kGoesOn, kFirstFrame},

      // Lockdep, RCU's checks and the unwinder. A lock that was kept is blamed on whoever took it.
      {"WARNING: * still has locks held*",     "warning-still-has-locks-held", kWarning, kTaints, kFirstFrame},
      {"WARNING: lock held when returning*",   "", kWarning, kTaints, kFirstFrame},
      {"WARNING: kernel stack *",              "warning-bad-stack-frame", kWarning, kTaints, kNowhere},
      {"WARNING: *"},
      {"? BUG: Invalid wait context*",         "bug-invalid-wait-context"},
      {"INFO: trying to register non-static*", "unregistered-lock-key"},
      {"BUG: key * has not been registered*",  "unregistered-lock-key", kWarning, kTaints, kRegisters, kAnnouncement},
      {"BUG: scheduling while atomic*",        "bug-scheduling-while-atomic"},
      {"BUG: using * in preemptible*",         "bug-per-cpu-use-while-preemptible"},
      {"BUG: workqueue leaked *",              "bug-workqueue-leaked-lock"},

      // Faults.
      {"BUG: unable to handle*",               "oops",           kCrash, kKills, kRegisters, kAnnouncement},
      {"BUG: kernel NULL pointer*",            "oops",           kCrash, kKills, kRegisters, kAnnouncement},
      {"Unable to handle kernel*",             "oops",           kCrash, kKills, kRegisters, kAnnouncement},
      {"Unhandled * el1* exception on CPU*",   "oops",           kCrash, kKills, kRegisters, kAnnouncement},
      {"CFI failure at *",                     "cfi-failure",    kCrash, kKills, kRegisters, kAnnouncement},
      {"*PANIC: double fault*",                "double-fault",   kCrash, kKills, kRegisters, kAnnouncement},
      {"BUG: *stack guard page was hit*",      "stack-overflow", kCrash, kKills, kRegisters, kAnnouncement},
      {"Insufficient stack space*",            "stack-overflow", kCrash, kKills, kRegisters, kAnnouncement},
      {"SError Interrupt on CPU*",             "serror",         kCrash, kKills, kRegisters, kAnnouncement},
      {"kernel BUG at *",                      "bug",            kCrash, kKills, kRegisters, kEither},
      {"Kernel BUG at *",                      "bug",            kCrash, kKills, kRegisters, kEither},
      {"Oops: *",                              "oops",           kCrash, kKills, kRegisters, kTrap},
      {"Internal error: *",                    "oops",           kCrash, kKills, kRegisters, kTrap},
      {"general protection fault*",            "oops",           kCrash, kKills, kRegisters, kTrap},
      {"*: ???? ?#[1-9]*",                     "oops",           kCrash, kKills, kRegisters, kTrap},

      // Sanitizers and the allocators' own checks.
      {"BUG: KASAN: *",                        "", kMemory,  kTaints, kFirstFrame},
      {"BUG: KFENCE: *",                       "", kMemory,  kTaints, kFirstFrame},
      {"BUG: KMSAN: *",                        "", kMemory,  kTaints, kFirstFrame},
      {"BUG: KCSAN: *",                        "", kWarning, kTaints, kRacingPair},
      {"UBSAN: array-index-out-of-bounds*",    "", kMemory},
      {"UBSAN: *"},
      {"BUG * (*): *",                         "slab-corruption", kMemory, kTaints, kCallTrace, kAnnouncement},
      {"Slab corruption (*",                   "slab-corruption", kMemory},
      {"pagealloc: memory corruption*",        "page-corruption", kMemory},
      {"pagealloc: single bit error*",         "page-corruption", kMemory},
      {"BUG: Bad page *",                      "", kMemory},
      {"BUG: Bad rss-counter state*",          "bug-bad-rss-counter-state", kMemory, kTaints, kNowhere},
      {"*unreferenced object 0x*",             "memory-leak", kLeak, kGoesOn, kFirstFrame},
      {"kmemleak: * new suspected memory*",    "memory-leak", kLeak, kGoesOn, kNowhere},
      {"uprobe: * leaking uprobe",             "uprobe-leak", kLeak, kTaints, kNowhere},

      // Lack of progress.
      {"INFO: task * blocked *for more than*", "hung-task",   kCrash, kStalls},
      {"*INFO: rcu* *detected *stall*",        "rcu-stall",   kCrash, kStalls, kRegisters},
      {"*BUG: soft lockup*",                   "soft-lockup", kCrash, kStalls, kRegisters},
      {"*Watchdog detected hard LOCKUP*",      "hard-lockup", kCrash, kStalls, kRegisters},
      {"*csd: Detected non-responsive CSD*",   "csd-lockup",  kCrash, kStalls, kRegisters},
      {"BUG: workqueue lockup*",               "bug-workqueue-lockup", kCrash, kStalls, kNowhere},
      {"BUG: *"},

      // Interrupts that nobody wanted.
      {"*NMI received for unknown reason*",    "unknown-nmi",   kWarning, kTaints, kNowhere},
      {"irq *: nobody cared*",                 "unhandled-irq", kWarning, kTaints, kIrqHandler},

      // A panic's own words say where it was.
      {"Kernel panic - *: stack-protector*",   "stack-corruption", kMemory, kKills, kFirstFrame},
      {"Kernel panic - *Fatal exception*",     "", kCrash, kKills, kNowhere, kAftermath},
      {"Kernel panic - *panic* set*",          "", kCrash, kKills, kNowhere, kAftermath},
      {"Kernel panic - *: softlockup*",        "", kCrash, kKills, kNowhere, kAftermath},
      {"Kernel panic - *: Hard LOCKUP*",       "", kCrash, kKills, kNowhere, kAftermath},
      {"Kernel panic - *: hung_task*",         "", kCrash, kKills, kNowhere, kAftermath},
      {"Kernel panic - *: RCU Stall*",         "", kCrash, kKills, kNowhere, kAftermath},
      {"Kernel panic - *: NMI*",               "", kCrash, kKills, kNowhere, kAftermath},
      {"Kernel panic - *stack overflow*",      "", kCrash, kKills, kNowhere, kAftermath},
      {"Kernel panic - *stack guard*",         "", kCrash, kKills, kNowhere, kAftermath},
      {"Kernel panic - *SError*",              "", kCrash, kKills, kNowhere, kAftermath},
      {"Kernel panic - *: Unhandled exc*",     "", kCrash, kKills, kNowhere, kAftermath},
      {"Kernel panic - *: Machine halted*",    "", kCrash, kKills, kNowhere, kAftermath},
      {"Kernel panic - not syncing: *",        "", kCrash, kKills, kNowhere},

      // A program may ask for too much memory, or for an allocation to fail.
      {.glob = "*: page allocation failure*", .part = kHarmless},
      {.glob = "*: vmalloc error: *",         .part = kHarmless},
      {.glob = "FAULT_INJECTION: *",          .part = kHarmless},
  };
  // clang-format on
  const auto* kind = std::ranges::find_if(
      kKinds, [message](const ReportKind& entry) { return matches_glob(entry.glob, message); });
  return kind == std::end(kKinds) ? nullptr : kind;
}

}  // namespace pmucheck
