# planner reads this ConfigMap, and does not apply it. Its name is the release's, and then -planner.
apiVersion: v1
kind: ConfigMap
metadata:
  name: my-driver-planner
data:
  logLevel: debug
