apiVersion: 1
providers:
  - name: knn
    type: file
    options:
      path: /etc/grafana/dashboards
