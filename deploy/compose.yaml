# One machine: Ray on all its GPUs, Prometheus and Grafana. See docs/deploy.md.
# The three share one network, so all but the two published ports stay on its loopback.
name: mindloop

services:
  ray:
    image: mindloop
    pull_policy: build # never a registry's image of that name
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [ray, start, --head, --block, --dashboard-host=0.0.0.0]
    init: true
    shm_size: 16gb # for Ray's object store and NCCL
    environment:
      RAY_AUTH_MODE: token
      RAY_AUTH_TOKEN_PATH: /run/secrets/ray_token
      RAY_AUTH_SKIP_METRICS: "1" # so that Prometheus need not hold a token that can run code
      RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER: "0" # binds Ray's other ports to loopback
      HF_TOKEN_PATH: /run/secrets/hf_token
    secrets: [ray_token, hf_token]
    ports: ["127.0.0.1:8265:8265", "127.0.0.1:3000:3000"]
    volumes: ["cache:/cache", "data:/data", "ray:/tmp/ray"]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=127.0.0.1:9090
    network_mode: service:ray
    volumes: ["./prometheus:/etc/prometheus:ro", "ray:/tmp/ray:ro", "prometheus:/prometheus"]

  grafana:
    image: grafana/grafana:12.2.0
    # Given an empty password, Grafana would take its default one.
    entrypoint:
      - sh
      - -c
      - test -s /run/secrets/grafana_password && exec /run.sh; echo "set GRAFANA_PASSWORD in deploy/.env"; exit 1
    network_mode: service:ray
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana_password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/throughput.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    secrets: [grafana_password]
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/mindloop.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/mindloop.yml:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro

secrets:
  ray_token: { environment: RAY_AUTH_TOKEN }
  hf_token: { environment: HF_TOKEN }
  grafana_password: { environment: GRAFANA_PASSWORD }

volumes:
  cache:
  data:
  ray:
  prometheus:
