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

components:
  - {folder: snapshot-controller, when: spec.snapshotController}

driverContainers: [csi-do-plugin]

versions:
  - version: v4.6.0
    data: {newestKubernetes: "1.27", csi-provisioner: v3.4.0, csi-attacher: v4.1.0, csi-snapshotter: v6.2.1,
      csi-resizer: v1.7.0, csi-node-driver-registrar: v2.7.0, snapshot-controller: v6.2.1}
  - version: v4.6.1
    data: {newestKubernetes: "1.27", csi-provisioner: v3.5.0, csi-attacher: v4.3.0, csi-snapshotter: v6.2.1,
      csi-resizer: v1.8.0, csi-node-driver-registrar: v2.8.0, snapshot-controller: v6.2.1}
  - version: v4.6.2
    data: {newestKubernetes: "1.27", csi-provisioner: v3.5.0, csi-attacher: v4.3.0, csi-snapshotter: v6.2.1,
      csi-resizer: v1.8.0, csi-node-driver-registrar: v2.8.0, snapshot-controller: v6.2.1}
  - version: v4.7.0
    data: {newestKubernetes: "1.28", csi-provisioner: v3.5.0, csi-attacher: v4.3.0, csi-snapshotter: v6.2.1,
      csi-resizer: v1.8.0, csi-node-driver-registrar: v2.8.0, snapshot-controller: v6.2.1}
  - version: v4.7.1
    data: {newestKubernetes: "1.28", csi-provisioner: v3.5.0, csi-attacher: v4.3.0, csi-snapshotter: v6.2.2,
      csi-resizer: v1.8.0, csi-node-driver-registrar: v2.8.0, snapshot-controller: v6.2.2}
  - version: v4.8.0
    data: {newestKubernetes: "1.29", csi-provisioner: v3.6.3, csi-attacher: v4.4.3, csi-snapshotter: v6.3.3,
      csi-resizer: v1.9.3, csi-node-driver-registrar: v2.9.3, snapshot-controller: v6.3.3}
  - version: v4.9.0
    data: {newestKubernetes: "1.30", csi-provisioner: v4.0.1, csi-attacher: v4.5.1, csi-snapshotter: v7.0.2,
      csi-resizer: v1.10.1, csi-node-driver-registrar: v2.10.1, snapshot-controller: v7.0.2}
  - version: v4.10.0
    data: {newestKubernetes: "1.30", csi-provisioner: v4.0.1, csi-attacher: v4.5.1, csi-snapshotter: v7.0.2,
      csi-resizer: v1.10.1, csi-node-driver-registrar: v2.10.1, snapshot-controller: v7.0.2}
  - version: v4.11.0
    data: {newestKubernetes: "1.30", csi-provisioner: v4.0.1, csi-attacher: v4.5.1, csi-snapshotter: v7.0.2,
      csi-resizer: v1.10.1, csi-node-driver-registrar: v2.10.1, snapshot-controller: v7.0.2}
  - version: v4.12.0
    data: {newestKubernetes: "1.31", csi-provisioner: v5.0.2, csi-attacher: v4.6.1, csi-snapshotter: v8.0.1,
      csi-resizer: v1.11.2, csi-node-driver-registrar: v2.11.1, snapshot-controller: v8.0.1}
  - version: v4.13.0
    data: {newestKubernetes: "1.32", csi-provisioner: v5.1.0, csi-attacher: v4.8.0, csi-snapshotter: v8.2.0,
      csi-resizer: v1.12.0, csi-node-driver-registrar: v2.13.0, snapshot-controller: v8.0.1}
  - version: v4.14.0
    data: {newestKubernetes: "1.33", csi-provisioner: v5.2.0, csi-attacher: v4.8.1, csi-snapshotter: v8.2.0,
      csi-resizer: v1.13.2, csi-node-driver-registrar: v2.13.0, snapshot-controller: v8.2.0}
  - version: v4.15.0
    data: {newestKubernetes: "1.34", csi-provisioner: v6.0.0, csi-attacher: v4.10.0, csi-snapshotter: v8.4.0,
      csi-resizer: v2.0.0, csi-node-driver-registrar: v2.15.0, snapshot-controller: v8.2.0}
  - version: v4.16.0
    data: {newestKubernetes: "1.35", csi-provisioner: v6.1.0, csi-attacher: v4.10.0, csi-snapshotter: v8.4.0,
      csi-resizer: v2.0.0, csi-node-driver-registrar: v2.15.0, snapshot-controller: v8.4.0}
  - version: v4.17.0
    data: {newestKubernetes: "1.36", csi-provisioner: v6.2.0, csi-attacher: v4.11.0, csi-snapshotter: v8.5.0,
      csi-resizer: v2.1.0, csi-node-driver-registrar: v2.16.0, snapshot-controller: v8.4.0}
  - version: v4.18.0
    data: {newestKubernetes: "1.36", csi-provisioner: v6.2.0, csi-attacher: v4.11.0, csi-snapshotter: v8.5.0,
      csi-resizer: v2.1.0, csi-node-driver-registrar: v2.16.0, snapshot-controller: v8.5.0}
