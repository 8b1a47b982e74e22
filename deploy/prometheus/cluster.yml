# prometheus.yml with the nodes of compose.cluster.yaml as its targets.
global:
  scrape_interval: 5s # grafana/datasource.yaml states it too.
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: knnd
    static_configs:
      - targets: ["knnd1:7561", "knnd2:7561", "knnd3:7561"]
