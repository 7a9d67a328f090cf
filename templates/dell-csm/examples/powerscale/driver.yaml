apiVersion: storage.dell.com/v1
kind: ContainerStorageModule
metadata:
  name: isilon
  namespace: isilon
spec:
  version: v1.17.1  # The CSM release, which has PowerScale v2.17.1.
  driver:
    csiDriverType: isilon
    replicas: 2
    common:
      envs:
        - {name: CSI_LOG_LEVEL, value: info}
        - {name: X_CSI_ISI_SKIP_CERTIFICATE_VALIDATION, value: "true"}
