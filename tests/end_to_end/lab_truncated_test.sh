#!/bin/bash
# A public defect of the stock kernel is found from generated programs, and its fix makes it go.
# shellcheck source=tests/end_to_end/patches.sh
source "$(dirname "$0")/patches.sh"

signature=aux.truncated-stops:still-enabled:intel_pt
search=(--variant multi-topa --pmu intel_pt --only generated --cases 800 --seed 1 --rule aux.truncated-stops)

exits 1 check --lab x86_64 "${search[@]}" --known /dev/null --json stock-result.json
take_program stock-result.json "$signature" 10

planted_lab x86_64 truncated-fix
exits 0 check --lab truncated-fix "${search[@]}" --known /dev/null --json fixed.json
holds fixed.json '.rules[0].applied > 0 and .rules[0].violated == 0'
exits 0 replay --lab truncated-fix --known /dev/null --repeat 10 found.pmu "$root/corpus/regressions"

# The README's example, as C.
sed -n '/^ *pmucheck-program 1$/,/^$/p' "$root/README.md" >readme.pmu
exits 1 replay --lab x86_64 --variant multi-topa --known /dev/null --json readme.json readme.pmu
exits 0 export readme.json --out readme.c
(($(wc -l <readme.c) <= 120)) || fail "the C has $(wc -l <readme.c) lines"
compile_c x86_64 readme.c
[[ $(status_of_c x86_64 multi-topa) == 1 ]] || fail "the C does not fail with the bug: $(cat c.out)"
[[ $(status_of_c truncated-fix multi-topa) == 0 ]] || fail "the C fails without the bug: $(cat c.out)"

echo 'not a patch' >bad.patch
exits 64 lab build --arch x86_64 --patch bad.patch --out bad
