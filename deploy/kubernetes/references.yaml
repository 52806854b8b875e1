# Tells kustomize where a RayService names its ConfigMaps.
nameReference:
  - kind: ConfigMap
    fieldSpecs:
      - kind: RayService
        path: spec/rayClusterConfig/headGroupSpec/template/spec/volumes/configMap/name
      - kind: RayService
        path: spec/rayClusterConfig/headGroupSpec/template/spec/containers/envFrom/configMapRef/name
      - kind: RayService
        path: spec/rayClusterConfig/workerGroupSpecs/template/spec/volumes/configMap/name
      - kind: RayService
        path: spec/rayClusterConfig/workerGroupSpecs/template/spec/containers/envFrom/configMapRef/name
