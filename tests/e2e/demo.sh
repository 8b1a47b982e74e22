#!/usr/bin/env bash
# Checks that the demo shows what it promises. The argument is the folder of the programs.
set -euo pipefail
output=$("$(dirname "$0")/../../scripts/demo.sh" "$1")
echo "$output"
for expected in 'accuracy' 'RMSE' ' ms' '^0,Gentoo,' '^0,Emperor,'; do
  grep -qi -- "$expected" <<<"$output" || {
    echo "The demo did not print $expected" >&2
    exit 1
  }
done
