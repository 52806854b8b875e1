# Ray's own state, so that workers go on serving while a lost head is replaced. It is kept apart
# from the documents, since a full Redis would stop the head.
apiVersion: v1
kind: Service
metadata:
  name: ray-state
spec:
  selector: {app: ray-state}
  ports: [{name: redis, port: 6379}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ray-state
spec:
  serviceName: ray-state
  replicas: 1
  selector:
    matchLabels: {app: ray-state}
  template:
    metadata:
      labels: {app: ray-state}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, fsGroup: 999}
      containers:
        - name: redis
          image: redis:7.4-alpine
          command: [redis-server, --dir, /data, --appendonly, "yes", --requirepass, $(REDISCLI_AUTH)]
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: unabridged, key: redis-password}
          ports: [{containerPort: 6379}]
          readinessProbe:
            exec:
              command: [redis-cli, -e, dbsize]
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 2Gi
