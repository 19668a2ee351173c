#!/bin/bash
# The ssh target, in the safe tier, against an sshd of our own that listens on no port.
# shellcheck source=tests/end_to_end/common.sh
source "$(dirname "$0")/common.sh"

ssh-keygen -q -t ed25519 -N '' -f key
ssh-keygen -q -t ed25519 -N '' -f host_key
echo "board $(cat host_key.pub)" >known_hosts
mkdir board-tmp
((EUID != 0)) || mkdir -p /run/sshd
cat >sshd_config <<END
HostKey $scratch/host_key
AuthorizedKeysFile $scratch/key.pub
StrictModes no
ForceCommand $scratch/login
END
cat >ssh_config <<END
Host board
  ProxyCommand sh -c 'test ! -e $scratch/down && exec /usr/sbin/sshd -i -f $scratch/sshd_config -E $scratch/sshd.log'
  IdentityFile $scratch/key
  IdentitiesOnly yes
  UserKnownHostsFile $scratch/known_hosts
END
# While ./doomed exists, the next agent gets no program: the board panics as one arrives.
cat >login <<END
#!/bin/sh
export TMPDIR=$scratch/board-tmp
echo "Welcome, from a talkative profile"
case \$SSH_ORIGINAL_COMMAND in *serve*)
  if rm $scratch/doomed 2>/dev/null; then
    head -c $(stat -c %s "$pmucheck-agent") | sh -c "\$SSH_ORIGINAL_COMMAND"
    head -c 1 >/dev/null
    printf '[ 9.1] Kernel panic - not syncing: rehearsed\r\n' >>$scratch/console
    exec touch $scratch/down
  fi ;;
esac
exec sh -c "\$SSH_ORIGINAL_COMMAND"
END
chmod +x login
board=(--ssh board --ssh-config ssh_config)
printf 'pmucheck-program 1\nopen a task-clock:u\nread a\n' | tee 1.pmu >2.pmu
printf 'pmucheck-program 1\nopen a dummy target=all cpu=0\n' >wide.pmu

exits 0 doctor --json here.json
exits 0 doctor "${board[@]}" --json there.json
holds there.json ".kernel == $(jq .kernel here.json)"
exits 4 replay "${board[@]}" wide.pmu
says out "cannot run here, because"

touch down
exits 70 replay "${board[@]}" 1.pmu
says err "cannot reach 'board' by ssh"
exits 70 replay "${board[@]}" --reset-cmd false 1.pmu
says err "--reset-cmd failed"

# Where perf is forbidden, no program gets as far as the board's kernel.
jq -e '.missing | all(.subject != "perf_event_open")' here.json >/dev/null || exit 0
touch doomed
echo "[ 1.0] Kernel panic - not syncing: stale" >console
exits 1 replay "${board[@]}" --console console --reset-cmd 'rm down && echo >>resets' --json lost.json 1.pmu 2.pmu
says err "in flight"
holds lost.json '[.findings[].signature] == ["kernel.alive:panic-rehearsed:kernel"] and .cases[1].status != "fail"'
[[ $(wc -l <resets) == 2 ]] || fail "the board was reset $(wc -l <resets) times, not twice"

echo >key.pub
exits 64 replay "${board[@]}" 1.pmu
says err "Permission denied"
exits 64 replay --ssh=-oProxyCommand=x 1.pmu
exits 64 replay "${board[@]}" --console missing 1.pmu
exits 64 replay --reset-cmd true 1.pmu
[[ -z $(ls board-tmp) ]] || fail "the agent was left on the board"
