# Whoever reaches Ray's own ports can run code on the cluster. Only the HTTP port is for everyone.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ray
spec:
  podSelector:
    matchLabels: {app: unabridged}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8000}]
    - from:
        - podSelector:
            matchLabels: {app: unabridged}
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kuberay}
          podSelector:
            # KubeRay's Helm chart and its kustomization both set this label. Their `name`s differ.
            matchLabels: {app.kubernetes.io/component: kuberay-operator}
      ports: [{port: 8265}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: redis
spec:
  podSelector:
    matchExpressions: [{key: app, operator: In, values: [redis, ray-state]}]
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: app, operator: In, values: [unabridged, redis]}]
      ports: [{port: 6379}, {port: 26379}]
