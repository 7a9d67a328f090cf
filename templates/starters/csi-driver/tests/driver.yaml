# `planner bundles check` runs these. Under `objects`, write only the fields that the test is about.
apiVersion: planner.dev/v1
kind: BundleTest
example: examples/driver.yaml
from: 1.0.0
blockers: []
prerequisites: [Secret/my-driver-token]
objects:
  DaemonSet/my-driver-node:
    spec:
      template:
        spec:
          containers:
            - name: liveness-probe
              image: registry.k8s.io/sig-storage/livenessprobe:v2.16.0
---
apiVersion: planner.dev/v1
kind: BundleTest
example: examples/driver.yaml
spec:
  storageClass: {enabled: false}
objects:
  StorageClass/my-driver: null
