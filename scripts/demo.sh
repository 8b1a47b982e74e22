#!/usr/bin/env bash
# A tour of knn on a scratch server. The argument is the folder of the programs.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/scratch_server.sh
source scripts/scratch_server.sh
PATH=$1:$PATH

say() { printf '\n== %s\n' "$1"; }
# Prints a command, then runs it and prints the start of its output, and its notes.
show() {
  local status=0
  printf '$ %s\n' "${*//$scratch\//}"
  "$@" >"$scratch/out" 2>"$scratch/notes" || status=$?
  awk 'NR <= 4 { print } NR == 5 { print "..." }' "$scratch/out"
  cat "$scratch/notes"
  return "$status"
}

start_scratch_server "$1"
echo "knnd is listening on $KNN_SERVER."

say "Import 258 penguins: numbers, categories and missing values"
show knn import penguins data/penguins/train.csv --label species

say "Classify 86 others"
show knn classify penguins data/penguins/test.csv

say "Regress: the alcohol in 54 wines, from 124 others"
show knn import wine data/wine/train.csv --target alcohol
show knn regress wine data/wine/test.csv --weights inverse --deviation

say "Meet a bird that is far too large for any of the three species"
bird=Biscoe,80,20,350,30000,male
show knn classify penguins --query "$bird" --weights inverse

say "Insert one example like it. There is no training step: it votes in the next query"
printf '%s\n' "$(head -n 1 data/penguins/train.csv)" Emperor,Biscoe,81,21,345,31000,male >"$scratch/emperor.csv"
show knn import penguins "$scratch/emperor.csv"
show knn classify penguins --query "$bird" --weights inverse

printf '\nThat server is gone now. ./run serve starts one that keeps its data.\n'
