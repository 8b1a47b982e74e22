#!/usr/bin/env bash
# tutorial.sh BIN: runs the tutorial's commands, as they are written, against a scratch server, and checks the figures
# that it quotes.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
bin=$(cd "$1" && pwd)
# shellcheck source=scripts/scratch_server.sh
source "$root/scripts/scratch_server.sh"
start_scratch_server "$bin"

mkdir "$scratch/work"
cd "$scratch/work"
ln -s "$root/data" data
awk '/^```/ { inside = /^```sh/; next } inside' "$root/docs/tutorial.md" >commands
PATH=$bin:$PATH bash -eu -o pipefail commands >said 2>&1 || { cat said && exit 1; }
for figure in 0.6290 99.8% 0.9758 0.9919 '51 of 54' '53 of 54' '84 of 86' 'stored 83 labels' 303.4 297.3; do
  grep -qF "$figure" said || { cat said && echo "The tutorial's $figure did not come up." && exit 1; }
done
for picture in scores boundary confusion; do
  grep -q '</svg>' "$picture.svg"
done
echo "The tutorial's commands work."
