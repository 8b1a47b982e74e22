#!/usr/bin/env bash
# Takes the package knnd through its life. boot.sh runs this inside a scratch system; it is not for a real one.
set -euo pipefail
cd /test
exec >log 2>&1
# shellcheck source=tests/package/checks.sh
source ./checks.sh
trap '[ $? = 0 ] || journalctl --unit knnd --lines 30 --no-pager' EXIT

property() { systemctl show knnd --value --property "$1"; }
install_server() { quietly dpkg --install knnd_*.deb; }
wait_for_server() {
  for _ in {1..100}; do
    knn list >/dev/null 2>&1 && return
    sleep 0.2
  done
  fail "the server does not answer: $(knn list 2>&1)"
}
expect_points() {
  wait_for_server
  knn describe penguins --json | grep -Eq '"point_count": ?258\b' || fail "the points are gone"
}

echo "Installing starts a confined server as its own user"
quietly dpkg --install knn_*.deb
install_server
wait_for_server
expect '' sh -c 'systemd-analyze verify --man=no knnd.service 2>&1'
expect enabled systemctl is-enabled knnd
expect knnd stat --format %U "/proc/$(property MainPID)"
expect 'knnd 700' stat --format '%U %a' /var/lib/knnd
expect $'CapBnd:\t0000000000000000' grep ^CapBnd "/proc/$(property MainPID)/status"
refused 'Read-only file system' nsenter --mount --target "$(property MainPID)" touch /var/lib/elsewhere
quietly knn import penguins train.csv --label species
quietly knn classify penguins train.csv

echo "It comes back after a crash, and stops cleanly"
kill -KILL "$(property MainPID)"
expect_points
expect 1 property NRestarts
systemctl stop knnd
expect success property Result
journalctl --sync
journalctl --identifier knnd --output cat | grep '"event":"stopped"' >/dev/null || fail "it did not log its stop"

echo "The settings file turns on keys and TLS"
echo "read-write 0123456789abcdef" >keys
sudo() { "$@"; }
# shellcheck source=/dev/null
source ./secure.sh >/dev/null
export KNN_API_KEY=0123456789abcdef KNN_TLS_CA=/test/server.pem
expect_points
KNN_API_KEY=fedcba9876543210 refused "API key" knn list

echo "An upgrade restarts it with the same settings and points"
before=$(property MainPID)
install_server
expect_points
[ "$(property MainPID)" != "$before" ] || fail "the old server is still running"

echo "Removing stops it, and installing again starts it"
quietly dpkg --remove knnd
expect inactive systemctl is-active knnd
install_server
expect_points

echo "An upgrade leaves a disabled service off"
quietly systemctl disable --now knnd
install_server
expect disabled systemctl is-enabled knnd
expect inactive systemctl is-active knnd

echo "Purging takes the settings, and keeps the points and the administrator's keys"
quietly dpkg --purge knnd
expect $'keys\nserver.key\nserver.pem' ls /etc/knnd
expect '' find /etc/systemd /var/lib/systemd -name 'knnd*'
unset KNN_API_KEY KNN_TLS_CA
install_server
expect_points
quietly dpkg --purge knnd
expect inactive systemctl is-active knnd
expect '' find /etc/systemd /var/lib/systemd -name 'knnd*'
