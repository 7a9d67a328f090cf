apiVersion: v1
kind: Secret
metadata:
  name: scale-gui-user
  namespace: ibm-spectrum-scale-csi-driver
stringData:
  username: csi-admin
  password: not-a-real-password
