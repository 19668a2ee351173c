#!/bin/bash
# A planted race and a planted lost update are found at their points, shown, and replayed.
# shellcheck source=tests/end_to_end/patches.sh
source "$(dirname "$0")/patches.sh"

planted_lab x86_64 drawn-races/04-output-to-dying-ring
planted=(--lab 04-output-to-dying-ring --variant multi-topa)

cat >redirect.pmu <<'END'
pmucheck-program 1
spawn t cpu=1
open a task-clock:u
open b dummy:u
map a pages=1
ioctl b set-output to=a by=t race
unmap a
ioctl b pause-output value=1
END
exits 0 replay --lab x86_64 --variant multi-topa redirect.pmu
exits 1 replay "${planted[@]}" --repeat 20 --json redirect.json redirect.pmu
holds redirect.json '.findings[0] | .reproduced >= 19 and (.program | contains("race at="))'
holds redirect.json '.findings[0].interleaving | any(test("kernel/events/core.c:[0-9]+ +[|]")) and any(test("[|] unmap a"))'

# Elsewhere the same program runs by a swept delay, and says how often the calls overlapped.
exits 0 replay --lab x86_64 --variant multi-topa --free-running --repeat 20 redirect.pmu
says out "the two steps overlapped in"
exits 0 export redirect.json --out test.c
compile_c x86_64 test.c
exits 0 lab exec --lab x86_64 --files files -- /test
says out "0 of 1000 tries failed"

# The event is on only between the two steps, where nobody looks at its ring.
printf '%s\n' 'pmucheck-program 1' 'spawn r cpu=1' 'spawn t' 'open a intel_pt// disabled target=t' 'map a pages=1' \
  'map-aux a pages=1 readonly' 'exit t race at=__perf_event_task_sched_out nth=3' 'ioctl a enable by=r' >brief.pmu
exits 0 replay --lab x86_64 --variant multi-topa brief.pmu

# It shows in one run of three, so the run that found its point must count.
printf '%s\n' 'pmucheck-program 1' 'open a page-faults:u inherit' 'open b dummy:u' 'spawn t cpu=1' \
  'spawn p process by=t race' 'ioctl a disable' 'read a' 'touch by=p' 'read a' >fork.pmu
exits 0 replay --lab x86_64 --variant multi-topa fork.pmu
says out "as fork-misses-disable"

sed 's/ race$/ race at=no_such_function/' redirect.pmu >nowhere.pmu
exits 4 replay --lab x86_64 --variant multi-topa nowhere.pmu
says out "its point was reached in 0 of 1"
exits 64 check --lab x86_64 --only races --around no_such_function
exits 4 check --only races

# In a lab of its own, or the search could end at the other bug.
planted_lab x86_64 races/torn-count
# How soon it is found depends much on the first programs that enter the function.
for seed in 2 3 4 5; do
  "$pmucheck" check --lab torn-count --variant multi-topa --only races --pmu core --around x86_perf_event_update \
    --for 150s --fail-fast --seed $seed --json torn.json >out 2>err || break
done
holds torn.json '.findings | any((.known | not) and .reproduced == .replays and (.program | contains("inject=overflow at=\"x86_perf_event_update\"")))'

exits 0 check --lab arm64 --variant ete --only races --cases 400 --seed 1 --json arm.json
holds arm.json '.rules | any(.id == "race.one-order" and .applied > 100)'
