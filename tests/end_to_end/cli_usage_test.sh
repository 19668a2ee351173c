#!/bin/bash
# Bad input gets its cause, its place and exit 64, before anything is built or run.
# shellcheck source=tests/end_to_end/common.sh
source "$(dirname "$0")/common.sh"
export PMUCHECK_CACHE=$scratch/cache

printf 'pmucheck-program 1\nopen a task-clock\nmap a pages=many\n' >bad.pmu
exits 64 replay --lab x86_64 bad.pmu
says err "bad.pmu:3: 'many' is not a value for 'pages'"
exits 64 replay missing.pmu
says err "cannot read missing.pmu"
exits 64 replay /dev/zero
says err "limit"
mkdir empty
exits 64 replay empty

for arguments in "--cases -1" "--seed x" "--for soon" "--rule nothing.*" "--pmu intel-pt" "--known bad.pmu" \
  "--json no/such/dir/x" "--lab nowhere" "--lab arm64 --variant nope" "--kernel bad.pmu" "--free-running" "--frobnicate"; do
  read -ra words <<<"$arguments"
  exits 64 check "${words[@]}"
done
exits 64 lab build --arch x86_64 --source empty
says err "not a Linux source tree"
exits 64 explain no.such-rule
[[ ! -e cache ]] || fail "something was built"

exits 0 rules --json rules.json
holds rules.json '.rules | length >= 20 and any(.id == "aux.head-monotonic")'
exits 0 explain aux.head-monotonic:moved-back:intel_pt
says out perf_aux_output_end

# Saved transcripts need no target, whichever architecture they come from.
exits 0 replay "$root/tests/data" --trace --json saved.json
says out "AUX offset=0"
holds saved.json '.findings == [] and .programs >= 10'
