#!/usr/bin/env bash
# Builds the image and tests it and the Compose file under Podman, with no registry. The arguments go to unittest.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=scripts/setup.sh
source scripts/setup.sh

tests/deploy/check.sh
need_packages aardvark-dns buildah catatonit iproute2 iptables mmdebstrap netavark openssl podman runc
need_conda docker-compose
need_nats

# Whatever is started or mounted in these namespaces ends with them.
as_root unshare --mount --pid --fork --mount-proc --kill-child tests/deploy/sandbox.sh "$tools" "$@"
