# shellcheck shell=bash
# Sourced instead of common.sh by what validates patches and runs exported programs.
# shellcheck source=tests/end_to_end/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# patch_from EDIT SOURCE: prints a diff of the file that the edit's first line names.
patch_from() {
  local file
  file=$(sed -n '1s/^# //p' "$1")
  ! sed -f "$1" "$2/$file" | diff -u --label "a/$file" --label "b/$file" "$2/$file" -
}

# compile_c ARCH FILE: makes ./files/test, without a warning.
compile_c() {
  mkdir -p files
  "${1/arm64/aarch64}-linux-gnu-gcc" -O2 -Wall -Wextra -Werror -static -pthread "$2" -o files/test
}

# status_of_c LAB VARIANT: prints how ./files/test ends there. 70 is the death of the guest.
status_of_c() {
  local status=0
  "$pmucheck" lab exec --lab "$1" --variant "$2" --timeout 60s --files files -- /test >c.out 2>&1 || status=$?
  echo "$status"
}
