#!/usr/bin/env bash
# Usage: fuzz.sh BUILD [NAME...]. Runs each fuzzer, or the named ones, for KNN_FUZZ_SECONDS (600 unless set).
# BUILD/sanitize/fuzz/NAME keeps its corpus, its log, and any input that fails; give that to NAME_fuzzer to repeat it.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
tree=$1/sanitize
shift
[ $# -gt 0 ] || set -- requests files segments backups
"$root/run" build-fuzzers

for name in "$@"; do
  folder=$tree/fuzz/$name
  mkdir -p "$folder/corpus"
  if ! KNN_FUZZ_SEEDS=$folder/corpus "$tree/bin/${name}_fuzzer" "$folder/corpus" -artifact_prefix="$folder/" \
    -max_total_time="${KNN_FUZZ_SECONDS:-600}" -timeout=120 -rss_limit_mb=4096 -entropic_scale_per_exec_time=1 \
    2>"$folder/log"; then
    tail -n 80 "$folder/log" >&2
    exit 1
  fi
  echo "$name: $(grep -a '^#[0-9]*.DONE' "$folder/log") of $(grep -a -m 1 -o '[0-9]* inline 8-bit counters' "$folder/log")"
done
