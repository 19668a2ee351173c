#!/bin/bash
# One campaign on two sshd of our own, on loopback, each driving a lab guest. One is lost midway.
# shellcheck source=tests/end_to_end/common.sh
source "$(dirname "$0")/common.sh"
export PMUCHECK=$pmucheck
spread=("$root/scripts/spread" --hosts hosts --work campaign --every 2 --ssh-config "ssh config"
  --remote-tool "$pmucheck" -- --lab lab --known ../all-known.json)
declare -A servers

family_of() {
  local child
  echo "$1"
  for child in $(pgrep --parent "$1"); do family_of "$child"; done
}

power_off() {
  # shellcheck disable=SC2046 # one word for each process
  kill -KILL $(family_of "$1") 2>/dev/null || true
}

clean_up() {
  local id
  for id in "${servers[@]}" ${spreading:-}; do power_off "$id"; done
  rm -rf "$scratch"
}
trap clean_up EXIT

has_settled() { [[ -s $1/pid ]] || ! kill -0 "${servers[$1]}" 2>/dev/null; }

# start_host NAME ARCH: its directory stands for its home.
start_host() {
  local port
  mkdir "$1"
  ln -s "$(lab_directory "$2")" "$1/lab"
  cat >"$1/sshd_config" <<END
ListenAddress 127.0.0.1
HostKey $scratch/host_key
AuthorizedKeysFile $scratch/key.pub
AuthenticationMethods publickey
StrictModes no
PidFile $scratch/$1/pid
ForceCommand cd $scratch/$1 && exec bash -c "\$SSH_ORIGINAL_COMMAND"
END
  for port in $(shuf -i 20000-30000 -n 10); do
    /usr/sbin/sshd -D -p "$port" -f "$scratch/$1/sshd_config" -E "$scratch/$1/log" &
    servers[$1]=$!
    await "$1's sshd" has_settled "$1"
    [[ ! -s $1/pid ]] || break
  done
  [[ -s $1/pid ]] || fail "sshd did not start: $(cat "$1/log")"
  printf 'Host %s\n  Port %s\n' "$1" "$port" >>"ssh config"
  echo "$1" >>hosts
}

# has DIR FILTER: the campaign there satisfies the jq filter.
has() {
  rm -f now.json
  "$pmucheck" status "$1" --json now.json >/dev/null 2>&1 || true
  jq -e "$2" now.json >/dev/null 2>&1
}

still_has() {
  kill -0 "$spreading" 2>/dev/null || fail "spread ended early: $(cat err)"
  has "$@"
}

# spread_exits STATUS_PATTERN COMMAND...
spread_exits() {
  local status=0
  "${@:2}" >out 2>err || status=$?
  [[ $status =~ ^($1)$ ]] || fail "spread gave $status, not $1: $(cat err)"
}

ssh-keygen -q -t ed25519 -N '' -f key
ssh-keygen -q -t ed25519 -N '' -f host_key
echo "ours $(cat host_key.pub)" >known_hosts
((EUID != 0)) || mkdir -p /run/sshd
cat >"ssh config" <<END
HostName 127.0.0.1
HostKeyAlias ours
IdentityFile $scratch/key
IdentitiesOnly yes
UserKnownHostsFile $scratch/known_hosts
END
# So that no time goes on shrinking.
echo '{"version": 1, "findings": [{"signature": "*:*:*", "kernels": ["*"]}]}' >all-known.json
# Only the doomed host has Intel's PMUs, so its findings can come from nowhere else.
start_host doomed x86_64
start_host steady arm64

"${spread[@]}" >out 2>err &
spreading=$!
await "a finding from the doomed host" still_has campaign/merged '.findings | any(.pmu | startswith("intel"))'
collected=$(jq -c '[.findings[].signature]' now.json)
power_off "${servers[doomed]}"
unset 'servers[doomed]'
rm -rf doomed
await "the steady host's campaign" still_has campaign/hosts/steady '.programs > 0'
await "more from the steady host" still_has campaign/hosts/steady ".programs > $(jq .programs now.json)"
kill "$spreading"
status=0
wait "$spreading" || status=$?
unset spreading
((status == 0)) || fail "an interrupted spread gave $status: $(cat err)"
await "the steady host to stop" has steady/pmucheck-campaign '.running == false'

# The same command resumes, without the lost host. So short a run may get no program in.
spread_exits '0|4' "${spread[@]}" --for 1s --no-seeds
says err "doomed was lost"
says err "resuming after"
has campaign/merged "$collected - [.findings[].signature] == []" || fail "one of $collected was lost"
holds now.json '[.pmus[].name] | contains(["intel_pt", "cs_etm"])'
programs=$(jq .programs now.json)
has campaign/hosts/doomed true
programs=$((programs - $(jq .programs now.json)))
has steady/pmucheck-campaign ".programs == $programs" || fail "the merged count is not the hosts' sum"
echo "kept from before the loss: $collected"

# A new finding on any host, even a lost one, fails the whole.
sed -i 's/"known": *true/"known": false/' campaign/hosts/doomed/findings/*/finding.json
rm -r campaign/merged
echo doomed >lost
spread_exits 1 "${spread[@]:0:2}" lost "${spread[@]:3}"

# Options reach the host as they were given, whatever a shell or parallel would make of them.
# shellcheck disable=SC2016
odd='a b;$(touch injected){}{= die =}'
spread_exits 64 "${spread[@]:0:4}" other "${spread[@]:5}" --for "$odd"
says err "$odd"
