#!/usr/bin/env bash
# The long forms of tests/storage: kills, power cuts and damaged files. KNN_SEED picks other histories.
set -euo pipefail
build=$1

# soak ROUNDS FILTER
soak() {
  KNN_ROUNDS=$1 "$build/bin/storage_test" --gtest_brief=1 --gtest_filter="$2"
}

soak 1000 'CrashTest.KillsLoseNothing'
soak 1000 'CrashTest.PowerCuts*'
soak 300 '*/DamagedFileTest.*'
soak 20 'EveryByteTest.*'
