#!/bin/sh
# Runs a check inside a LAVA test shell, and hands each result to LAVA. Busybox is enough.
#
# usage: run.sh PMUCHECK OPTIONS
set -uf

rm -f result.txt
# shellcheck disable=SC2086 # one word for each option
"$1" check --lava result.txt --json result.json $2 >result.ktap
status=$?
cat result.ktap

suite=pmucheck
if [ -f result.txt ]; then
  while read -r name result <&3; do
    lava-test-case "$name" --result "$result"
    case $name in pmucheck.model.*) suite=pmucheck.model ;; esac
  done 3<result.txt
fi

# Without this, a run that failed before its first result would look clean.
case $status in
  0) result=pass ;;
  4) result=skip ;;
  *) result=fail ;;
esac
lava-test-case "$suite.exit-status" --result "$result"
