#!/bin/bash
# shellcheck source=tests/end_to_end/common.sh
source "$(dirname "$0")/common.sh"

check_whole_lab x86_64 --require intel_pt --require intel_bts --seed 1
holds result.json '.programs >= 2000 and .distinct_moving_aux_head >= 1000'
# Other variants are there for system PMUs and a driver's life. Only users state expectations.
holds result.json '[.rules[] | select(.applied == 0).id | select(test("^(life|system|user)[.]") | not)] == []'
holds result.json '[.faults[] | select(.injected > 0).pmu] | contains(["intel_pt", "intel_bts", "software", "breakpoint"])'
exits 0 check --lab x86_64 --free-running --cases 300 --seed 1

exits 0 replay --lab x86_64 --trace "$root/corpus/examples/full-trace.pmu" --json example.json
says out "AUX offset=0"
holds example.json '.distinct_moving_aux_head == 1 and (.rules | any(.id == "trace.loss-explained" and .applied == 2))'

cat >actors.pmu <<'END'
pmucheck-program 1
spawn t cpu=1
open a intel_pt//u
map a pages=1 fail-nth=3
map a pages=1
ioctl a disable by=t race
close a
END
exits 0 replay --lab x86_64 --variant multi-topa --trace actors.pmu
says out "ENOMEM, with a fault,"

# A fault may also hit the agent's own calls within a step, and must not make it leak.
mkdir sound
for nth in {1..12}; do
  printf 'pmucheck-program 1\nopen a dummy\nmap a pages=1\nreshape a how=move fail-nth=%s\n' "$nth" >"sound/move-$nth.pmu"
done
# These answers look wrong and are not.
printf '%s\n' 'pmucheck-program 1' 'open a intel_pt// use_clockid sample_regs_user=0x100000000' >sound/xmm.pmu
printf '%s\n' 'pmucheck-program 1' 'open a breakpoint/write-data/ branch_sample_type=1' 'ioctl a modify' >sound/cleared.pmu
printf '%s\n' 'pmucheck-program 1' 'spawn t process' 'open a breakpoint/write-data/ enable_on_exec target=t' \
  'exec t' 'ioctl a modify' >sound/cleared-by-exec.pmu
printf '%s\n' 'pmucheck-program 1' 'open a dummy inherit cpu=0' 'spawn t' \
  'open b cpu-migrations inherit group=a cpu=0 by=t' >sound/swapped.pmu
printf '%s\n' 'pmucheck-program 1' 'open a uprobe/plain/ disabled' 'crowd a group' >sound/no-hang.pmu
exits 0 replay --lab x86_64 --variant multi-topa sound

# No guest outlives the tool, even if it is killed outright.
"$pmucheck" check --lab x86_64 --for 10m >/dev/null 2>&1 &
tool=$!
until guest=$(pgrep -P "$tool" qemu); do
  kill -0 "$tool" || fail "the check ended early"
  sleep 0.1
done
kill -9 "$tool"
for _ in {1..300}; do
  [[ $(ps -o state= -p "$guest") == [RSD] ]] || exit 0
  sleep 0.1
done
kill "$guest"
fail "QEMU outlived the tool"
