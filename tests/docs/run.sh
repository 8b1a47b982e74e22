#!/usr/bin/env bash
# run.sh BIN [--data FOLDER] [PYTEST_ARGUMENT...]: follows the manual with the programs in BIN.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=scripts/setup.sh
source "$here/../../scripts/setup.sh"

need_packages git iproute2 mount openssl ruby-grpc
need_conda grpcurl
need_nats
need_client python -r "$here/../python/requirements.txt"

# shellcheck disable=SC2016 # The inner shell expands them.
confined env KNN_BIN="$(realpath "$1")" PATH="$tools/grpcurl/bin:$tools/nats-server/usr/sbin:$PATH" \
  sh -c 'mount --bind "$0/hosts" /etc/hosts && "$@"' "$here" \
  "$tools/python/bin/python" -B -m pytest --quiet --config-file "$here/pytest.ini" "$here" "${@:2}"
