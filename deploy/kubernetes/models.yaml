# Downloads and bundles. One worker exports each model, and every pod reads the result.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 20Gi
