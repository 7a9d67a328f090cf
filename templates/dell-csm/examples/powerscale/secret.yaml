apiVersion: v1
kind: Secret
metadata:
  name: isilon-creds
  namespace: isilon
stringData:
  config: |
    isilonClusters:
      - clusterName: main
        endpoint: 192.0.2.10
        username: csi
        password: dummy-password
        isDefault: true
