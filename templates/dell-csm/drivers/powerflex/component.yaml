title: PowerFlex
requires: [common]
schema: schema.json
templates: [metrics.yaml.j2]

data:
  family: powerflex
  binary: csi-vxflexos
  pluginFolder: vxflexos.emc.dell.com
  configVolume: vxflexos-config
  paramsVolume: vxflexos-config-params
  secretSuffix: -config
  readsAuthSecret: false
  # The operator mounts PowerFlex's certificates by PowerScale's env.
  certificates: {skipEnv: X_CSI_ISI_SKIP_CERTIFICATE_VALIDATION, skippedByDefault: "false", envsForOne: 2}
  selectorKey: name
  nodeLabels: {driver.dellemc.com: dell-storage}
  hasInlineVolumes: true

features:
  binMount: The node plugin mounts the SDC's folder under /bin.
  capacity: Storage capacity, quotas and a limit on volumes, with the rights and the SDC's folder that came with them.
  clientDebug: Both pods have GOSCALEIO_DEBUG and GOSCALEIO_SHOWHTTP.
  csiDebug: Both pods have X_CSI_DEBUG.
  disksMount: The folder of private mounts is a volume of its own.
  externalAccess: The controller has X_CSI_POWERFLEX_EXTERNAL_ACCESS.
  hostRoot: The node plugin mounts the node's root folder.
  kubeNodeName: The node plugin is told its node's name.
  monitorUnset: X_CSI_HEALTH_MONITOR_ENABLED is empty by default, and not false.
  mdmContainer: An init container finds the MDMs' addresses, and arrays may have zones.
  metrics: The controller can serve metrics, and both pods know their namespace.
  nvme: The node plugin can use NVMe, and log in by OIDC.
  optionalSdc: The node plugin can work without the SDC.
  probeTimeout: Both pods have X_CSI_PROBE_TIMEOUT.
  sdcFolder: The node plugin mounts the SDC's programs.
  sftp: The SDC's kernel module may come from an SFTP repository.

versions:
  - version: v2.7.0
    release: v1.2.0
    upgradeFrom: "2.6"
    features: [ownElection]
    data: {monitorTag: v0.9.0}
  - version: v2.8.0
    release: v1.4.4
    upgradeFrom: "2.7"
    downgradeTo: "2.7"
    features: [ownElection, capacity]
    data: {monitorTag: v0.9.0}
  - version: v2.9.0
    release: v1.4.4
    upgradeFrom: "2.8"
    downgradeTo: "2.8"
    features: [ownElection, capacity, externalAccess, hostRoot, monitorUnset]
    data: {monitorTag: v0.10.0}
  - version: v2.9.1
    release: v1.4.4
    upgradeFrom: "2.8"
    downgradeTo: "2.8"
    features: [capacity, externalAccess, hostRoot, monitorUnset]
    data: {monitorTag: v0.10.0}
  - version: v2.9.2
    release: v1.4.4
    upgradeFrom: "2.8"
    downgradeTo: "2.8"
    features: [capacity, externalAccess, hostRoot, kubeNodeName, monitorUnset]
    data: {monitorTag: v0.10.0}
  - version: v2.10.0
    release: v1.6.1
    upgradeFrom: "2.8"
    downgradeTo: "2.8"
    features: [defaultContainer, capacity, externalAccess, hostRoot, kubeNodeName, monitorUnset]
    data: {monitorTag: v0.11.0}
  - version: v2.10.1
    release: v1.7.0
    upgradeFrom: "2.8"
    downgradeTo: "2.8"
    features: [capacity, externalAccess, hostRoot, kubeNodeName]
    data: {monitorTag: v0.11.0}
  - version: v2.11.0
    release: v1.7.0
    upgradeFrom: "2.9"
    downgradeTo: "2.9"
    features: [defaultContainer, createsNamespaces, capacity, externalAccess, hostRoot, kubeNodeName, csiDebug]
    data: {monitorTag: v0.12.1}
  - version: v2.12.0
    release: v1.9.1
    upgradeFrom: "2.10"
    downgradeTo: "2.10"
    features: [defaultContainer, alwaysPull, createsNamespaces, capacity, externalAccess, hostRoot, kubeNodeName,
      optionalSdc, disksMount, clientDebug]
    data: {monitorTag: v0.13.0}
  - version: v2.13.0
    release: v1.9.1
    upgradeFrom: "2.11"
    downgradeTo: "2.11"
    features: [defaultContainer, createsNamespaces, capacity, externalAccess, hostRoot, kubeNodeName, optionalSdc,
      disksMount, clientDebug, mdmContainer]
    data: {monitorTag: v0.14.0}
  - version: v2.13.1
    release: v1.9.1
    upgradeFrom: "2.11"
    downgradeTo: "2.11"
    features: [defaultContainer, createsNamespaces, capacity, externalAccess, kubeNodeName, optionalSdc, mdmContainer,
      sdcFolder, binMount]
    data: {monitorTag: v0.14.0}
  - version: v2.14.0
    release: v1.9.1
    upgradeFrom: "2.12"
    downgradeTo: "2.12"
    features: [roles, defaultContainer, createsNamespaces, capacity, externalAccess, kubeNodeName, optionalSdc,
      clientDebug, mdmContainer, sdcFolder, binMount, sftp]
    data: {monitorTag: v0.14.0}
  - version: v2.14.1
    release: v1.9.1
    upgradeFrom: "2.12"
    downgradeTo: "2.12"
    features: [roles, defaultContainer, createsNamespaces, capacity, externalAccess, kubeNodeName, optionalSdc,
      clientDebug, mdmContainer, sdcFolder, binMount, sftp, probeTimeout]
    data: {monitorTag: v0.14.0}
  - version: v2.15.0
    aliases: [v1.15.0]
    release: v1.12.1
    upgradeFrom: "2.13"
    downgradeTo: "2.13"
    features: [roles, defaultContainer, createsNamespaces, capacity, externalAccess, kubeNodeName, optionalSdc,
      clientDebug, mdmContainer, sdcFolder, binMount, sftp, probeTimeout]
    data: {monitorTag: v0.15.0}
  - version: v2.15.1
    aliases: [v1.15.1]
    release: v1.12.1
    upgradeFrom: "2.13"
    downgradeTo: "2.13"
    features: [roles, defaultContainer, createsNamespaces, capacity, externalAccess, kubeNodeName, optionalSdc,
      clientDebug, mdmContainer, sdcFolder, binMount, sftp, probeTimeout]
    data: {monitorTag: v0.15.0}
  - version: v2.15.2  # Only operator v1.10.2 ships it. There it differs from v2.15.1 in its image alone.
    release: v1.12.1
    upgradeFrom: "2.13"
    downgradeTo: "2.13"
    features: [roles, defaultContainer, createsNamespaces, capacity, externalAccess, kubeNodeName, optionalSdc,
      clientDebug, mdmContainer, sdcFolder, binMount, sftp, probeTimeout]
    data: {monitorTag: v0.15.0}
  - version: v2.16.0
    aliases: [v1.16.0, v1.16.1, v1.16.2]
    release: v1.12.1
    upgradeFrom: "2.14"
    downgradeTo: "2.14"
    features: [roles, defaultContainer, createsNamespaces, capacity, externalAccess, kubeNodeName, optionalSdc,
      clientDebug, mdmContainer, sdcFolder, binMount, sftp, probeTimeout, nvme]
    data: {monitorTag: v0.16.0}
  - version: v2.16.1
    aliases: [v1.16.3]
    release: v1.12.1
    upgradeFrom: "2.14"
    downgradeTo: "2.14"
    features: [roles, defaultContainer, createsNamespaces, capacity, externalAccess, kubeNodeName, optionalSdc,
      clientDebug, mdmContainer, sdcFolder, binMount, sftp, probeTimeout, nvme]
    data: {monitorTag: v0.16.0}
  - version: v2.17.0
    aliases: [v1.17.0, v1.17.1]
    release: v1.12.1
    upgradeFrom: "2.15"
    downgradeTo: "2.15"
    features: [roles, defaultContainer, createsNamespaces, fsCheck, groupSnapshots, capacity, externalAccess,
      kubeNodeName, optionalSdc, clientDebug, mdmContainer, sdcFolder, sftp, probeTimeout, nvme, metrics]
    data: {monitorTag: v0.17.0}
