# For `promtool test rules`. Each case has a series that must raise the alert, and one that must not.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: down, but not for one missed scrape
    interval: 1m
    input_series:
      - {series: 'up{job="knnd",instance="a"}', values: 1 1 0 0 0 1}
      - {series: 'up{job="knnd",instance="b"}', values: 1 1 1 0 1 1}
    alert_rule_test:
      - {alertname: KnnDown, eval_time: 2m}
      - alertname: KnnDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: knnd, instance: a}
            exp_annotations: {summary: knnd does not answer Prometheus.}
      - {alertname: KnnDown, eval_time: 5m}

  - name: down when nothing is scraped
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1+0x5}
    alert_rule_test:
      - alertname: KnnDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: knnd}
            exp_annotations: {summary: knnd does not answer Prometheus.}

  - name: three restarts, but not two
    interval: 1m
    input_series:
      - {series: 'process_cpu_seconds_total{job="knnd",instance="a"}', values: 9 1 9 1 9 1}
      - {series: 'process_cpu_seconds_total{job="knnd",instance="b"}', values: 9 1 9 1 2 3}
    alert_rule_test:
      - alertname: KnnRestarting
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: knnd, instance: a}
            exp_annotations: {summary: knnd keeps restarting. It may be out of memory.}

  - name: the server's errors, but not a few, nor the callers'
    interval: 1m
    input_series:
      - {series: 'knn_rpc_requests_total{instance="a",code="OK"}', values: 0+980x10}
      - {series: 'knn_rpc_requests_total{instance="a",code="UNAVAILABLE"}', values: 0+20x10}
      - {series: 'knn_rpc_requests_total{instance="b",code="OK"}', values: 0+500x10}
      - {series: 'knn_rpc_requests_total{instance="b",code="INVALID_ARGUMENT"}', values: 0+495x10}
      - {series: 'knn_rpc_requests_total{instance="b",code="INTERNAL"}', values: 0+5x10}
    alert_rule_test:
      - {alertname: KnnErrors, eval_time: 4m}
      - alertname: KnnErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: 2% of calls fail through no mistake of the caller.}

  - name: slow queries, but not a rare one, nor a long wait
    interval: 1m
    input_series:
      - {series: 'knn_rpc_duration_seconds_bucket{collection="slow",method="SearchStream",le="1"}', values: 0+980x15}
      - {series: 'knn_rpc_duration_seconds_bucket{collection="slow",method="SearchStream",le="5"}', values: 0+1000x15}
      - {series: 'knn_rpc_duration_seconds_bucket{collection="slow",method="SearchStream",le="+Inf"}', values: 0+1000x15}
      - {series: 'knn_rpc_duration_seconds_bucket{collection="fast",method="Search",le="1"}', values: 0+995x15}
      - {series: 'knn_rpc_duration_seconds_bucket{collection="fast",method="Search",le="5"}', values: 0+1000x15}
      - {series: 'knn_rpc_duration_seconds_bucket{collection="fast",method="Search",le="+Inf"}', values: 0+1000x15}
      - {series: 'knn_rpc_duration_seconds_bucket{collection="fast",method="WaitCollection",le="1"}', values: 0+0x15}
      - {series: 'knn_rpc_duration_seconds_bucket{collection="fast",method="WaitCollection",le="5"}', values: 0+99x15}
      - {series: 'knn_rpc_duration_seconds_bucket{collection="fast",method="WaitCollection",le="+Inf"}', values: 0+99x15}
    alert_rule_test:
      - {alertname: KnnSlowQueries, eval_time: 9m}
      - alertname: KnnSlowQueries
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, collection: slow}
            exp_annotations: {summary: Over 1% of the query calls on slow take more than a second.}

  - name: low recall that lasts
    interval: 1m
    input_series:
      - {series: 'knn_collection_recall{collection="poor"}', values: 0.8+0x12}
      - {series: 'knn_collection_recall{collection="good"}', values: 0.9+0x12}
    alert_rule_test:
      - {alertname: KnnLowRecall, eval_time: 9m}
      - alertname: KnnLowRecall
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, collection: poor}
            exp_annotations: {summary: The index of poor finds 80% of the true neighbours.}

  - name: one failed write, for ten minutes
    interval: 1m
    input_series:
      - {series: 'knn_storage_errors_total{instance="a"}', values: 0 0 1+0x15}
      - {series: 'knn_storage_errors_total{instance="b"}', values: 0+0x17}
    alert_rule_test:
      - alertname: KnnWritesFailing
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: A write failed in storage. The log's storage_failed event has the cause.}
      - {alertname: KnnWritesFailing, eval_time: 13m}

  - name: a collection that did not open
    interval: 1m
    input_series:
      - {series: 'knn_collection_failed{collection="damaged"}', values: 1 1}
      - {series: 'knn_collection_failed{collection="sound"}', values: 0 0}
    alert_rule_test:
      - alertname: KnnCollectionFailed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, collection: damaged}
            exp_annotations: {summary: The data of damaged could not be opened.}

  - name: lag that lasts, but not a burst
    interval: 1m
    input_series:
      - {series: 'knn_cluster_lag_records{collection="c",shard="0"}', values: 500+0x6}
      - {series: 'knn_cluster_lag_records{collection="c",shard="1"}', values: 900 900 900 2 900 900 900}
      - {series: 'knn_cluster_lag_records{collection="c",shard="2"}', values: 3+0x6}
    alert_rule_test:
      - {alertname: KnnReplicaLagging, eval_time: 4m}
      - alertname: KnnReplicaLagging
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, collection: c, shard: "0"}
            exp_annotations: {summary: Shard 0 of c is 500 records behind its log.}

  - name: a replica that has stopped
    interval: 1m
    input_series:
      - {series: 'knn_cluster_replica_stopped{collection="c",shard="0"}', values: 0 0}
      - {series: 'knn_cluster_replica_stopped{collection="c",shard="1"}', values: 0 1}
    alert_rule_test:
      - {alertname: KnnReplicaStopped, eval_time: 0m}
      - alertname: KnnReplicaStopped
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, collection: c, shard: "1"}
            exp_annotations: {summary: A replica of shard 1 of c has stopped. knn cluster says why.}

  - name: a node that stays behind, but not one that catches up
    interval: 1m
    input_series:
      - {series: 'knn_cluster_ready{instance="a"}', values: 0+0x11}
      - {series: 'knn_cluster_ready{instance="b"}', values: 0+0x8 1 1 1}
    alert_rule_test:
      - {alertname: KnnNodeNotReady, eval_time: 8m}
      - alertname: KnnNodeNotReady
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: A node has not caught up with its logs.}

  - name: a node that is missed, but not for a restart
    interval: 1m
    input_series:
      - {series: 'knn_cluster_nodes{instance="a"}', values: 3+0x3}
      - {series: 'knn_cluster_nodes_up{instance="a"}', values: 3 2 2 2}
      - {series: 'knn_cluster_nodes{instance="b"}', values: 3+0x3}
      - {series: 'knn_cluster_nodes_up{instance="b"}', values: 3 3 3 2}
    alert_rule_test:
      - {alertname: KnnNodesMissing, eval_time: 2m}
      - alertname: KnnNodesMissing
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: A node does not hear from 1 of the cluster's nodes.}
