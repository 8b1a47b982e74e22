#!/usr/bin/env bash
# examples.sh BIN: runs each example against a scratch server. All use one name, so each must have cleaned up.
set -euo pipefail
bin=$(realpath "$1")
cd "$(dirname "$0")/../.."
# shellcheck source=scripts/setup.sh
source scripts/setup.sh
# shellcheck source=scripts/scratch_server.sh
source scripts/scratch_server.sh
# shellcheck source=tests/package/checks.sh
source tests/package/checks.sh

need_client python
need_conda grpcurl
need_packages ruby-grpc
start_scratch_server "$bin"

PATH=$tools/grpcurl/bin:$PATH examples/grpcurl/fruit.sh "$KNN_SERVER" >"$scratch/reply"
expect '  "label": "banana",' grep '^  "label"' "$scratch/reply"
expect banana "$tools/python/bin/python" examples/python/fruit.py "$KNN_SERVER"
expect banana examples/ruby/fruit.sh "$KNN_SERVER"
expect banana "$bin/knn_example" "$KNN_SERVER"
echo "The examples work."
