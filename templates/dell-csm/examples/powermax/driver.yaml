# PowerMax, with its reverse proxy as a sidecar, and observability. That module needs cert-manager in the cluster.
apiVersion: storage.dell.com/v1
kind: ContainerStorageModule
metadata:
  name: powermax
  namespace: powermax
spec:
  version: v1.17.1  # The CSM release, which has PowerMax v2.17.1.
  driver:
    csiDriverType: powermax
    replicas: 2
    common:
      envs:
        - {name: X_CSI_REVPROXY_USE_SECRET, value: "true"}
        - {name: X_CSI_MANAGED_ARRAYS, value: "000000000001"}
  modules:
    - name: observability
      enabled: true
