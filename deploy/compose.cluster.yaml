# Three knnd and three NATS servers, with Prometheus and Grafana. docs/deploy.md says how to use it.
name: knn-cluster

x-nats: &nats
  image: ${KNN_NATS_IMAGE:-nats:2.15.1-alpine}
  depends_on:
    init: {condition: service_completed_successfully}
  user: "10002:10002"
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  restart: unless-stopped
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}
  networks: [cluster]

x-knnd: &knnd
  image: knn
  pull_policy: never
  depends_on:
    init: {condition: service_completed_successfully}
    nats1: {condition: service_started}
    nats2: {condition: service_started}
    nats3: {condition: service_started}
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  restart: unless-stopped
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}
  stop_grace_period: 1m
  tmpfs: ["/tmp:mode=1777"]

x-settings: &settings
  KNND_API_KEYS: /secrets/api-keys
  KNND_METRICS_LISTEN: 0.0.0.0:7561
  KNND_CLUSTER: nats://nats1:4222,nats://nats2:4222,nats://nats3:4222
  KNND_CLUSTER_KEY: /secrets/cluster-key
  KNN_API_KEY_FILE: /secrets/api-key # For `docker compose exec knnd1 knn`.

services:
  init:
    extends: {file: compose.yaml, service: init}
    command: [bash, /secrets.sh, create, cluster]
    volumes: ["nats1:/nats/1", "nats2:/nats/2", "nats3:/nats/3"]

  credentials:
    extends: {file: compose.yaml, service: credentials}

  nats1:
    <<: *nats
    command: [nats-server, --config, /nats.conf, --name, nats1]
    volumes: ["./nats.conf:/nats.conf:ro,z", "secrets:/secrets:ro", "nats1:/data"]

  nats2:
    <<: *nats
    command: [nats-server, --config, /nats.conf, --name, nats2]
    volumes: ["./nats.conf:/nats.conf:ro,z", "secrets:/secrets:ro", "nats2:/data"]

  nats3:
    <<: *nats
    command: [nats-server, --config, /nats.conf, --name, nats3]
    volumes: ["./nats.conf:/nats.conf:ro,z", "secrets:/secrets:ro", "nats3:/data"]

  # Each listens for its peers under a name that it has only on the network `cluster`.
  knnd1:
    <<: *knnd
    build: ..
    environment: {<<: *settings, KNND_NODE: knnd1, KNND_PEER_LISTEN: "peer1:7562"}
    ports: ["127.0.0.1:${KNN_PORT_1:-7571}:7560"]
    networks: {default: {}, clients: {}, cluster: {aliases: [peer1]}}
    volumes: ["data1:/data", "secrets:/secrets:ro"]

  knnd2:
    <<: *knnd
    environment: {<<: *settings, KNND_NODE: knnd2, KNND_PEER_LISTEN: "peer2:7562"}
    ports: ["127.0.0.1:${KNN_PORT_2:-7572}:7560"]
    networks: {default: {}, clients: {}, cluster: {aliases: [peer2]}}
    volumes: ["data2:/data", "secrets:/secrets:ro"]

  knnd3:
    <<: *knnd
    environment: {<<: *settings, KNND_NODE: knnd3, KNND_PEER_LISTEN: "peer3:7562"}
    ports: ["127.0.0.1:${KNN_PORT_3:-7573}:7560"]
    networks: {default: {}, clients: {}, cluster: {aliases: [peer3]}}
    volumes: ["data3:/data", "secrets:/secrets:ro"]

  prometheus:
    extends: {file: compose.yaml, service: prometheus}
    command: [--config.file=/etc/prometheus/cluster.yml, --storage.tsdb.path=/prometheus]

  grafana:
    extends: {file: compose.yaml, service: grafana}

networks:
  # Other projects join this one, and so reach neither NATS, nor the peers' ports, nor Prometheus or Grafana.
  clients:
  cluster: {internal: true}

volumes:
  data1:
  data2:
  data3:
  nats1:
  nats2:
  nats3:
  grafana:
  prometheus:
  secrets:
