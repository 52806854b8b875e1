# kubectl apply -k deploy
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: unabridged

resources:
  - kubernetes/models.yaml
  - kubernetes/network.yaml
  - kubernetes/ray-state.yaml
  - kubernetes/rayservice.yaml
  - kubernetes/redis.yaml

images:
  - name: unabridged
    newName: unabridged # where you pushed it
    newTag: cpu

# Each name gets a hash of its content. So a change reaches the pods' spec, and KubeRay starts a
# second cluster, then moves the traffic when that one is ready.
configMapGenerator:
  - name: config
    files: [unabridged.yaml]
  - name: environment
    envs: [ray.env]
    literals:
      - UNABRIDGED_CPUS=2 # a replica that finds no room makes KubeRay add a worker
      - UNABRIDGED_MIN_REPLICAS=2
      - UNABRIDGED_MAX_REPLICAS=8
      - UNABRIDGED_INGRESS_REPLICAS=3
      - UNABRIDGED_REDIS_REPLICAS=1
  - name: redis
    files: [redis.conf, redis-start.sh]

configurations: [kubernetes/references.yaml]
