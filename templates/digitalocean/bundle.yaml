apiVersion: planner.dev/v1
kind: Bundle
name: digitalocean
description: DigitalOcean block storage CSI driver

resource:
  apiVersion: planner.dev/v1
  kind: DigitalOceanCSI
  schema: digitalocean.resource.json
  namespace: kube-system
  versionFields: [spec.version]

templates:
  - storage.yaml.j2
  - access.yaml.j2
  - controller.yaml.j2
  - node.yaml.j2
  - snapshot-controller.yaml.j2

driverContainers: [csi-do-plugin]

# Each version's data is laid over that of the one before.
versions:
  - version: v4.14.0
    data:
      newestKubernetes: "1.33"
      tags:
        csi-provisioner: v5.2.0
        csi-attacher: v4.8.1
        csi-snapshotter: v8.2.0
        csi-resizer: v1.13.2
        csi-node-driver-registrar: v2.13.0
        snapshot-controller: v8.2.0

  - version: v4.15.0
    data:
      newestKubernetes: "1.34"
      tags:
        csi-provisioner: v6.0.0
        csi-attacher: v4.10.0
        csi-snapshotter: v8.4.0
        csi-resizer: v2.0.0
        csi-node-driver-registrar: v2.15.0

  - version: v4.16.0
    data:
      newestKubernetes: "1.35"
      tags:
        csi-provisioner: v6.1.0
        snapshot-controller: v8.4.0
