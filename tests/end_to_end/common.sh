# shellcheck shell=bash
# Sourced by each test, whose first argument is the pmucheck to try.
set -euo pipefail

pmucheck=$(realpath "$1")
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# exits STATUS ARGUMENTS...: runs pmucheck, and leaves its output in ./out and ./err.
exits() {
  local wanted=$1 status=0
  shift
  "$pmucheck" "$@" >out 2>err || status=$?
  if ((status != wanted)); then
    grep -v '^ok' out | head -150 >&2 || true
    cat err >&2
    fail "pmucheck $* gave $status, not $wanted"
  fi
}

# says FILE TEXT
says() {
  grep -qF -- "$2" "$1" || fail "$1 lacks '$2': $(head -c 2000 "$1")"
}

# holds FILE FILTER: the jq filter must give true.
holds() {
  jq -e "$2" "$1" >/dev/null || fail "$1 does not satisfy: $2; the last run said: $(grep -v '^ok' out | tail -40)"
}

# planted_patch ARCH NAME: turns the edit tests/planted/NAME.sed into ./NAME.patch.
planted_patch() {
  local edit=$root/tests/planted/$2.sed file source
  exits 0 lab build --arch "$1" --json stock.json
  source=$(jq -r .source stock.json)
  file=$(sed -n '1s/^# //p' "$edit")
  if sed -f "$edit" "$source/$file" | diff -u --label "a/$file" --label "b/$file" "$source/$file" - >"${2##*/}.patch"; then
    fail "$2 changes nothing"
  fi
}

# planted_lab ARCH NAME: links ./NAME to a lab with that edit. It is in the cache, for tests to share.
planted_lab() {
  planted_patch "$@"
  exits 0 lab build --arch "$1" --patch "${2##*/}.patch"
  ln -s "$(cat out)" "${2##*/}"
}

# take_program FILE SIGNATURE MOST_STEPS: writes that finding's shrunk program to ./found.pmu.
take_program() {
  jq -rj --arg signature "$2" '.findings[] | select(.signature == $signature) | .program' "$1" >found.pmu
  [[ -s found.pmu ]] || fail "$1 lacks $2; it has: $(jq -r '.findings[].signature' "$1")"
  (($(wc -l <found.pmu) - 1 <= $3)) || fail "more than $3 steps: $(cat found.pmu)"
}

# check_whole_lab ARCH ARGUMENTS...: a check that must be clean, and skip no scenario.
check_whole_lab() {
  exits 0 doctor --lab "$1" --json doctor.json
  holds doctor.json '.cpus == [0, 1]'
  exits 0 check --lab "$@" --json result.json
  holds result.json '[.cases[] | select(.name | contains(".scenario."))] | length > 30 and all(.status != "skip")'
  holds result.json '[.pmus[] | select(.backing == "hardware")] == []'
}

# lab_directory ARCH: prints where the stock lab is. $PMUCHECK_LABS may hold ready ones.
lab_directory() {
  if [[ -n ${PMUCHECK_LABS:-} ]]; then
    echo "$PMUCHECK_LABS/$1"
  else
    "$pmucheck" lab build --arch "$1"
  fi
}

# await WHAT COMMAND...: waits until the command succeeds.
await() {
  local deadline=$((SECONDS + 900))
  until "${@:2}"; do
    ((SECONDS < deadline)) || fail "gave up waiting for $1"
    sleep 0.5
  done
}
