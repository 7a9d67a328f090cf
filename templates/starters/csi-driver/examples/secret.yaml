apiVersion: v1
kind: Secret
metadata:
  name: my-driver-token
stringData:
  token: not-a-real-token
