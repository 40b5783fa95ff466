# The default ladder on two nodes of eight GPUs. Needs KubeRay 1.6 or later.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: mindloop
spec:
  entrypoint: python -m engine.ladder --out /data/runs/ladder
  backoffLimit: 2 # each try gets a new cluster, and resumes
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: { mode: token } # KubeRay makes the token, and gives it to every Ray container and the submitter

    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams: { num-cpus: "0" } # the driver and the coordinators run here, and no shards
      template:
        metadata:
          labels: { app.kubernetes.io/part-of: mindloop }
        spec:
          securityContext: { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 }
          containers:
            - name: ray
              image: mindloop
              env:
                - { name: RAY_AUTH_SKIP_METRICS, value: "1" } # so that Prometheus need not hold a token that can run code
                - name: HF_TOKEN # only the driver contacts the hub
                  valueFrom:
                    secretKeyRef: { name: mindloop, key: hf-token, optional: true }
              resources:
                limits: { cpu: "8", memory: 48Gi }
              volumeMounts:
                - { name: cache, mountPath: /cache }
                - { name: data, mountPath: /data }
                - { name: ray, mountPath: /tmp/ray }

            # These two listen on the pod's loopback, which `kubectl port-forward` reaches.
            - name: prometheus
              image: prom/prometheus:v3.5.0
              args:
                - --config.file=/etc/prometheus/prometheus.yml
                - --storage.tsdb.path=/data/prometheus
                - --web.listen-address=127.0.0.1:9090
              resources:
                limits: { cpu: 500m, memory: 1Gi }
              volumeMounts:
                - { name: prometheus, mountPath: /etc/prometheus }
                - { name: data, mountPath: /data }
                - { name: ray, mountPath: /tmp/ray, readOnly: true }
            - name: grafana
              image: grafana/grafana:12.2.0
              # Given an empty password, Grafana would take its default one.
              command:
                - sh
                - -c
                - test -n "$GF_SECURITY_ADMIN_PASSWORD" && exec /run.sh; echo "grafana-password is empty"; exit 1
              env:
                - name: GF_SECURITY_ADMIN_PASSWORD
                  valueFrom:
                    secretKeyRef: { name: mindloop, key: grafana-password }
                - { name: GF_SERVER_HTTP_ADDR, value: 127.0.0.1 }
                - { name: GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH, value: /etc/grafana/dashboards/throughput.json }
                - { name: GF_ANALYTICS_REPORTING_ENABLED, value: "false" }
              resources:
                limits: { cpu: 500m, memory: 1Gi }
              volumeMounts:
                - { name: grafana, mountPath: /etc/grafana/provisioning/datasources/mindloop.yml, subPath: datasource.yml }
                - { name: grafana, mountPath: /etc/grafana/provisioning/dashboards/mindloop.yml, subPath: provider.yml }
                - { name: dashboards, mountPath: /etc/grafana/dashboards }
                - { name: grafana-state, mountPath: /var/lib/grafana }
          volumes:
            - { name: cache, persistentVolumeClaim: { claimName: mindloop-cache } }
            - { name: data, persistentVolumeClaim: { claimName: mindloop-data } }
            - { name: ray, emptyDir: {} }
            - { name: prometheus, configMap: { name: mindloop-prometheus } }
            - { name: grafana, configMap: { name: mindloop-grafana } }
            - { name: dashboards, configMap: { name: mindloop-dashboards } }
            - { name: grafana-state, emptyDir: {} }

    workerGroupSpecs:
      - groupName: gpus
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            securityContext: { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 }
            tolerations:
              - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
            containers:
              - name: ray
                image: mindloop
                env:
                  - { name: RAY_AUTH_SKIP_METRICS, value: "1" }
                resources:
                  limits: { cpu: "32", memory: 256Gi, nvidia.com/gpu: "8" }
                volumeMounts:
                  - { name: cache, mountPath: /cache }
            volumes:
              - { name: cache, emptyDir: {} } # the driver sends each node its copy of a model
