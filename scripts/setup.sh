# shellcheck shell=bash
# Installs what a command lacks. Debian's packages go into the system, and other tools into build/tools.
tools=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/build/tools

# as_root COMMAND...
as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# confined COMMAND...: every process, port and mount of the command is in namespaces that end with it. Some systems let
# only root make them.
confined() {
  local confine=(unshare --map-root-user)
  "${confine[@]}" true 2>/dev/null || confine=(as_root unshare)
  "${confine[@]}" --net --pid --fork --mount-proc --kill-child \
    env KNN_TEST_NAMESPACE=1 PATH="$PATH:/usr/sbin" sh -c 'ip link set lo up && "$@"' sh "$@"
}

# need_packages PACKAGE...
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so install the equivalents of these yourself: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing ${missing[*]}" >&2
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-remove --no-install-recommends \
    "${missing[@]}" >&2
}

# unpack PACKAGE [APT_FLAG...]: downloads a package, and puts its files in build/tools/PACKAGE.
unpack() {
  local download
  mkdir -p "$tools"
  download=$(mktemp -d "$tools/$1.XXXXXX")
  (cd "$download" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$@" && dpkg-deb -x ./*.deb files) >&2
  mv "$download/files" "$tools/$1"
  rm -r "$download"
}

# need_unpacked PACKAGE: a Debian package's files in build/tools/PACKAGE, where installing it would start a service.
need_unpacked() {
  [ -d "$tools/$1" ] && return
  as_root apt-get update -qq >&2
  unpack "$1"
}

# need_nats: build/tools/nats-server/usr/sbin/nats-server, of 2.10 or later: older ones cannot sync every write.
# Debian 12 gets Debian 13's, from the mirror that it already uses, and its own sources stay as they are.
need_nats() {
  local offered mirror private
  [ -d "$tools/nats-server" ] && return
  as_root apt-get update -qq >&2
  offered=$(LC_ALL=C apt-cache policy nats-server | sed -n 's/^ *Candidate: \([0-9]\)/\1/p')
  if dpkg --compare-versions "$offered" ge 2.10; then
    unpack nats-server
    return
  fi
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Codename: bookworm' | sed -n 1p)
  if [ -z "$mirror" ]; then
    echo "apt has no nats-server of 2.10 or later: put one at $tools/nats-server/usr/sbin/nats-server." >&2
    return 1
  fi
  private=$(mktemp -d)
  mkdir "$private/lists"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$private/sources.list"
  local flags=(-o Dir::Etc::SourceList="$private/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o Dir::State::Lists="$private/lists" -o Dir::Cache="$private" -o APT::Sandbox::User="$(id -un)")
  apt-get update -qq "${flags[@]}" >&2
  unpack nats-server "${flags[@]}"
  rm -r "$private"
}

# need_python NAME PIP_ARGUMENT...: a virtual environment in build/tools/NAME.
need_python() {
  local folder=$tools/$1
  need_packages python3 python3-venv
  [ -x "$folder/bin/pip" ] || python3 -m venv "$folder"
  "$folder/bin/pip" install --quiet "${@:2}" >&2
}

# need_client NAME PIP_ARGUMENT...: the same with the checkout's Python client, whose messages are generated afresh.
need_client() {
  need_python "$@" --editable "${tools%/build/tools}/client/python"
}

# need_conda PACKAGE [OTHER...]: packages of conda-forge in build/tools/PACKAGE.
need_conda() {
  compgen -G "$tools/$1/conda-meta/$1-*.json" >/dev/null && return
  if ! command -v micromamba >/dev/null; then
    echo "$1 comes from conda-forge: install micromamba and run this again." >&2
    return 1
  fi
  micromamba create --quiet --yes --prefix "$tools/$1" --override-channels --channel conda-forge "$@" >&2
}
