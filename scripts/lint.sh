#!/usr/bin/env bash
# Runs every linter over the whole tree. ./run lint builds first, as clang-tidy needs the generated headers.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/setup.sh
source scripts/setup.sh

need_packages clang-format-19 clang-tidy-19 git libpq-dev shellcheck
need_conda buf
need_conda nanoflann
need_client lint ruff mypy grpcio-tools hatchling scikit-learn \
  pandas-stubs scipy-stubs types-grpcio types-protobuf types-tqdm

# each COMMAND... -- PATTERN...: runs the command on the project's files that match.
each() {
  local words=()
  while [ "$1" != -- ]; do
    words+=("$1")
    shift
  done
  echo "${words[0]##*/}"
  git ls-files -z --cached --others --exclude-standard "$@" | xargs -0 "${words[@]}"
}

each clang-format-19 --dry-run --Werror -- '*.cc' '*.h'
each python3 scripts/layers.py -- '*.cc' '*.h' ':!examples' ':!tests'
each shellcheck --external-sources -- '*.sh' run .ci/run
each "$tools/lint/bin/ruff" check --quiet -- '*.py'
each "$tools/lint/bin/ruff" format --check --quiet -- '*.py'
each "$tools/lint/bin/mypy" --strict -- '*.py' ':!tests'
echo buf
"$tools/buf/bin/buf" lint proto
"$tools/buf/bin/buf" format --diff --exit-code proto
each python3 scripts/tidy.py "$tools/nanoflann/include" -- '*.cc'
