apiVersion: 1
providers:
  - name: credence
    type: file
    options:
      path: /etc/grafana/dashboards
