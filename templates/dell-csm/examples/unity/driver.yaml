apiVersion: storage.dell.com/v1
kind: ContainerStorageModule
metadata:
  name: unity
  namespace: unity
spec:
  version: v1.17.1  # The CSM release, which has Unity v2.17.0.
  driver:
    csiDriverType: unity
    replicas: 2
    common:
      envs:
        - {name: CSI_LOG_LEVEL, value: info}
