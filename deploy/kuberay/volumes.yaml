# Only the head mounts these, so neither has to be shared between nodes. They outlive the job.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: mindloop-cache # models, lenses and tuned values
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 300Gi }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: mindloop-data # results, and Prometheus's history
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 200Gi }
