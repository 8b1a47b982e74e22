#!/bin/bash
# Makes the stack's secrets where they are missing, shows them, or adds a key. Each file can be read only by the user
# that needs it.
set -euo pipefail
cd /secrets
umask 077
knn_user=10001
grafana_user=472
nats_user=10002

random() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }

# keep FILE OWNER TEXT: writes the file, whole or not at all, unless it exists.
keep() {
  [ -e "$1" ] && return
  echo "$3" >"$1.new"
  chown "$2" "$1.new"
  sync "$1.new"
  mv "$1.new" "$1"
  echo "Wrote $1"
}

need_secrets() {
  [ -e api-key ] && [ -e api-keys ] && [ -e grafana-password ] && return
  echo "There are no secrets yet; docker compose up makes them." >&2
  exit 1
}

create() {
  keep api-key $knn_user "$(random)"
  keep api-keys $knn_user "read-write $(<api-key)"
  keep grafana-password $grafana_user "$(random)"
}

# How the NATS servers find and trust each other.
routes() {
  local password
  password=$(random)
  echo "authorization {user: route, password: \"$password\"}"
  echo "routes: ["
  printf '  "%s"\n' "nats://route:$password@nats"{1,2,3}:6222
  echo "]"
}

case $* in
  create)
    create
    ;;
  "create cluster")
    create
    keep cluster-key $knn_user "$(random)"
    keep nats-clients.conf $nats_user "authorization {token: \"$(<cluster-key)\"}"
    keep nats-routes.conf $nats_user "$(routes)"
    chown $nats_user /nats/*
    ;;
  print)
    need_secrets
    echo "KNN_API_KEY=$(<api-key)"
    echo "GRAFANA_PASSWORD=$(<grafana-password)"
    ;;
  "add read-only" | "add read-write")
    need_secrets
    key=$(random)
    [ -z "$(tail -c 1 api-keys)" ] || echo >>api-keys # An editor may have left the last line open.
    echo "$2 $key" >>api-keys
    sync api-keys
    echo "KNN_API_KEY=$key"
    ;;
  *)
    echo "Usage: secrets.sh create [cluster] | print | add read-only | add read-write" >&2
    exit 2
    ;;
esac
