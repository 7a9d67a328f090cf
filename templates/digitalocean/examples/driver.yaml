apiVersion: planner.dev/v1
kind: DigitalOceanCSI
metadata:
  name: digitalocean-csi
  namespace: kube-system
spec:
  version: v4.16.0
