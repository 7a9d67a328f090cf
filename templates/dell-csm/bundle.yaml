apiVersion: planner.dev/v1
kind: Bundle
name: dell-csm
description: Dell PowerScale and PowerFlex CSI drivers, replication and application mobility

resource:
  apiVersion: storage.dell.com/v1
  kind: ContainerStorageModule
  schema: dell-csm.resource.json
  versionFields: [spec.version, spec.driver.configVersion]

overrides:
  - name: csm-images
    schema: dell-csm.images.json
    namespaces: [dell-csm-operator, openshift-operators]

templates:
  - drivers/objects.yaml.j2
  - drivers/metrics.yaml.j2
  - replication/crds.yaml.j2
  - replication/manager.yaml.j2
  - mobility/access.yaml.j2
  - mobility/manager.yaml.j2
  - mobility/velero.yaml.j2

driverContainers: [driver]

takeover:
  operators: [dell-csm-operator-controller-manager]
  finalizer: finalizer.dell.emc.com
  managers: [manager, application/apply-patch]  # Its plain updates, and its server-side applies.

# Each version's data is laid over that of the one before. catalog.yaml.j2 says which driver has which version.
versions:
  # Application mobility in a resource that has no driver. Its images come from the resource.
  - {version: v1.0.0, track: mobility}
  - {version: v1.0.2, track: mobility, downgradeTo: "1.0"}
  - {version: v1.0.3, track: mobility, downgradeTo: "1.0"}

  - version: v2.7.0  # As operator v1.2.0 installs it.
    upgradeFrom: "2.6"
    data:
      registry: dellemc
      sdcImage: dellemc/sdc:3.6.0.6
      volumePrefix: k8s
      replication: {default: v1.5.0, versions: [v1.5.0]}
      powerscale: {authType: "0", maxPathLimit: "false", retrieverTag: v1.4.0}
      powerflex: {healthMonitorTag: v0.9.0}
      tags:
        attacher: v4.3.0
        provisioner: v3.5.0
        snapshotter: v6.2.2
        node-driver-registrar: v2.8.0
        resizer: v1.8.0
        external-health-monitor-controller: v0.9.0
      tagsOnOldKubernetes:
        "1.21":
          attacher: v4.0.0
          provisioner: v3.3.0
          snapshotter: v6.1.0
          node-driver-registrar: v2.6.0
          resizer: v1.6.0
          external-health-monitor-controller: v0.7.0
        "1.22":
          attacher: v3.5.0
          provisioner: v3.2.1
          snapshotter: v6.0.1
          node-driver-registrar: v2.5.1
          resizer: v1.5.0
          external-health-monitor-controller: v0.6.0
        "1.23":
          attacher: v4.2.0
          provisioner: v3.4.0
          snapshotter: v6.2.1
          node-driver-registrar: v2.6.3
          resizer: v1.7.0
          external-health-monitor-controller: v0.8.0

  - version: v2.8.0  # As operator v1.4.4 installs it.
    upgradeFrom: "2.7"
    downgradeTo: "2.7"
    data:
      sdcImage: dellemc/sdc:4.5
      replication: {default: v1.6.0, versions: [v1.6.0]}
      powerscale: {maxPathLimit: "192"}
      tags:
        attacher: v4.4.2
        provisioner: v3.6.2
        snapshotter: v6.3.2
        node-driver-registrar: v2.9.1
        resizer: v1.9.2
        external-health-monitor-controller: v0.10.0

  - version: v2.16.1  # This and the later ones as operator v1.12.1 installs them.
    upgradeFrom: "2.14"
    downgradeTo: "2.14"
    data:
      registry: quay.io/dell/container-storage-modules
      sdcImage: quay.io/dell/storage/powerflex/sdc:5.0
      volumePrefix: csivol
      replication: {default: v1.14.0, versions: [v1.14.0, v1.15.0]}
      powerflex: {healthMonitorTag: v0.16.0}
      tags:
        attacher: v4.11.0
        provisioner: v6.2.0
        snapshotter: v8.5.0
        node-driver-registrar: v2.16.0
        resizer: v2.1.0
        external-health-monitor-controller: v0.17.0
      tagsOnOldKubernetes: null

  - version: v2.17.0
    upgradeFrom: "2.15"
    downgradeTo: "2.15"
    data:
      replication: {default: v1.15.0}
      powerscale: {retrieverTag: v1.14.0}
      powerflex: {healthMonitorTag: v0.17.0}

  - version: v2.17.1
    upgradeFrom: "2.15"
    downgradeTo: "2.15"
    data:
      powerscale: {authType: "1"}
