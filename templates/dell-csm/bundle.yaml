apiVersion: planner.dev/v1
kind: Bundle
name: dell-csm
description: Dell PowerScale, PowerFlex, PowerStore, PowerMax and Unity CSI drivers, with their modules

resource:
  apiVersion: storage.dell.com/v1
  kind: ContainerStorageModule
  schema: dell-csm.resource.json
  versionFields: [spec.version, spec.driver.configVersion]

components:
  - {folder: drivers, noun: driver, name: spec.driver.csiDriverType}
  - {folder: modules, noun: module, each: spec.modules, name: name, when: enabled, version: configVersion}

pins:
  - spec.driver.common.image
  - spec.driver.sideCars.*.image
  - spec.driver.initContainers.*.image
  - spec.modules.*.configVersion
  - spec.modules.*.components.*.image

overrides:
  - name: csm-images
    schema: dell-csm.images.json
    namespaces: [dell-csm-operator, openshift-operators]

driverContainers: [driver]

takeover:
  operators: [dell-csm-operator-controller-manager]
  finalizer: finalizer.dell.emc.com
  managers: [manager, application/apply-patch]  # Its plain updates, and its server-side applies.

features:
  # Those that follow the operator's release.
  defaults: Health monitors are off unless asked for, and an empty or zero setting stands for its default.
  ephemeralProfile: The CSIDriver has OpenShift's label for inline volumes.
  logEnvs: NAME-config-params has a line for each of the common envs about logging, and no default.
  namespaceLabel: Pods have the label csmNamespace.
  targets: Replication installs the driver on the clusters that TARGET_CLUSTERS_IDS lists.
  # Those that several drivers have.
  alwaysPull: The driver's image is pulled at every start, whatever imagePullPolicy says.
  createsNamespaces: The controller may create namespaces.
  defaultContainer: Pods name their default container.
  fsCheck: The node plugin can check file systems and reclaim space.
  groupSnapshots: The snapshotter knows volume group snapshots.
  ownElection: The driver's own container takes part in leader election.
  roles: Rights in the namespace come from Roles.

# Each version is rendered as one release of Dell's operator installs it. Sidecars' images follow that release.
releases:
  v1.2.0:
    features: [targets]
    data:
      registry: dellemc
      volumePrefix: k8s
      sdc: dellemc/sdc
      tags:
        {attacher: v4.3.0, provisioner: v3.5.0, snapshotter: v6.2.2, registrar: v2.8.0, resizer: v1.8.0, monitor: v0.9.0, sdc: 3.6.0.6}
      tagsByKubernetes: &oldKubernetes
        "1.21": {attacher: v4.0.0, provisioner: v3.3.0, snapshotter: v6.1.0, registrar: v2.6.0, resizer: v1.6.0, monitor: v0.7.0}
        "1.22": {attacher: v3.5.0, provisioner: v3.2.1, snapshotter: v6.0.1, registrar: v2.5.1, resizer: v1.5.0, monitor: v0.6.0}
        "1.23": {attacher: v4.2.0, provisioner: v3.4.0, snapshotter: v6.2.1, registrar: v2.6.3, resizer: v1.7.0, monitor: v0.8.0}
  v1.4.4:
    features: [targets]
    data:
      registry: dellemc
      volumePrefix: k8s
      sdc: dellemc/sdc
      tags:
        {attacher: v4.4.2, provisioner: v3.6.2, snapshotter: v6.3.2, registrar: v2.9.1, resizer: v1.9.2, monitor: v0.10.0, sdc: "4.5"}
      tagsByKubernetes: *oldKubernetes
  v1.6.1:
    features: [targets, logEnvs]
    data:
      registry: dellemc
      volumePrefix: k8s
      sdc: dellemc/sdc
      tags:
        {attacher: v4.6.1, provisioner: v5.0.1, snapshotter: v8.0.1, registrar: v2.10.1, resizer: v1.11.1, monitor: v0.12.1, sdc: 4.5.2.1}
      tagsByKubernetes: {}
  v1.7.0:
    features: [targets, defaults, ephemeralProfile, logEnvs]
    data:
      registry: dellemc
      volumePrefix: k8s
      sdc: dellemc/sdc
      tags:
        {attacher: v4.7.0, provisioner: v5.1.0, snapshotter: v8.1.0, registrar: v2.12.0, resizer: v1.12.0, monitor: v0.13.0, sdc: 4.5.2.1}
      tagsByKubernetes: {}
  v1.9.1:
    features: [defaults, ephemeralProfile, logEnvs, namespaceLabel]
    data:
      registry: quay.io/dell/container-storage-modules
      volumePrefix: csivol
      sdc: quay.io/dell/storage/powerflex/sdc
      tags:
        {attacher: v4.8.0, provisioner: v5.1.0, snapshotter: v8.2.0, registrar: v2.13.0, resizer: v1.13.1, monitor: v0.14.0, sdc: 4.5.4}
      tagsByKubernetes: {"1.28": {sdc: 4.5.2.1}, "1.29": {sdc: 4.5.2.1}}
  v1.12.1:
    features: [defaults, ephemeralProfile, logEnvs, namespaceLabel]
    data:
      registry: quay.io/dell/container-storage-modules
      volumePrefix: csivol
      sdc: quay.io/dell/storage/powerflex/sdc
      tags:
        {attacher: v4.11.0, provisioner: v6.2.0, snapshotter: v8.5.0, registrar: v2.16.0, resizer: v2.1.0, monitor: v0.17.0, sdc: "5.0",
         proxy: v2.16.1}
      tagsByKubernetes: {"1.34": {proxy: v2.15.2}, "1.35": {proxy: v2.15.2}}
