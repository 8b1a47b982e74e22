#!/usr/bin/env bash
# boot.sh PACKAGES_DIR RECIPE: boots a scratch Debian that has only systemd and the packages' declared dependencies,
# with no network, and runs service.sh in it. RECIPE holds the manual's commands that secure the service. Needs root.
set -euo pipefail
packages=$(realpath "$1") recipe=$(realpath "$2")
cd "$(dirname "$0")/../.."
# shellcheck source=tests/package/checks.sh
source tests/package/checks.sh

# Mounts and processes end with these namespaces, whatever happens.
isolated() { unshare --mount --pid --fork --mount-proc --kill-child "$@"; }

root=$(mktemp -d)
chmod 755 "$root"
# The scratch systemd makes its control groups under these. It needs the same name in each hierarchy.
groups=()
clean_up() {
  rm -rf --one-file-system "$root"
  for group in "${groups[@]}"; do find "$group" -type d -delete; done
}
trap clean_up EXIT
for hierarchy in $(findmnt -no TARGET -t cgroup2) $(findmnt -no TARGET -t cgroup -O name=systemd); do
  mkdir "$hierarchy/knn-${root##*/}"
  groups+=("$hierarchy/knn-${root##*/}")
done

needed=$(for package in "$packages"/knn{,d}_*.deb; do dpkg-deb --field "$package" Depends; done |
  sed 's/ ([^)]*)//g' | paste -sd ,)
# shellcheck disable=SC2016 # The fields are apt's.
mapfile -t sources < <(apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u)
release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
quietly isolated mmdebstrap --variant=essential --include="systemd,$needed" --dpkgopt=force-unsafe-io \
  "$release" "$root" "${sources[@]}"

mkdir "$root/test"
cp "$packages"/knn{,d}_*.deb tests/package/{checks,service}.sh data/penguins/train.csv "$root/test"
cp "$recipe" "$root/test/secure.sh"
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 \
  -keyout "$root/test/server.key" -out "$root/test/server.pem" 2>/dev/null

# systemd.run= runs a command at boot, and then exits with its status. A new /run keeps nspawn's files off this machine.
boot() (
  for group in "${groups[@]}"; do echo "$BASHPID" >"$group/cgroup.procs"; done
  isolated sh -c 'mount -t tmpfs tmpfs /run && exec "$@"' - \
    timeout 240 systemd-nspawn --quiet --directory "$root" --register=no --keep-unit --link-journal=no \
    --private-network --console=read-only --boot systemd.run=/test/service.sh
)

status=0
boot >"$root/test/console" 2>&1 || status=$?
cat "$root/test/log" || fail "the system did not boot: $(cat "$root/test/console")"
[ "$status" = 0 ] || fail "the scratch system ended with status $status"
