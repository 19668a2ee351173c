#!/bin/bash
# Builds that are killed or run out of room, and the cache, on a toy tree that builds at once.
# shellcheck source=tests/end_to_end/common.sh
source "$(dirname "$0")/common.sh"

export PMUCHECK_CACHE=$PWD/cache
mkdir -p tree/kernel/events tree/scripts tree/include/uapi/linux
touch tree/scripts/Makefile.lib
echo '#define PERF_EVENT_IOC_UNHEARD_OF 99' >tree/include/uapi/linux/perf_event.h
echo stock >tree/kernel/events/core.c
cat >tree/Makefile <<'END'
allnoconfig: ; cp $(O)/wanted.config $(O)/.config
bzImage: $(O)/core.o $(O)/arch/x86/events/intel/pt.o
	mkdir -p $(O)/arch/x86/boot && cp $< $(O)/arch/x86/boot/bzImage && touch $(O)/System.map
	cp $(O)/arch/x86/events/intel/pt.o $(O)/vmlinux
$(O)/core.o: kernel/events/core.c
	sh scripts/compile $< $@
$(O)/%/pt.o:
	mkdir -p $(@D) && touch $(@D)/pt.gcno && $(CROSS_COMPILE)gcc -c -xc /dev/null -o $@
END
mkfifo compiling never
cat >tree/scripts/compile <<END
grep -q full "\$1" && exec cp "\$1" /dev/full
grep -q broken "\$1" && exit 1
if [ -n "\$STALL" ]; then
  echo half >"\$2"
  exec 3>"$PWD/compiling"
  echo >&3
  read -r line <"$PWD/never"
fi
cp "\$1" "\$2"
END
for word in patched full broken; do
  printf '%s\n' "Subject: [PATCH] make it $word" '' '--- a/kernel/events/core.c' '+++ b/kernel/events/core.c' \
    '@@ -1 +1 @@' -stock "+$word" >$word.eml
done
build=(lab build --arch x86_64 --source tree)

# gives WORD ARGUMENT...: the lab that is built has that for a kernel.
gives() {
  exits 0 "${build[@]}" "${@:2}"
  [[ $(cat "$(cat out)/kernel") == "$1" ]] || fail "the kernel is $(cat "$(cat out)/kernel"), not $1"
}

gives stock
says err "no program can use this tree's PERF_EVENT_IOC_UNHEARD_OF"
for signal in TERM KILL; do
  STALL=1 "$pmucheck" "${build[@]}" --patch patched.eml --out killed 2>/dev/null &
  exec 3<compiling
  read -r -u 3
  exits 0 cache clean --all
  says err "since a build is running"
  kill -$signal $!
  # The pipe closes only when the compiler, which is make's child, has ended.
  timeout 120 cat <&3 || fail "SIG$signal left the compiler running"
  # The half-written object is newer than its source.
  gives patched --patch patched.eml --out "after-$signal" --json lab.json
  gives stock --out "stock-after-$signal"
done
holds lab.json '.applied == ["[PATCH] make it patched"]'
gives patched --patch patched.eml
says err "applied [PATCH] make it patched"

exits 70 "${build[@]}" --patch full.eml
says err "the disk is full"
exits 64 "${build[@]}" --patch broken.eml
says err "does not build"

mkdir cache/labs/not-ours
exits 0 cache --json cache.json
holds cache.json '[.entries[].kind] | unique == ["build-tree", "lab", "patched-lab"]'
exits 0 cache clean
exits 0 cache --json cache.json
holds cache.json '[.entries[].kind] == ["lab"] and .entries[0].bytes > 0'
exits 0 cache clean --all
[[ $(ls cache/labs) == not-ours ]] || fail "after cleaning, the labs are $(ls cache/labs)"
exits 64 cache empty

unset HOME XDG_CACHE_HOME PMUCHECK_CACHE
exits 64 lab build --arch x86_64
says err "no home directory"
[[ ! -e .cache ]] || fail "a cache was made in the current directory"
