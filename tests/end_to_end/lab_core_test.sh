#!/bin/bash
# Every variant's core PMU passes its scenarios, and its programs can be exported.
# shellcheck source=tests/end_to_end/patches.sh
source "$(dirname "$0")/patches.sh"

for architecture in x86_64 arm64; do
  exits 0 check --lab "$architecture" --pmu core --only scenarios --seed 1 --json "$architecture.json"
  holds "$architecture.json" '[.cases[] | select(.name | contains(".scenario."))] | length > 10 and all(.status == "pass")'
  holds "$architecture.json" '[.pmus[] | select(.backing == "hardware")] == []'
done
holds x86_64.json '[.cases[].name] | contains(["topdown", "call-stack", "precise-into-trace", "watchdog"])'
exits 0 check --lab x86_64 --pmu ibs_op --cases 150 --seed 1 --json ibs.json
holds ibs.json '.rules | any(.id == "sample.precise" and .applied > 0)'

# The software event stays with the PMU of its closed leader.
printf '%s\n' 'pmucheck-program 1' 'open a ibs_op// sample_period=1008' 'open b major-faults group=a' 'close a' \
  'open c ibs_fetch// sample_period=1008 group=b' >orphan.pmu
exits 0 replay --lab x86_64 --variant zen3 orphan.pmu

# Slow under emulation, but no hang.
printf '%s\n' 'pmucheck-program 1' 'spawn t busy' 'open a cycles disabled' 'crowd a' >crowd.pmu
exits 0 replay --lab x86_64 --variant zen2 --free-running crowd.pmu

# A known defect, which the exported C must show too.
printf '%s\n' 'pmucheck-program 1' 'open a instructions' 'map a pages=1' 'ioctl a reset' 'rdpmc a' 'read a' \
  bare-rdpmc >offset.pmu
# A task switch just after the reset mends the page, so each form has a few runs.
exits 1 replay --lab x86_64 --variant zen4 --known /dev/null --repeat 5 --json offset.json offset.pmu
exits 0 export offset.json --out offset.c
compile_c x86_64 offset.c
for _ in 1 2 3 4 5; do
  [[ $(status_of_c x86_64 zen4) != 1 ]] || exit 0
done
fail "the exported C did not fail: $(cat c.out)"
