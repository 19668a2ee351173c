#!/bin/bash
# Exported C compiles without warnings whatever its steps, and says when it asserts nothing.
# shellcheck source=tests/end_to_end/patches.sh
source "$(dirname "$0")/patches.sh"

# exported PROGRAM OPERAND STEP: exports a finding whose witness is that operand, to ./out.
exported() {
  jq -n --rawfile program "$1" --arg name "$2" --argjson step "$3" '{version: 1, programs: 1,
    kernel: "*/ #error", findings: [{signature: "a.b:*/\"??/:c", $program, witness: {
    left: {$name, $step, value: 1}, relation: "at-most", right: [{name: "", value: 0}]}}]}' >result.json
  exits 0 export result.json
  gcc -c -Wall -Wextra -Werror -x c out -o /dev/null
}

cat >every.pmu <<'END'
pmucheck-program 1
set paranoid=-1 memlock=4
spawn t cpu=0 uid=1000
spawn p process cgroup
spawn b busy loops=9
open a intel_pt/tsc,psb_period=2/u disabled aux_pause sample_type=ip+aux read_format=time_enabled+time_running attr-size=200 attr-tail
open c_1 cs_etm/@tmc_etr0/ target=cgroup cpu=0 flags=output+cloexec group=a
open int breakpoint/execute-work/ target=t fail-nth=2
open d cycles retry use_clockid clockid=1
open f tracepoint/sched_switch/
open e unowned// group=not-perf
map a pages=1
map-aux a pages=2 readonly claimed-pages=4
ioctl a enable group by=t race
ioctl a disable on=1
ioctl a reset
ioctl a refresh value=1
ioctl a period value=0xffffffffffffffff
ioctl a pause-output value=1
ioctl a set-output to=d
ioctl a set-filter filter="filter {work3} %s \" */ ??/ \\"
ioctl a unknown
ioctl int modify change=access+address+period+type
ioctl a bad-argument command=id
work bytes=100 effect=lose model
work by=b
sleep
touch code
rename
enable-all
disable-all
drain a
drain-data a
read a
poll a
notify a
watch a
wait a
crowd d group
poke a aux
reshape a how=move
reshape a how=grow aux
offline cpu=1
online cpu=1
exec p
exit t
unmap-aux a
unmap a
close a
END
exported every.pmu "the result" 5
says out "expected %lld, observed %lld"
cp out every.c
compile_c "$(uname -m)" every.c

# A helper that a program does not use would be a warning.
printf 'pmucheck-program 1\nopen a dummy\nmap a pages=1\nread a\n' >small.pmu
for operand in "the count" "aux_head" "the end of the last AUX record" "the rise of VmPin in pages" \
  "the user's charge in pages at the end" "the number of kernel reports" "the number of SIGTRAPs"; do
  exported small.pmu "$operand" 3
  says out "expected %lld, observed %lld"
done
# Where a result names the observation, the label does not matter.
jq '.findings[0].witness.left += {name: "other words", observation: "count"}' result.json >named.json
exits 0 export named.json
says out "observed = counts"
jq '.findings[0].witness.left += {name: "the count", observation: null}' result.json >unnamed.json
exits 0 export unnamed.json
says err "asserts nothing"

printf 'pmucheck-program 1\n' >empty.pmu
exported empty.pmu "the number of decoding errors" null
says err "asserts nothing: its witness is the number of decoding errors"
says out 'finish(KSFT_SKIP, "nothing is asserted'

# A program's own expectations need no run, and simple steps become plain calls.
cat >expecting.pmu <<'END'
pmucheck-program 1
open a page-faults:u disabled
open b task-clock:u sample_type=weight+weight_struct expect=EINVAL
ioctl a enable expect=ok
touch pages=8
expect a count=8..2000
END
exits 0 export expecting.pmu --out plain.c
says plain.c "syscall(SYS_perf_event_open, &attr_b"
echo "spawn t" >>expecting.pmu
exits 0 export expecting.pmu --out general.c
says general.c "observed_2 == 0"
for file in plain.c general.c; do
  says "$file" "SPDX-License-Identifier"
  compile_c "$(uname -m)" "$file"
done
exits 64 export expecting.pmu --out expecting.pmu
says err "is the input"
