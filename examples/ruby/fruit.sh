#!/usr/bin/env bash
# Generates Ruby stubs from the .proto files, and runs fruit.rb with them. Usage: fruit.sh [HOST:PORT]
# For another language, change --ruby_out and the plugin.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
stubs=$(mktemp -d)
trap 'rm -r "$stubs"' EXIT

cd "$here/../../proto"
protoc --ruby_out="$stubs" --grpc_out="$stubs" --plugin=protoc-gen-grpc="$(command -v grpc_ruby_plugin)" knn/v1/*.proto
ruby -I "$stubs" "$here/fruit.rb" "$@"
