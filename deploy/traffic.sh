#!/bin/bash
# Loads three collections whose names start with demo-, then queries and writes until it is stopped, so that every
# panel of the dashboard has something to show.
set -euo pipefail
trap 'exit 0' INT TERM
dimensions=32

# vectors FIRST COUNT: a CSV file of points with those ids, scattered afresh about 100 centres.
vectors() {
  awk -v first="$1" -v count="$2" -v dimensions=$dimensions -v seed=$RANDOM 'BEGIN {
    srand(seed)
    printf "id"
    for (d = 1; d <= dimensions; d++) printf ",x%d", d
    for (id = first; id < first + count; id++) {
      printf "\n%d", id
      for (d = 1; d <= dimensions; d++) printf ",%.3f", sin((id % 100 + 1) * d * d) + 0.3 * rand()
    }
    print ""
  }'
}

# The row numbers as ids, so that a second start replaces the points and does not double them.
numbered() { awk '{ print (NR == 1 ? "id" : NR - 1) "," $0 }' "$1"; }

quietly() {
  local output
  output=$("$@" 2>&1) || { echo "$output" >&2 && return 1; }
}

numbered /samples/penguins/train.csv | knn import demo-penguins - --id id --label species
numbered /samples/wine/train.csv | knn import demo-wine - --id id --target alcohol
knn describe demo-vectors &>/dev/null || knn create demo-vectors --dimensions $dimensions --index lsh
vectors 0 10000 | knn import demo-vectors - --id id
echo "Sending traffic."

for ((round = 0; ; round++)); do
  quietly knn classify demo-penguins /samples/penguins/test.csv
  quietly knn regress demo-wine /samples/wine/test.csv
  vectors $RANDOM $((1 + RANDOM % 200)) | quietly knn search demo-vectors - --k 10
  if ((round % 10 == 0)); then
    vectors $((RANDOM % 9900)) 100 | quietly knn import demo-vectors - --id id
    # A caller's mistake, for the panel of errors.
    knn search demo-vectors --id no-such-point &>/dev/null || true
  fi
  sleep 0.5
done
