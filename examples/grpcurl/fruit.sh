#!/usr/bin/env bash
# Stores three labelled vectors, classifies a fourth, and deletes the collection. Usage: fruit.sh [HOST:PORT]
set -euo pipefail
server=${1:-127.0.0.1:7560}

# call METHOD JSON. The server describes its own API, so grpcurl needs no .proto file.
call() { grpcurl -plaintext -d "$2" "$server" "knn.v1.$1"; }

call CollectionService/CreateCollection '{"collection": "fruit", "spec": {"vector": {"dimensions": 2}}}' >/dev/null
trap 'call CollectionService/DeleteCollection "{\"collection\": \"fruit\"}" >/dev/null' EXIT

call PointService/UpsertPoints '{"collection": "fruit", "points": [
  {"vector": {"values": [7, 7]}, "label": "apple"},
  {"vector": {"values": [8, 7]}, "label": "apple"},
  {"vector": {"values": [3, 18]}, "label": "banana"}]}' >/dev/null
call QueryService/Classify '{"collection": "fruit", "query": {"vector": {"values": [4, 16]}}, "k": 1}'
