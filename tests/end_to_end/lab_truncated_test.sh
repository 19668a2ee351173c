#!/bin/bash
# A public defect of the stock kernel is found from generated programs, and its fix makes it go.
# shellcheck source=tests/end_to_end/common.sh
source "$(dirname "$0")/common.sh"

signature=aux.truncated-stops:still-enabled:intel_pt
search=(--variant multi-topa --pmu intel_pt --only generated --cases 800 --seed 1 --rule aux.truncated-stops)

exits 1 check --lab x86_64 "${search[@]}" --known /dev/null --json stock-result.json
take_program stock-result.json "$signature" 10

planted_lab x86_64 truncated-fix
exits 0 check --lab truncated-fix "${search[@]}" --known /dev/null --json fixed.json
holds fixed.json '.rules[0].applied > 0 and .rules[0].violated == 0'
exits 0 replay --lab truncated-fix --known /dev/null --repeat 10 found.pmu "$root/corpus/regressions"

echo 'not a patch' >bad.patch
exits 64 lab build --arch x86_64 --patch bad.patch --out bad
