apiVersion: storage.dell.com/v1
kind: ContainerStorageModule
metadata:
  name: vxflexos
  namespace: vxflexos
spec:
  version: v1.17.1  # The CSM release, which has PowerFlex v2.17.0.
  driver:
    csiDriverType: powerflex
    replicas: 2
    csiDriverSpec:
      fSGroupPolicy: File
      storageCapacity: true
    common:
      envs:
        - {name: CSI_LOG_LEVEL, value: info}
        - {name: CERT_SECRET_COUNT, value: "0"}
