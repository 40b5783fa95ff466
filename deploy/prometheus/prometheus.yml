# For a Prometheus on Ray's head, where Ray and mindloop name their exporters in files.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: mindloop
    file_sd_configs:
      - files: [/tmp/ray/mindloop/*.json]
        refresh_interval: 5s # the folder cannot be watched before the first job has made it

  - job_name: ray
    file_sd_configs:
      - files: [/tmp/ray/prom_metrics_service_discovery.json]
        refresh_interval: 5s
    metric_relabel_configs: # the nodes' load, and not the thousands of series about Ray itself
      - source_labels: [__name__]
        regex: ray_node_.*
        action: keep
