title: Unity
requires: [common]

data:
  family: unity
  binary: csi-unity
  pluginFolder: unity.emc.dell.com
  configVolume: unity-secret
  paramsVolume: unity-config
  secretSuffix: -creds
  readsAuthSecret: false
  certificates: {skipEnv: X_CSI_UNITY_SKIP_CERTIFICATE_VALIDATION, skippedByDefault: "true", envsForOne: 0}
  selectorKey: app
  nodeLabels: {}
  hasInlineVolumes: true

features:
  allowedNetworks: The node plugin has X_CSI_ALLOWED_NETWORKS.
  clientDebug: Both pods have GOUNITY_DEBUG and GOUNITY_SHOWHTTP.
  longTimeouts: Attaching and provisioning may take five minutes.
  oneByOne: The controller's pods are replaced one at a time.

versions:
  - version: v2.8.0
    release: v1.4.4
    upgradeFrom: "2.7"
    downgradeTo: "2.7"
    features: [ownElection]
  - version: v2.10.1
    release: v1.7.0
    upgradeFrom: "2.8"
    downgradeTo: "2.8"
  - version: v2.12.0
    release: v1.9.1
    upgradeFrom: "2.10"
    downgradeTo: "2.10"
    features: [defaultContainer, alwaysPull, allowedNetworks, clientDebug]
  - version: v2.13.0
    release: v1.9.1
    upgradeFrom: "2.11"
    downgradeTo: "2.11"
    features: [defaultContainer, allowedNetworks, clientDebug]
  - version: v2.14.0
    release: v1.9.1
    upgradeFrom: "2.12"
    downgradeTo: "2.12"
    features: [roles, defaultContainer, allowedNetworks, clientDebug]
  - version: v2.15.0
    aliases: [v1.15.0]
    release: v1.12.1
    upgradeFrom: "2.13"
    downgradeTo: "2.13"
    features: [roles, defaultContainer, allowedNetworks, clientDebug, longTimeouts]
  - version: v2.16.0
    aliases: [v1.16.0, v1.16.1, v1.16.2, v1.16.3]
    release: v1.12.1
    upgradeFrom: "2.14"
    downgradeTo: "2.14"
    features: [roles, defaultContainer, allowedNetworks, clientDebug, longTimeouts]
  - version: v2.17.0
    aliases: [v1.17.0, v1.17.1]
    release: v1.12.1
    upgradeFrom: "2.15"
    downgradeTo: "2.15"
    features: [roles, defaultContainer, allowedNetworks, clientDebug, longTimeouts, oneByOne]
