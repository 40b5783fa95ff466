apiVersion: 1
providers:
  - name: mindloop
    type: file
    options:
      path: /etc/grafana/dashboards
