#!/usr/bin/env bash
# run.sh BIN [PYTEST_ARGUMENT...]: tests the Python client against the knnd and knn in BIN.
set -euo pipefail
KNN_BIN=$(realpath "$1")
export KNN_BIN
cd "$(dirname "$0")"
# shellcheck source=scripts/setup.sh
source ../../scripts/setup.sh

need_client python -r requirements.txt
exec "$tools/python/bin/pytest" --quiet "${@:2}"
