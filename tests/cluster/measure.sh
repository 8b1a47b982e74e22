#!/usr/bin/env bash
# measure.sh BIN costs|failover: measures a cluster of the knnd in BIN beside one server.
set -euo pipefail
KNN_BIN=$(realpath "$1")
cd "$(dirname "$0")"
# shellcheck source=scripts/setup.sh
source ../../scripts/setup.sh

need_nats
need_client python -r requirements.txt
KNN_BIN=$KNN_BIN PYTHONPATH=../python exec "$tools/python/bin/python" -B measure.py "${@:2}"
