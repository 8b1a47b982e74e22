#!/usr/bin/env bash
# run.sh BIN [PYTEST_ARGUMENT...]: tests clusters of the knnd in BIN on real NATS servers. -m short is the short form.
set -euo pipefail
KNN_BIN=$(realpath "$1")
cd "$(dirname "$0")"
# shellcheck source=scripts/setup.sh
source ../../scripts/setup.sh

need_packages iproute2 openssl
need_nats
need_client python -r requirements.txt

# Every process, port and link is in these namespaces, and ends with them. Some systems let only root make them.
confine=(unshare --net --pid --fork --mount-proc --kill-child)
if unshare --map-root-user true 2>/dev/null; then confine+=(--map-root-user); else confine=(as_root "${confine[@]}"); fi
# The tests mostly wait, so three run at a time.
"${confine[@]}" env KNN_BIN="$KNN_BIN" KNN_TEST_NAMESPACE=1 PATH="$PATH:/usr/sbin" \
  sh -c 'ip link set lo up && "$@"' sh "$tools/python/bin/python" -B -m pytest --quiet -n 3 --dist worksteal "${@:2}"
