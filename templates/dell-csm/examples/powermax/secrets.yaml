apiVersion: v1
kind: Secret
metadata:
  name: powermax-creds
  namespace: powermax
stringData:
  config: |
    storageArrays:
      - storageArrayId: "000000000001"
        primaryEndpoint: https://192.0.2.30:8443
    managementServers:
      - endpoint: https://192.0.2.30:8443
        username: csi
        password: dummy-password
---
apiVersion: v1
kind: Secret
metadata:
  name: csirevproxy-tls-secret
  namespace: powermax
stringData:
  tls.crt: dummy-certificate
  tls.key: dummy-private-key
