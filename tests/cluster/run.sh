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

# The tests mostly wait, so three run at a time.
confined env KNN_BIN="$KNN_BIN" "$tools/python/bin/python" -B -m pytest --quiet -n 3 --dist worksteal "${@:2}"
