title: PowerScale
requires: [common]

data:
  family: powerscale
  binary: csi-isilon
  pluginFolder: csi-isilon
  configVolume: isilon-configs
  paramsVolume: csi-isilon-config-params
  secretSuffix: -creds
  readsAuthSecret: true
  certificates: {skipEnv: X_CSI_ISI_SKIP_CERTIFICATE_VALIDATION, skippedByDefault: "false", envsForOne: 2}
  selectorKey: app
  nodeLabels: {}
  hasInlineVolumes: true

features:
  alwaysPullRetriever: The metadata retriever's image is pulled at every start.
  capacityChoice: storageCapacity can be switched off, and is by default.
  clientDebug: Both pods have GOISILON_DEBUG.
  nodeAuthType: The node plugin has X_CSI_ISI_AUTH_TYPE, and the path limit is a number.
  patchesSnapshots: The controller may patch snapshot contents.
  prefixEnv: X_CSI_VOL_PREFIX sets the start of volumes' names.
  sessionAuth: The driver logs in with a session by default.
  zoneInterval: AZ_RECONCILE_INTERVAL reaches the driver.

versions:
  - version: v2.7.0
    release: v1.2.0
    upgradeFrom: "2.6"
    features: [ownElection, alwaysPullRetriever]
    data: {retrieverTag: v1.4.0}
  - version: v2.8.0
    release: v1.4.4
    upgradeFrom: "2.7"
    downgradeTo: "2.7"
    features: [ownElection, alwaysPullRetriever, nodeAuthType, patchesSnapshots]
    data: {retrieverTag: v1.4.0}
  - version: v2.9.0
    release: v1.4.4
    upgradeFrom: "2.8"
    downgradeTo: "2.8"
    features: [ownElection, alwaysPullRetriever, nodeAuthType, patchesSnapshots]
    data: {retrieverTag: v1.6.0}
  - version: v2.9.1
    release: v1.4.4
    upgradeFrom: "2.8"
    downgradeTo: "2.8"
    features: [alwaysPullRetriever, nodeAuthType, patchesSnapshots]
    data: {retrieverTag: v1.6.1}
  - version: v2.10.0
    release: v1.6.1
    upgradeFrom: "2.8"
    downgradeTo: "2.8"
    features: [defaultContainer, alwaysPullRetriever, nodeAuthType, patchesSnapshots]
    data: {retrieverTag: v1.7.2}
  - version: v2.10.1
    release: v1.7.0
    upgradeFrom: "2.8"
    downgradeTo: "2.8"
    features: [nodeAuthType, patchesSnapshots]
    data: {retrieverTag: v1.7.3}
  - version: v2.11.0
    release: v1.7.0
    upgradeFrom: "2.9"
    downgradeTo: "2.9"
    features: [defaultContainer, createsNamespaces, nodeAuthType, patchesSnapshots]
    data: {retrieverTag: v1.8.0}
  - version: v2.12.0
    release: v1.9.1
    upgradeFrom: "2.10"
    downgradeTo: "2.10"
    features: [defaultContainer, alwaysPull, createsNamespaces, alwaysPullRetriever, capacityChoice, clientDebug,
      nodeAuthType, patchesSnapshots]
    data: {retrieverTag: v1.9.0}
  - version: v2.13.0
    release: v1.9.1
    upgradeFrom: "2.11"
    downgradeTo: "2.11"
    features: [defaultContainer, createsNamespaces, capacityChoice, clientDebug, nodeAuthType, patchesSnapshots]
    data: {retrieverTag: v1.10.0}
  - version: v2.14.0
    release: v1.9.1
    upgradeFrom: "2.12"
    downgradeTo: "2.12"
    features: [roles, defaultContainer, createsNamespaces, capacityChoice, clientDebug, nodeAuthType, prefixEnv]
    data: {retrieverTag: v1.10.0}
  - version: v2.15.0
    aliases: [v1.15.0]
    release: v1.12.1
    upgradeFrom: "2.13"
    downgradeTo: "2.13"
    features: [roles, defaultContainer, createsNamespaces, capacityChoice, clientDebug, nodeAuthType, zoneInterval]
    data: {retrieverTag: v1.12.0}
  - version: v2.15.1
    aliases: [v1.15.1]
    release: v1.12.1
    upgradeFrom: "2.13"
    downgradeTo: "2.13"
    features: [roles, defaultContainer, createsNamespaces, capacityChoice, clientDebug, nodeAuthType, zoneInterval]
    data: {retrieverTag: v1.12.0}
  - version: v2.16.0
    aliases: [v1.16.0, v1.16.1, v1.16.2, v1.16.3]
    release: v1.12.1
    upgradeFrom: "2.14"
    downgradeTo: "2.14"
    features: [roles, defaultContainer, createsNamespaces, capacityChoice, clientDebug, nodeAuthType, zoneInterval]
    data: {retrieverTag: v1.13.0}
  - version: v2.17.0
    aliases: [v1.17.0]
    release: v1.12.1
    upgradeFrom: "2.15"
    downgradeTo: "2.15"
    features: [roles, defaultContainer, createsNamespaces, capacityChoice, clientDebug, nodeAuthType, zoneInterval]
    data: {retrieverTag: v1.14.0}
  - version: v2.17.1
    aliases: [v1.17.1]
    release: v1.12.1
    upgradeFrom: "2.15"
    downgradeTo: "2.15"
    features: [roles, defaultContainer, createsNamespaces, capacityChoice, clientDebug, nodeAuthType, zoneInterval,
      sessionAuth]
    data: {retrieverTag: v1.14.0}
