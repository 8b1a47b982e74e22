# knnd with Prometheus and Grafana. docs/deploy.md says how to use it.
name: knn

x-confined: &confined
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

x-long-running: &long-running
  restart: unless-stopped
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

# Root, as the secrets belong to two users.
x-secrets: &secrets
  <<: *confined
  image: knn
  pull_policy: never
  user: "0:0"
  cap_add: [CHOWN, DAC_OVERRIDE]
  network_mode: none
  healthcheck: {disable: true}
  volumes:
    - ./secrets.sh:/secrets.sh:ro,z
    - secrets:/secrets

services:
  init:
    <<: *secrets
    command: [bash, /secrets.sh, create]

  credentials:
    <<: *secrets
    profiles: [tools]
    command: [bash, /secrets.sh, print]
    logging: {driver: none}

  knnd:
    <<: [*confined, *long-running]
    image: knn
    build: ..
    pull_policy: never
    depends_on:
      init: {condition: service_completed_successfully}
    read_only: true
    stop_grace_period: 1m # The store is flushed first.
    environment:
      KNND_API_KEYS: /secrets/api-keys
      KNND_METRICS_LISTEN: 0.0.0.0:7561
      KNN_API_KEY_FILE: /secrets/api-key # For `docker compose exec knnd knn`.
    ports: ["127.0.0.1:${KNN_PORT:-7560}:7560"]
    networks: [default, clients]
    tmpfs: ["/tmp:mode=1777"]
    volumes:
      - data:/data
      - secrets:/secrets:ro

  prometheus:
    <<: [*confined, *long-running]
    image: ${KNN_PROMETHEUS_IMAGE:-prom/prometheus:v3.13.4}
    ports: ["127.0.0.1:${KNN_PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro,z
      - prometheus:/prometheus

  grafana:
    <<: [*confined, *long-running]
    image: ${KNN_GRAFANA_IMAGE:-grafana/grafana:13.4.1}
    depends_on:
      init: {condition: service_completed_successfully}
    user: "472:0" # The image's own, and the owner of the password.
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana-password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/knn.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_AUTO_UPDATE: "false" # Keeps the Prometheus plugin that the pinned image has.
    ports: ["127.0.0.1:${KNN_GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/knn.yaml:ro,z
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/knn.yaml:ro,z
      - ./grafana/dashboard.json:/etc/grafana/dashboards/knn.json:ro,z
      - grafana:/var/lib/grafana
      - secrets:/secrets:ro

  demo:
    <<: *confined
    profiles: [demo]
    image: knn
    pull_policy: never
    depends_on: [knnd]
    command: [bash, /traffic.sh]
    restart: on-failure
    healthcheck: {disable: true}
    environment:
      KNN_SERVER: knnd:7560
      KNN_API_KEY_FILE: /secrets/api-key
      KNN_TIMEOUT: 1m
    networks: [clients]
    volumes:
      - ./traffic.sh:/traffic.sh:ro,z
      - ../data:/samples:ro,z
      - secrets:/secrets:ro

networks:
  # Other projects join this one, and so reach neither Prometheus nor Grafana by name.
  clients:

volumes:
  data:
  grafana:
  prometheus:
  secrets:
