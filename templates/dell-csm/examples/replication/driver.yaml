# Installs the driver and replication on this cluster, and then on the one called `east`: the kubeconfig context of that
# name, or `--cluster east=CONTEXT`, or the kubeconfig in the Secret dell-replication-controller/east.
apiVersion: storage.dell.com/v1
kind: ContainerStorageModule
metadata:
  name: isilon
  namespace: isilon
spec:
  driver:
    csiDriverType: isilon
    configVersion: v2.8.0
    replicas: 1
    common:
      envs:
        - {name: X_CSI_ISI_SKIP_CERTIFICATE_VALIDATION, value: "true"}
  modules:
    - name: replication
      enabled: true
      components:
        - name: dell-replication-controller-manager
          envs:
            - {name: TARGET_CLUSTERS_IDS, value: east}
