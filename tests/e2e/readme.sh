#!/usr/bin/env bash
# Runs the README's knn and grpcurl commands, as they are written, against a scratch server. Needs grpcurl on the PATH.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=scripts/scratch_server.sh
source scripts/scratch_server.sh
start_scratch_server build/bin

awk '/^```/ { inside = /^```sh/; next } inside && !/^\.\/run|docker compose/' README.md |
  sed "s/127.0.0.1:7560/$KNN_SERVER/" >"$scratch/commands"
bash -eu "$scratch/commands" >"$scratch/out"
grep -q '"label": "Gentoo"' "$scratch/out"
echo "The README's commands work."
