# Goes to both clusters.
apiVersion: v1
kind: Secret
metadata:
  name: isilon-creds
  namespace: isilon
stringData:
  config: |
    isilonClusters:
      - {clusterName: west, endpoint: 192.0.2.10, username: csi, password: dummy-password, isDefault: true}
      - {clusterName: east, endpoint: 198.51.100.10, username: csi, password: dummy-password}
