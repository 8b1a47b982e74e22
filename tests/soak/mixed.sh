#!/usr/bin/env bash
# Usage: mixed.sh BUILD. Runs a mixed load on under half a core for KNN_SOAK_SECONDS (1800 unless set), and fails unless
# memory, descriptors and disk end level. The store's files take the first ten minutes to reach their usual size.
set -euo pipefail
exec "$1/bin/load_soak" --gtest_filter='MixedSoak.*'
