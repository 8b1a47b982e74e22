# shellcheck shell=bash
# What the package's test scripts assert with.

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# expect WANTED COMMAND...: the command prints exactly that, whatever its exit status.
expect() {
  local got
  got=$("${@:2}") || true
  [ "$got" = "$1" ] || fail "${*:2} printed '$got', not '$1'"
}

# refused REASON COMMAND...: the command fails, and its output holds the reason.
refused() {
  local output
  if output=$("${@:2}" 2>&1); then fail "${*:2} succeeded"; fi
  [[ $output == *"$1"* ]] || fail "${*:2} did not say '$1': $output"
}

# broken_links FOLDER: prints each link of its pages that leads to no file.
broken_links() {
  local link
  grep --no-filename --only-matching --perl-regexp '\]\(\K[^)#:]+(?=[)#])' "$1"/*.md 2>&1 | while read -r link; do
    [ -e "$1/$link" ] || echo "$link"
  done
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || fail "$*"$'\n'"$output"
}
