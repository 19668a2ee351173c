#!/bin/bash
# shellcheck source=tests/end_to_end/common.sh
source "$(dirname "$0")/common.sh"

check_whole_lab arm64 --require arm_spe --require cs_etm --seed 1
# PMUv3 has no topdown metrics or precise samples, and Linux 6.12 has no driver for BRBE.
# Only PT has a scenario in which an ENABLE meets a truncation.
# Other variants are there for a driver's life, and for CoreSight's sysfs mode. Only users state expectations.
holds result.json '[.rules[] | select(.applied == 0).id | select(test("^(life|cs|user)[.]") | not)] == ["counter.topdown", "race.enable-after-truncation", "sample.branch-stack", "sample.precise"]'
holds result.json '.cases | any(.name | contains("two-pmus")) and any(.name | contains("etm1-to-etb0"))'
holds result.json '[.faults[].pmu] | contains(["arm_spe", "cs_etm"])'
exits 0 check --lab arm64 --free-running --only generated --cases 200 --seed 1

# These answers look wrong and are not.
mkdir sound
printf '%s\n' 'pmucheck-program 1' 'open a arm_spe// use_clockid sample_regs_user=0x400000000000 aux_pause' >sound/vector.pmu
printf '%s\n' 'pmucheck-program 1' 'open a arm_spe/event_filter=0x800/u disabled' 'map a pages=1' \
  'map-aux a pages=4' 'ioctl a enable' 'work' >sound/misaligned.pmu
printf '%s\n' 'pmucheck-program 1' 'open a cycles exclude_host' 'work' 'read a' >sound/guests-only.pmu
printf '%s\n' 'pmucheck-program 1' 'open a page-faults sample_period=1 remove_on_exec sigtrap' \
  'spawn t fail-nth=2' >sound/no-siginfo.pmu
printf '%s\n' 'pmucheck-program 1' 'open a cs_etm/contextid2/' 'map a pages=1' 'map-aux a pages=2' \
  'ioctl a disable' 'ioctl a enable' 'work' 'ioctl a disable' >sound/no-el2.pmu
printf '%s\n' 'pmucheck-program 1' 'open a dummy mmap_data' 'map a pages=1' 'open b dummy' \
  'map b pages=1 fail-nth=7' >sound/no-name.pmu
printf '%s\n' 'pmucheck-program 1' 'open a arm_spe//u' 'map a pages=1' 'map-aux a pages=2' 'ioctl a disable' \
  'ioctl a enable' 'work loops=64 effect=fault model' 'work loops=8192' 'ioctl a disable' >sound/faulted.pmu
exits 0 replay --lab arm64 --variant ete sound --repeat 3

# A known defect cuts the second area's trace, though the first is flagged too.
cat >two-areas.pmu <<'END'
pmucheck-program 1
spawn t1 cpu=1
spawn t2 cpu=0
open a cs_etm/@etb0/u disabled target=t1
map a pages=16
map-aux a pages=4
ioctl a enable
work bytes=32767 by=t1
ioctl a disable
open b cs_etm/@etb0/ disabled target=t2
map b pages=2
map-aux b pages=1
ioctl b enable
work bytes=4096 by=t2
ioctl b disable
END
exits 0 replay --lab arm64 --variant ete --free-running --json two-areas.json two-areas.pmu
holds two-areas.json '.findings | any(.rule == "trace.decodes" and .defect == "etb-partial-frame")'

# Distributions pack their images. A zboot header gives the payload's offset and size.
gzip -1 <"$(lab_directory arm64)/kernel" >Image.gz
perl -e 'print pack("a4 a4 V V a48", "MZ", "zimg", 64, -s "Image.gz", "")' | cat - Image.gz >vmlinuz.efi
for image in Image.gz vmlinuz.efi; do
  exits 0 doctor --kernel $image --json packed.json
  holds packed.json '.architecture == "arm64"'
  head -c 100000 $image >short
  exits 64 doctor --kernel short
  says err "cut short"
done
gzip <sound/vector.pmu >text.gz
exits 64 doctor --kernel text.gz
says err "text.gz holds neither"

exits 64 lab exec --lab arm64 -- /pmucheck-agent workload 9 1
says out "usage: pmucheck-agent"

# Saved transcripts get the same verdicts with no lab to be had.
cat >sink.pmu <<'END'
pmucheck-program 1
open a cs_etm/@tmc_etr0,timestamp/u disabled
map a pages=1
map-aux a pages=4
ioctl a enable
work
ioctl a disable
END
exits 1 replay --lab arm64 --known /dev/null --save saved --json live.json sink.pmu "$root/corpus/regressions"
PMUCHECK_CACHE=$scratch/nothing exits 1 replay --known /dev/null --json offline.json saved/*.transcript.json
verdicts='[.rules, ([.findings[].signature] | sort)]'
[[ $(jq -c "$verdicts" live.json) == "$(jq -c "$verdicts" offline.json)" ]] || fail "the verdicts differ"
[[ ! -e nothing ]] || fail "a lab was built"

# In place of a sink that has gone, the trace goes to a TRBE.
printf '%s\n' 'pmucheck-program 1' 'unbind device=tmc_etr0' 'open a cs_etm/@tmc_etr0/ disabled' 'map a pages=1' \
  'map-aux a pages=2' 'ioctl a enable' 'work bytes=4096' >gone.pmu
exits 0 replay --lab arm64 --variant ete gone.pmu
