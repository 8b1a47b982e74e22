groups:
  - name: knn
    rules:
      - alert: KnnDown
        expr: up{job="knnd"} == 0 or absent(up{job="knnd"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: knnd does not answer Prometheus.

      # A server that ends and is restarted at once is never down for long.
      - alert: KnnRestarting
        expr: resets(process_cpu_seconds_total{job="knnd"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: knnd keeps restarting. It may be out of memory.

      # Callers' own mistakes are left out.
      - alert: KnnErrors
        expr: |
          sum by (instance) (rate(knn_rpc_requests_total{
            code=~"INTERNAL|UNKNOWN|UNAVAILABLE|DATA_LOSS|RESOURCE_EXHAUSTED|DEADLINE_EXCEEDED"}[5m]))
          / sum by (instance) (rate(knn_rpc_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls fail through no mistake of the caller."

      - alert: KnnSlowQueries
        expr: |
          histogram_quantile(0.99, sum by (instance, collection, le) (
            rate(knn_rpc_duration_seconds_bucket{method=~"(Search|Classify|Regress)(Stream)?"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the query calls on {{ $labels.collection }} take more than a second.

      - alert: KnnLowRecall
        expr: knn_collection_recall < 0.85
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The index of {{ $labels.collection }} finds {{ $value | humanizePercentage }} of the true neighbours.

      - alert: KnnWritesFailing
        expr: increase(knn_storage_errors_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A write failed in storage. The log's storage_failed event has the cause.

      # This happens at start, before the first scrape, so the rule above sees no increase.
      - alert: KnnCollectionFailed
        expr: knn_collection_failed == 1
        labels: {severity: critical}
        annotations:
          summary: The data of {{ $labels.collection }} could not be opened.

  # A single server has none of these metrics.
  - name: knn-cluster
    rules:
      - alert: KnnReplicaLagging
        expr: knn_cluster_lag_records > 100
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Shard {{ $labels.shard }} of {{ $labels.collection }} is {{ $value }} records behind its log.

      - alert: KnnReplicaStopped
        expr: knn_cluster_replica_stopped == 1
        labels: {severity: critical}
        annotations:
          summary: A replica of shard {{ $labels.shard }} of {{ $labels.collection }} has stopped. knn cluster says why.

      # This also catches a replica that is stuck only a few records behind.
      - alert: KnnNodeNotReady
        expr: knn_cluster_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A node has not caught up with its logs.

      # Prometheus may reach a node that the others cannot.
      - alert: KnnNodesMissing
        expr: knn_cluster_nodes - knn_cluster_nodes_up > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A node does not hear from {{ $value }} of the cluster's nodes.
