# A bundle turns one kind of custom resource into manifests. After each edit: planner bundles check DIR
apiVersion: planner.dev/v1
kind: Bundle
name: my-driver
description: A CSI node plugin to start from

resource:
  apiVersion: storage.example.com/v1
  kind: MyDriver
  schema: resource.schema.yaml
  versionFields: [spec.version]

templates:
  - driver.yaml.j2

driverContainers: [driver]

# Oldest first. Each version's data is laid over that of the one before.
versions:
  - version: 1.0.0
    data:
      driverImage: registry.k8s.io/sig-storage/hostpathplugin:v1.15.0
      registrarImage: registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.13.0
  - version: 1.1.0
    upgradeFrom: "1.0"
    downgradeTo: "1.0"
    data:
      registrarImage: registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.14.0
