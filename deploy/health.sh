#!/bin/bash
# The image's health check. knnd opens its metrics port last, once the data is loaded and gRPC is served, and that
# port needs no key or certificate however the other is secured. A node of a cluster must also have caught up.
set -eu
address=${KNND_METRICS_LISTEN:-127.0.0.1:7561}
host=${address%:*}
exec 3<>"/dev/tcp/${host//[][]/}/${address##*:}"
printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3
read -r _ status _ <&3
[ "$status" = 200 ]
if grep -qx 'knn_cluster_ready 0' <&3; then exit 1; fi
