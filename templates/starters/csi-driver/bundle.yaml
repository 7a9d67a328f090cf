# A bundle turns one kind of custom resource into manifests. After each edit: planner bundles check DIR
apiVersion: planner.dev/v1
kind: Bundle
name: my-driver
description: A small CSI driver to start from

resource:
  apiVersion: storage.example.com/v1
  kind: MyDriver
  schema: resource.schema.yaml
  versionFields: [spec.version]

# Each is a folder with a component.yaml. To add a module, add a folder and a line here.
components:
  - {folder: driver}
  - {folder: storage-class, when: spec.storageClass.enabled}

# Users set these in the ConfigMap <release>-planner, and templates read them as overrides.NAME.
overrideKeys:
  logLevel:
    description: How much the driver logs.
    enum: [quiet, normal, debug]
    default: normal

driverContainers: [driver]

# A template asks for a feature, never for a version. So a new version is one more row below.
features:
  livenessProbe: A sidecar tells the kubelet when the driver has stopped answering.

# What all versions share. A row's own data wins.
data:
  registry: registry.k8s.io/sig-storage

# Oldest first. A row takes nothing from the one before.
versions:
  - version: 1.0.0
    data: {driverTag: v1.15.0, registrarTag: v2.13.0, provisionerTag: v5.2.0}
  - version: 1.1.0
    upgradeFrom: "1.0"
    downgradeTo: "1.0"
    features: [livenessProbe]
    data: {driverTag: v1.17.0, registrarTag: v2.14.0, provisionerTag: v5.3.0, probeTag: v2.16.0}
