#!/usr/bin/env bash
# The checks of deploy/ that need no container and no build.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=scripts/setup.sh
source scripts/setup.sh

need_unpacked prometheus
need_conda docker-compose
need_python deploy -r tests/deploy/requirements.txt
PATH=$tools/docker-compose/bin:$tools/prometheus/usr/bin:$PATH

promtool check config deploy/prometheus/{prometheus,cluster}.yml
promtool test rules tests/deploy/alerts_test.yml
"$tools/deploy/bin/python" -B tests/deploy/files_test.py
