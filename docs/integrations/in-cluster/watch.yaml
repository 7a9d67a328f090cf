apiVersion: apps/v1
kind: Deployment
metadata: {name: planner, namespace: ibm-spectrum-scale-csi-driver}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: planner}}
  template:
    metadata: {labels: {app: planner}}
    spec:
      serviceAccountName: planner
      containers:
        - name: planner
          image: registry.example/planner:0.2.0
          args: [apply, --from-cluster, cso/ibm-spectrum-scale-csi, --watch, --accept, primary-fileset, --yes]
