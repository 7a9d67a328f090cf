apiVersion: v1
kind: Secret
metadata:
  name: object-store
  namespace: mobility
stringData:
  cloud: |
    [default]
    aws_access_key_id=dummy-id
    aws_secret_access_key=dummy-key
---
# Dell supplies the license as these two Secrets.
apiVersion: v1
kind: Secret
metadata:
  name: dls-license
  namespace: default
stringData:
  license: dummy-license
---
apiVersion: v1
kind: Secret
metadata:
  name: iv
  namespace: default
stringData:
  iv: dummy-vector
