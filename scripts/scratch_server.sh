# shellcheck shell=bash
# start_scratch_server BIN: runs knnd on free ports over a new folder until the script exits. Sets `scratch`
# and KNN_SERVER.
start_scratch_server() {
  scratch=$(mktemp -d)
  touch "$scratch/log"
  "$1/knnd" --data-dir "$scratch/data" --listen 127.0.0.1:0 --metrics-listen 127.0.0.1:0 2>"$scratch/log" &
  server=$!
  trap 'kill "$server" 2>/dev/null || true; wait "$server" || true; rm -rf "$scratch"' EXIT
  until grep -q '"event":"listening"' "$scratch/log"; do
    if ! kill -0 "$server" 2>/dev/null; then
      cat "$scratch/log" >&2
      return 1
    fi
    sleep 0.05
  done
  KNN_SERVER=$(sed -n 's/.*"address":"\([^"]*\)".*/\1/p' "$scratch/log")
  export KNN_SERVER
}
