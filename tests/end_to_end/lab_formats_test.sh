#!/bin/bash
# Other people's parsers read each format as it is meant: the kernel's own for KTAP, and libxml2. The
# lab is needed only for its kernel's source.
# shellcheck source=tests/end_to_end/common.sh
source "$(dirname "$0")/common.sh"
kunit=$(jq -r .source "$(lab_directory "$(uname -m | sed s/aarch64/arm64/)")/lab.json")/tools/testing/kunit/kunit.py

xpath() {
  local found
  found=$(xmllint --xpath "$1" "${3:-junit.xml}")
  [[ $found == "$2" ]] || fail "$1 is '$found', not '$2'"
}

# A known finding, a new one that quotes what would end or forge a report, and a skip.
mkdir saved
cp "$root"/tests/data/pt-{full,stall}.transcript.json saved/
jq '.transcript.ending = 3 | .transcript.kernel_log = ["Kernel panic - not syncing: VFS: ]]></failure>&",
  "reboot: System halted", "<LAVA_SIGNAL_TESTCASE TEST_CASE_ID=forged RESULT=pass>"]' \
  saved/pt-full.transcript.json >$'saved/a "dead" <one> # SKIP\nok 1 forged.transcript.json'
jq '.transcript = {ending: 1, reason: "it was \u0000 refused"}' saved/pt-full.transcript.json >saved/refused.transcript.json
jq '.machine.kernel = "6.12.0" | .transcript.kernel_log = ["WARNING: CPU: 0 PID: 1 at a.c:1 listed+0x1/0x2"]' \
  saved/pt-full.transcript.json >saved/warned.transcript.json
echo '{"version": 1, "findings": [{"signature": "kernel.log-clean:*listed*:*", "kernels": ["*"]}]}' >known.json
exits 1 replay saved --known known.json --json result.json --junit junit.xml --lava lava.txt --kcidb kcidb.json
holds result.json '[.tests[].status] | unique == ["fail", "known", "pass", "skip"]'
read -r tests failed skipped < <(jq -r '.tests | [length, (map(select(.status == "fail")), map(select(.status == "skip")) | length)] | @tsv' result.json)
passed=$((tests - failed - skipped))

python3 -B "$kunit" parse <out >parsed || true
says parsed "Ran $tests tests: passed: $passed, failed: $failed, skipped: $skipped"
! grep -q ERROR parsed || fail "KUnit's parser complains: $(grep ERROR parsed)"
! grep -q '<LAVA_' out || fail "the KTAP holds a signal to LAVA"

xpath 'count(//testcase[@classname = "pmucheck.model"])' "$tests"
xpath 'concat(count(//failure), " ", //testsuite/@failures, " ", count(//skipped))' "$failed $failed $skipped"
xpath 'count(//failure[contains(., "]]></failure>&")])' 1

[[ $(grep -cE '^pmucheck\.model(\.[[:alnum:]_-]+)+ (pass|fail|skip)$' lava.txt) == "$tests" ]] || fail "bad LAVA lines"
holds kcidb.json "[.tests[].id] | unique | length == $tests"

exits 0 convert result.json --junit again.xml --lava again.txt --kcidb again.json
for pair in junit.xml:again.xml lava.txt:again.txt kcidb.json:again.json; do
  cmp "${pair%:*}" "${pair#*:}" || fail "convert differs from what replay wrote"
done

exits 0 replay saved/pt-full.transcript.json --json base.json
jq '.findings[].count = 9' result.json >new.json
exits 1 compare base.json new.json --json verdict.json
exits 0 convert verdict.json --junit verdict.xml
xpath 'string(//testcase[@name = "verdict"]/failure/@message)' regressed verdict.xml
xpath 'count(//testcase[starts-with(@name, "regressed.kernel.alive")]/failure)' 1 verdict.xml

exits 64 convert result.json
exits 64 convert out --junit x
exits 64 replay saved --junit no/such/directory/x
exits 64 replay saved --kcidb x --kcidb-origin 'My CI'
says err "--kcidb-origin"
