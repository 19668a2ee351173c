#!/bin/bash
# The safe tier on this machine, briefly.
# shellcheck source=tests/end_to_end/common.sh
source "$(dirname "$0")/common.sh"

exits 0 doctor --json doctor.json
holds doctor.json '.tier == "safe"'
if jq -e '.missing | any(.subject == "perf_event_open")' doctor.json >/dev/null; then
  exits 4 check
  says out "SKIP"
  exit 0
fi

# Scenarios alone must be clean on any kernel; generated programs may meet a defect that is not yet
# listed for this one.
exits 0 check --only scenarios --json result.json
says out "KTAP version 1"
holds result.json '.programs > 5 and (.cases | any(.name == "software.scenario.count" and .status == "pass"))'
exits 0 check --only generated --cases 200 --seed 1 --rule 'leak.*' --rule 'open.*' --json generated.json
holds generated.json '.programs == 200 and (.rules | any(.id == "open.bad-fields" and .applied > 0))'

# Ctrl-C goes to the whole process group, and must not cost the result or look like a dead agent.
status=0
timeout --preserve-status --signal=INT 3 "$pmucheck" check --for 10m --rule 'kernel.alive' --json cut.json >out || status=$?
((status == 0)) || fail "an interrupted check gave $status"
holds cut.json '.findings == [] and (.cases | any(.reason == "interrupted"))'

absent=cs_etm
[[ $(uname -m) == x86_64 ]] || absent=intel_pt
exits 4 check --pmu "$absent"
says out "ok 1 $absent.present # SKIP"
exits 1 check --require "$absent" --only generated --cases 1
says out "not ok"

printf 'pmucheck-program 1\nopen a dummy:u target=all cpu=0\n' >wide.pmu
exits 4 replay wide.pmu
says out "cannot run here, because a CPU-wide event needs --system-wide"

if ((EUID == 0)) && (($(cat /proc/sys/kernel/perf_event_paranoid) <= 2)); then
  # Copies, since the build directory may be closed to other users.
  chmod 755 "$scratch"
  cp "$pmucheck" "$pmucheck-agent" .
  setpriv --reuid 65534 --regid 65534 --clear-groups ./pmucheck check --only scenarios --known /dev/null >out ||
    fail "check failed without root: $(grep -v '^ok' out)"
  says out "software.scenario.count"
fi
