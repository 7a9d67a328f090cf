apiVersion: storage.example.com/v1
kind: MyDriver
metadata:
  name: my-driver
  namespace: my-driver
spec:
  version: 1.1.0
  credentials: my-driver-token
