#!/bin/bash
# Planted bugs are found, shrunk and replayed, and the run goes on after each.
# shellcheck source=tests/end_to_end/common.sh
source "$(dirname "$0")/common.sh"

# finds NAME SIGNATURE MOST_STEPS CASES
finds() {
  planted_lab x86_64 "$1"
  exits 1 check --lab "$1" --variant multi-topa --only generated --cases "$4" --seed 1 --json "$1.json"
  holds "$1.json" ".generated_programs == $4"
  take_program "$1.json" "$2" "$3"
  exits 1 replay --lab "$1" --variant multi-topa --repeat 10 found.pmu
  says out "$2 reproduced 10 of 10"
}

finds ioctl-warning kernel.log-clean:warning-in-_perf_ioctl:kernel 4 150
finds ioctl-panic kernel.alive:panic-planted-in-refresh:kernel 3 150
holds ioctl-panic.json '.findings | any(.step == 3 and (.witness.evidence | any(contains("Call Trace"))))'
# This charge is measured once a batch, and must be pinned on the program that leaked it.
finds charge-leak leak.mlock-refund:user-charge:kernel 3 30

# So must kernel memory, by the function that allocated it.
planted_lab x86_64 fixed/filter-name-leak
exits 1 check --lab filter-name-leak --variant multi-topa --only corpus
says out "was fixed by 7bdb157cdebb"
exits 1 check --lab filter-name-leak --variant multi-topa --only generated --pmu intel_pt --for 10m --seed 1 \
  --fail-fast --json leak.json
take_program leak.json leak.kernel-memory:grows-in-kmemdup_nul:kernel 3

planted_patch x86_64 msr-escape
exits 70 lab build --arch x86_64 --patch msr-escape.patch --out escape
says err "escapes the lab's models: rdmsr in pt_event_stop()"

planted_patch x86_64 ioctl-hang
exits 0 lab build --arch x86_64 --patch ioctl-hang.patch --out ioctl-hang
printf 'pmucheck-program 1\nopen a dummy pinned\nioctl a unknown\n' >1-hang.pmu
printf 'pmucheck-program 1\nopen a dummy\nioctl a unknown\n' >2-fine.pmu
exits 1 replay --lab ioctl-hang --variant multi-topa --timeout 10s --json hang.json 1-hang.pmu 2-fine.pmu
holds hang.json '.findings[0].signature == "kernel.alive:hang:kernel" and .findings[0].step == 2 and .cases[1].status == "pass"'
