# kubectl apply -k deploy. See docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kuberay/volumes.yaml
  - kuberay/rayjob.yaml

images:
  - name: mindloop
    newName: registry.example.com/mindloop # where you pushed it
    newTag: "1"

generatorOptions:
  disableNameSuffixHash: true # kustomize would not follow the new names into a RayJob
configMapGenerator:
  - name: mindloop-prometheus
    files: [prometheus/prometheus.yml, prometheus/alerts.yml]
  - name: mindloop-grafana
    files: [grafana/datasource.yml, grafana/provider.yml]
  - name: mindloop-dashboards
    files: [grafana/dashboards/throughput.json, grafana/dashboards/experiment.json]
