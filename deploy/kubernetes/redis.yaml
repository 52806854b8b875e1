# A primary and two replicas, each with a Sentinel beside it.
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: redis}
  ports: [{name: redis, port: 6379}, {name: sentinel, port: 26379}]
---
# A pod's own name and address go when it does. These stay, and redis-start.sh uses only them.
apiVersion: v1
kind: Service
metadata:
  name: redis-0-stable
spec:
  publishNotReadyAddresses: true
  selector: {statefulset.kubernetes.io/pod-name: redis-0}
  ports: [{name: redis, port: 6379}, {name: sentinel, port: 26379}]
---
apiVersion: v1
kind: Service
metadata:
  name: redis-1-stable
spec:
  publishNotReadyAddresses: true
  selector: {statefulset.kubernetes.io/pod-name: redis-1}
  ports: [{name: redis, port: 6379}, {name: sentinel, port: 26379}]
---
apiVersion: v1
kind: Service
metadata:
  name: redis-2-stable
spec:
  publishNotReadyAddresses: true
  selector: {statefulset.kubernetes.io/pod-name: redis-2}
  ports: [{name: redis, port: 6379}, {name: sentinel, port: 26379}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: redis
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: redis}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  serviceName: redis
  replicas: 3
  selector:
    matchLabels: {app: redis}
  template:
    metadata:
      labels: {app: redis}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, fsGroup: 999}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app: redis}
      containers:
        - name: redis
          image: redis:7.4-alpine
          command: [sh, /etc/redis/redis-start.sh, server]
          workingDir: /data
          env: &environment
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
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
          securityContext: &confined
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts: &mounts
            - {name: config, mountPath: /etc/redis}
            - {name: documents, mountPath: /data}
        - name: sentinel
          image: redis:7.4-alpine
          command: [sh, /etc/redis/redis-start.sh, sentinel]
          workingDir: /data
          env: *environment
          ports: [{containerPort: 26379}]
          readinessProbe:
            exec:
              command: [redis-cli, -e, -p, "26379", ping]
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 64Mi}
          securityContext: *confined
          volumeMounts: *mounts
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
