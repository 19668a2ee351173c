#!/bin/bash
# The self-contained build, alone in a guest, acts as a kselftest; and what it surveys there can be
# judged here. With PMUCHECK_BUNDLE=arm64 this tries the other one, which takes minutes to compile.
# shellcheck source=tests/end_to_end/common.sh
source "$(dirname "$0")/common.sh"
architecture=${PMUCHECK_BUNDLE:-$(uname -m | sed s/aarch64/arm64/)}
lab=$(lab_directory "$architecture")
guest=(lab exec --lab "$lab" --files board)

"$root/scripts/bundle" "$architecture" bundle.tar.gz
mkdir board
tar -C board -xf bundle.tar.gz

exits 0 "${guest[@]}" -- /pmucheck/pmucheck check --cases 30
says out "KTAP version 1"
grep -qE '^ok [0-9]+ (intel_pt|cs_etm)\.trace\.workload-present$' out || fail "no trace was decoded: $(cat out)"
grep -qE '^ok [0-9]+ corpus\.[a-z0-9-]+$' out || fail "the corpus did not run"
grep -qE '^# PMU (intel_pt|cs_etm): model$' out || fail "the models are not labelled"
! grep -q '^# PMU .*: hardware' out || fail "a model passes for hardware"
exits 4 "${guest[@]}" -- /pmucheck/pmucheck check --pmu "$([[ $architecture == arm64 ]] && echo intel_pt || echo cs_etm)"
exits 64 "${guest[@]}" -- /pmucheck/pmucheck check --lab x86_64
says out "builds no lab"

# The guest's output is text, so the archive needs a shell to come out.
[[ -z ${PMUCHECK_BUNDLE:-} ]] || exit 0
cp /bin/busybox board/
exits 0 "${guest[@]}" --free-running -- /busybox sh -c \
  '/pmucheck/pmucheck survey /tmp/a --only scenarios --system-wide >/dev/null 2>&1 && /busybox base64 /tmp/a'
base64 -d out >survey.tar.gz
exits 0 review survey.tar.gz --model none --json review.json
holds review.json '.cases | any((.name | endswith(".scenario.cpu-wide")) and .status != "skip")'
holds review.json '[.pmus[].backing] | unique == ["model", "software"]'
tar -xOf survey.tar.gz --wildcards '*.scenario.cpu-wide.*json' >wide.json
holds wide.json '.transcript.redacted and ([.transcript.steps[].rings[]? | .aux, .records] | all(. == null))'
