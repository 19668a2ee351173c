#!/bin/sh
# Runs in a lab guest under busybox, for scripts/perf-acceptance.
/bin/busybox --install -s /bin
export PATH=/bin:/usr/bin HOME=/tmp PERF_PAGER=cat
cd /tmp || exit 1

LOOPS=1000
TIMES=20
failures=0

verdict() {
  description=$1
  shift
  if "$@"; then
    echo "ok: $label: $description"
  else
    echo "FAILED: $label: $description"
    head -n 20 errors
    failures=$((failures + 1))
  fi
}

record() {
  rm -f perf.data
  perf record -o perf.data --no-buildid --no-bpf-event "$@" \
    -- /pmucheck-agent workload 3 $LOOPS $TIMES 2>errors
}

dump_shows() {
  perf report -i perf.data -D >dump 2>errors && grep -Eq "$1" dump
}

dump_is_clean() {
  ! grep -Ei 'bad packet|bad record|I_BAD_|I_RESERVED' dump >errors
}

# usage: accepts LABEL PATTERN_OF_A_PACKET RECORD_OPTIONS...
accepts() {
  label=$1
  packet=$2
  shift 2
  verdict "perf record works" record "$@"
  verdict "perf report -D finds packets" dump_shows "$packet"
  verdict "perf report -D finds no bad packet" dump_is_clean
}

# Every taken branch of the loop must be there, unless the device said that it overflowed.
script_shows_loop() {
  perf script -i perf.data --itrace=be -F ip,sym,addr >branches 2>errors || return
  found=$(grep -Ec 'pmucheck_work_3 .*pmucheck_work_3$' branches)
  expected=$(((LOOPS - 1) * TIMES))
  echo "found $found branches of $expected" >errors
  if grep -q ' OVF' dump; then
    [ "$found" -gt $((expected / 2)) ] && [ "$found" -le $expected ]
  else
    [ "$found" -eq $expected ]
  fi
}

script_has_no_error() {
  ! grep 'trace error' branches | grep -v 'Overflow packet' >errors
}

accepts_branches() {
  accepts "$@"
  verdict "perf script shows the workload's branches" script_shows_loop
  verdict "perf script finds no trace error" script_has_no_error
}

check_x86() {
  accepts_branches "intel_pt, user" ' TNT ' -e intel_pt//u
  accepts_branches "intel_pt, user and kernel" ' TIP 0xffff' --per-thread -e intel_pt//
  accepts "intel_pt, snapshot" ' TNT ' --snapshot=e --per-thread -e intel_pt//u
  if [ "$(cat /sys/bus/event_source/devices/intel_pt/caps/psb_cyc)" = 1 ]; then
    accepts_branches "intel_pt, every packet" ' CYC ' --per-thread \
      -e intel_pt/cyc,cyc_thresh=7,mtc,pwr_evt,event,psb_period=0/u
    accepts_branches "intel_pt, address filter" ' TNT ' --per-thread -e intel_pt//u \
      --filter 'filter pmucheck_work_3 @ /pmucheck-agent'
  fi
  # No check for trace errors: perf reads the instruction at each source, and has no kernel image.
  accepts intel_bts ' -> .* (pred|miss)' --per-thread -e intel_bts//u
  verdict "perf script shows the workload's branches" script_shows_loop
}

# The second event must deliver too: perf once broke any event that followed SPE.
check_arm64() {
  # Where there are two SPE PMUs, the first serves only CPU 0.
  taskset -p 1 $$ >/dev/null
  accepts "arm_spe_0 and cycles" ' PC 0x' -e arm_spe_0/period=256/u -e cycles/period=10000/
  verdict "the second event has samples" grep -q PERF_RECORD_SAMPLE dump
  accepts cs_etm I_ATOM --per-thread -e cs_etm//u
}

case $(uname -m) in
  x86_64) check_x86 ;;
  *) check_arm64 ;;
esac
[ $failures -eq 0 ]
