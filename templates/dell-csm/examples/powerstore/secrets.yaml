apiVersion: v1
kind: Secret
metadata:
  name: powerstore-config
  namespace: powerstore
stringData:
  config: |
    arrays:
      - endpoint: https://localhost:9400/api/rest
        globalID: PS000000000001
        username: unused
        password: unused
        isDefault: true
---
apiVersion: v1
kind: Secret
metadata:
  name: proxy-authz-tokens
  namespace: powerstore
stringData:
  access: dummy-access-token
  refresh: dummy-refresh-token
---
apiVersion: v1
kind: Secret
metadata:
  name: karavi-authorization-config
  namespace: powerstore
stringData:
  config: '[{"intendedEndpoint": "https://192.0.2.10", "endpoint": "https://localhost:9400", "systemID": "PS000000000001"}]'
