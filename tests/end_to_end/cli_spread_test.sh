#!/bin/bash
# scripts/spread refuses bad input with its cause and place, before it reaches for any host.
# shellcheck source=tests/end_to_end/common.sh
source "$(dirname "$0")/common.sh"
pmucheck=$root/scripts/spread
echo 'ProxyCommand false' >nowhere
usual=(--ssh-config nowhere --hosts hosts --work campaign)

exits 0 --help
says out --remote-work
exits 64 "${usual[@]}"
says err "cannot read hosts"
printf '# none\r\n\n' >hosts
exits 64 "${usual[@]}"
says err "lists no host"
for host in -v 'b;c' ../b 'b c' a; do
  printf 'a # first\r\n%s' "$host" >hosts
  exits 64 "${usual[@]}"
  says err "hosts:2: "
done
echo a >hosts
exits 64 "${usual[@]}" --every 1m
exits 64 "${usual[@]}" --remote-work 'x y'
exits 64 "${usual[@]}" --lab x86_64
says err "go after --"
exits 64 "${usual[@]}" --every
[[ ! -e campaign ]] || fail "a work directory was made"
