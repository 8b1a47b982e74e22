#!/usr/bin/env bash
# consumers.sh PREFIX REPOSITORY WORK: builds the project in consumer/ under WORK, against the installation at PREFIX and
# then by FetchContent, and has both builds query the installed server.
set -euo pipefail
prefix=$1 repository=$2 work=$3
cd "$(dirname "$0")/../.."
# shellcheck source=scripts/scratch_server.sh
source scripts/scratch_server.sh
# shellcheck source=tests/package/checks.sh
source tests/package/checks.sh

cp -r tests/package/consumer "$work/consumer"
start_scratch_server "$prefix/bin"
quietly "$prefix/bin/knn" import penguins data/penguins/train.csv --label species

# configure NAME CMAKE_FLAG...
configure() {
  env -u CXXFLAGS -u CMAKE_BUILD_TYPE cmake -S "$work/consumer" -B "$work/$1" -G Ninja \
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache "${@:2}"
}

build_and_query() {
  quietly configure "$@"
  CCACHE_BASEDIR=$work quietly ninja -C "$work/$1" -j "$(nproc)"
  expect Adelie "$work/$1/consumer" "$KNN_SERVER"
}

echo "== find_package"
version=$("$prefix/bin/knnd" --version)
build_and_query found -DCMAKE_PREFIX_PATH="$prefix" -DKNN_WANTED="${version#knnd }"
grep -q "^knn_DIR:PATH=$prefix/" "$work/found/CMakeCache.txt" || fail "another installation was found"
refused 'version "999"' configure too-new -DCMAKE_PREFIX_PATH="$prefix" -DKNN_WANTED=999
PKG_CONFIG_LIBDIR=$work/none PKG_CONFIG_PATH='' refused 'knn needs gRPC' configure no-grpc -DCMAKE_PREFIX_PATH="$prefix"

echo "== FetchContent"
build_and_query fetched -DKNN_URL="file://$repository"
cd "$work/fetched"
expect $'libknn_client.a\nlibknn_messages.a' sort <(find _deps/knn-build -type f \( -name '*.a' -o -executable \) -printf '%f\n')
expect '' grep -iE '^(rocksdb|gtest|tbb|cli11)' CMakeCache.txt
expect CMAKE_BUILD_TYPE:STRING= grep ^CMAKE_BUILD_TYPE: CMakeCache.txt
# The project chose no optimisation, warning or floating-point option, so its own source has none.
ninja -t commands -s CMakeFiles/nearest.dir/nearest.cc.o >compile
expect '' grep -oE ' -(O|W|DNDEBUG|ffp|fno)\S*' compile
quietly cmake --install . --prefix "$work/fetched-prefix"
[ ! -e "$work/fetched-prefix" ] || fail "the project's install took in knn's files"
