apiVersion: v1
kind: Secret
metadata:
  name: unity-creds
  namespace: unity
stringData:
  config: |
    storageArrayList:
      - arrayId: APM00000000001
        endpoint: https://192.0.2.40
        username: csi
        password: dummy-password
        isDefault: true
