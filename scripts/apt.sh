# shellcheck shell=bash
# Sourced by scripts that unpack Debian's packages without installing them.

# private_apt DIR ARCHITECTURE: points apt-get at lists of its own in DIR, from this system's Debian
# mirrors, with no hooks and nothing installed.
private_apt() {
  local state=$1 architecture=$2 mirrors
  # shellcheck disable=SC2016 # apt expands these
  mirrors=$(apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' \
    'Origin: Debian' 'Created-By: Packages' 'Component: main' | sort -u)
  if [[ -z $mirrors ]]; then
    echo "${0##*/}: apt knows no Debian mirror; as root, run: apt-get update" >&2
    exit 70
  fi
  mkdir -p "$state/lists/partial" "$state/archives/partial" "$state/sources.list.d"
  touch "$state/status"
  echo "$mirrors" >"$state/sources.list"
  cat >"$state/apt.conf" <<END
#clear APT::Architectures;
#clear APT::Update;
APT::Architecture "$architecture";
APT::Architectures { "$architecture"; };
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Dir::Cache "$state";
Dir::Etc::SourceList "$state/sources.list";
Dir::Etc::SourceParts "$state/sources.list.d";
Dir::State "$state";
Dir::State::status "$state/status";
END
  apt_state=$state
  apt_get -qq update
}

apt_get() {
  apt-get --config-file "$apt_state/apt.conf" "$@"
}

# with_dependencies PACKAGE...: prints their names, and those of all that they need.
with_dependencies() {
  apt_get --simulate --no-install-recommends install "$@" | awk '$1 == "Inst" { print $2 }'
}

# unpack_packages DIR PACKAGE...
unpack_packages() {
  local into=$1 package
  shift
  mkdir -p "$into"
  (cd "$apt_state" && apt_get -qq download "$@")
  for package in "$apt_state"/*.deb; do
    dpkg-deb --extract "$package" "$into"
    rm "$package"
  done
}
