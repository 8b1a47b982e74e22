#!/usr/bin/env bash
# sandbox.sh TOOLS [ARGUMENT...]: sets up a Podman of its own, builds the images and runs the tests. run.sh starts it
# as root in new mount and process namespaces.
set -euo pipefail
if [ $$ != 1 ]; then
  echo "Run this through ./run test-deploy." >&2
  exit 2
fi
trap 'exit 130' INT TERM
tools=$1
cache=/var/cache/knn-test-deploy # Images and compiled objects, for the next run.
mkdir -p "$cache/tmp"
exec 3>"$cache/lock"
flock 3

use_private_podman() {
  local resolver resolver_file
  resolver=$(cat /etc/resolv.conf)
  resolver_file=$(realpath /etc/resolv.conf)
  mount -t tmpfs -o mode=755 tmpfs /run
  mount -t tmpfs tmpfs /dev/shm
  [ -e "$resolver_file" ] || install -D -m 644 <(echo "$resolver") "$resolver_file"
  cat >/run/storage.conf <<TEXT
[storage]
driver = "overlay"
graphroot = "$cache/storage"
runroot = "/run/containers/storage"
TEXT
  export CONTAINERS_CONF=$PWD/tests/deploy/containers.conf CONTAINERS_STORAGE_CONF=/run/storage.conf TMPDIR=$cache/tmp
}

clear_what_an_interrupted_run_left() {
  podman rm --all --force --time 0
  podman volume prune --force
  buildah rm --all
} >/dev/null

# A minimal Debian from this machine's mirrors stands in for the image that the Dockerfile starts from.
make_base() {
  local name sources
  name=$(awk '$1 == "FROM" { print $2; exit }' Dockerfile)
  podman image exists "$name" && return
  # shellcheck disable=SC2016 # The fields are apt's.
  mapfile -t sources < <(apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u)
  mmdebstrap --variant=minbase --dpkgopt='path-exclude=/usr/share/'{doc,info,locale,man}'/*' bookworm - "${sources[@]}" |
    podman import --quiet --change "ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin" - "$name"
}

build() { podman build --pull-never --network host --format docker --layers "$@"; }

use_private_podman
clear_what_an_interrupted_run_left
make_base
build --tag knn-build --target build . # The tag keeps this stage's layers from being pruned.
build --tag knn-image .
build --tag prometheus-from-debian --file tests/deploy/prometheus.Dockerfile tests/deploy
build --tag idle-for-grafana --file tests/deploy/grafana.Dockerfile tests/deploy
build --tag nats-from-debian --file tests/deploy/nats.Dockerfile "$tools/nats-server/usr/sbin"
podman image prune --force >/dev/null

# In a network namespace the bridges, firewall rules and published ports stay off the machine.
PATH=$tools/docker-compose/bin:$tools/prometheus/usr/bin:$PATH PYTHONPATH=tests/docs \
  unshare --net sh -c 'ip link set lo up && "$@"' sh \
  "$tools/deploy/bin/python" -B -m unittest discover --verbose -s tests/deploy -p 'live_*.py' "${@:2}"
