apiVersion: ray.io/v1
kind: RayService
metadata:
  name: unabridged
spec:
  # After an update the old cluster finishes its requests, which may take `deadline` and a drain.
  rayClusterDeletionDelaySeconds: 660

  # Keep settings out of here. KubeRay applies a change to this text in place, which cuts requests.
  serveConfigV2: |
    proxy_location: EveryNode
    http_options: {host: 0.0.0.0, port: 8000}
    logging_config: {encoding: JSON, log_level: WARNING, enable_access_log: false}
    applications:
      - name: unabridged
        route_prefix: /
        import_path: unabridged.cluster.placing:application
        args: {config: /etc/unabridged/unabridged.yaml}

  rayClusterConfig:
    rayVersion: 2.61.0
    authOptions: {mode: token} # `ray start` wants a token, and KubeRay makes one
    gcsFaultToleranceOptions: # each cluster's state goes under its own uid
      redisAddress: ray-state:6379
      redisPassword:
        valueFrom:
          secretKeyRef: {name: unabridged, key: redis-password}
    enableInTreeAutoscaling: true
    autoscalerOptions:
      idleTimeoutSeconds: 120

    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # it runs no model
        dashboard-host: 0.0.0.0 # KubeRay deploys through it
        object-store-memory: "268435456"
      template:
        metadata:
          labels: {app: unabridged}
        spec:
          securityContext: &user {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
          terminationGracePeriodSeconds: 60
          enableServiceLinks: false # their variables would begin with UNABRIDGED_ too
          # By default fsGroup is not applied to a ReadWriteMany volume. Workers wait for the head.
          initContainers:
            - name: own-models
              image: unabridged
              command:
                - sh
                - -c
                - chown 1000:1000 /cache || echo "The storage itself must let user 1000 write."
              resources:
                requests: {cpu: 100m, memory: 64Mi}
                limits: {cpu: 100m, memory: 64Mi}
              securityContext:
                runAsNonRoot: false
                runAsUser: 0
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL], add: [CHOWN]}
              volumeMounts: [{name: models, mountPath: /cache}]
          containers:
            - name: ray
              image: unabridged
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              resources:
                requests: {cpu: "4", memory: 8Gi}
                limits: {cpu: "4", memory: 8Gi}
              envFrom: &environment
                - configMapRef: {name: environment}
              env: &secrets
                - name: UNABRIDGED_API_KEY
                  valueFrom:
                    secretKeyRef: {name: unabridged, key: api-key}
                - name: REDIS_SECRET
                  valueFrom:
                    secretKeyRef: {name: unabridged, key: redis-password}
                - name: UNABRIDGED_REDIS
                  value: redis+sentinel://:$(REDIS_SECRET)@redis-0-stable,redis-1-stable,redis-2-stable/unabridged?sentinel_password=$(REDIS_SECRET)
              securityContext: &confined
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts: &mounts
                - {name: config, mountPath: /etc/unabridged}
                - {name: models, mountPath: /cache}
          volumes: &volumes
            - name: config
              configMap: {name: config}
            - name: models
              persistentVolumeClaim: {claimName: models}

    workerGroupSpecs:
      - groupName: models
        replicas: 3
        minReplicas: 3
        maxReplicas: 8
        rayStartParams:
          object-store-memory: "268435456"
        template:
          metadata:
            labels: {app: unabridged}
          spec:
            automountServiceAccountToken: false
            topologySpreadConstraints:
              - maxSkew: 1
                topologyKey: kubernetes.io/hostname
                whenUnsatisfiable: ScheduleAnyway
                labelSelector:
                  matchLabels: {app: unabridged}
            securityContext: *user
            terminationGracePeriodSeconds: 60
            enableServiceLinks: false # their variables would begin with UNABRIDGED_ too
            containers:
              - name: ray
                image: unabridged
                ports:
                  - {name: serve, containerPort: 8000}
                resources: # Ray takes the limit as the node's CPUs: two replicas
                  requests: {cpu: "4", memory: 8Gi}
                  limits: {cpu: "4", memory: 8Gi}
                envFrom: *environment
                env: *secrets
                securityContext: *confined
                volumeMounts: *mounts
            volumes: *volumes
