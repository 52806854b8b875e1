apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  selector: {app: redis}
  ports: [{name: redis, port: 6379}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  serviceName: redis
  replicas: 1
  selector:
    matchLabels: {app: redis}
  template:
    metadata:
      labels: {app: redis}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, fsGroup: 999}
      containers:
        - name: redis
          image: redis:7.4-alpine
          command: [redis-server, /etc/redis/redis.conf, --requirepass, $(REDISCLI_AUTH)]
          env:
            - {name: JE_MALLOC_CONF, value: "dirty_decay_ms:0"} # give freed memory back at once
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: unabridged, key: redis-password}
          ports: [{containerPort: 6379}]
          readinessProbe:
            exec:
              command: [redis-cli, -e, dbsize]
          resources: # twice maxmemory: a rewrite of the append-only file copies changed pages
            requests: {cpu: "1", memory: 8Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/redis}
            - {name: documents, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: redis}
  volumeClaimTemplates:
    - metadata:
        name: documents
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
