#!/usr/bin/env bash
# Makes the Debian packages in BUILD_DIR/packages, and prints their paths. knnd and knn must be built already.
set -euo pipefail
build=$(realpath "${1:?Usage: package.sh BUILD_DIR}")
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

# CPack finds the programs' dependencies with these.
need_packages dpkg-dev file

# The packages' folders take their mode from this.
umask 022
rm -rf "$build/packages"
cpack --config "$build/CPackConfig.cmake" -B "$build/packages" >&2
rm -r "$build/packages/_CPack_Packages"
printf '%s\n' "$build"/packages/*.deb
