#!/usr/bin/env bash
# Usage: overload.sh BUILD. Offers five times the server's capacity, as single queries and then as batches. Takes about a
# minute, and needs the machine to itself.
set -euo pipefail
exec "$1/bin/load_soak" --gtest_filter='OverloadSoak.*'
