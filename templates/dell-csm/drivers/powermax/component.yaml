title: PowerMax
requires: [common, csireverseproxy]

data:
  family: powermax
  binary: csi-powermax
  pluginFolder: powermax.emc.dell.com
  configVolume: powermax-reverseproxy-secret
  paramsVolume: powermax-config-params
  secretSuffix: -creds
  readsAuthSecret: true
  selectorKey: app
  nodeLabels: {}
  hasInlineVolumes: false

features:
  arrayConfig: The pods mount the ConfigMap powermax-array-config, and the node has what resiliency mounts.
  arrayEnvs: Envs name the arrays, their endpoint, their port groups and the protocol.
  csiMount: The node plugin mounts the kubelet's whole CSI folder.
  dynamicGroups: Both pods have X_CSI_DYNAMIC_SG_ENABLED.
  proxyTls: The pods mount the reverse proxy's certificate.
  proxyToken: The pods mount the reverse proxy's token, if there is one.
  secretMode: The credentials may be one Secret for all arrays, and their Secret may have any name.
  sidecarProxy: The reverse proxy may be a container of the controller.

versions:
  - version: v2.8.0
    release: v1.4.4
    upgradeFrom: "2.7"
    downgradeTo: "2.7"
    features: [ownElection, arrayEnvs]
  - version: v2.10.1
    release: v1.7.0
    upgradeFrom: "2.8"
    downgradeTo: "2.8"
    features: [sidecarProxy, arrayEnvs]
  - version: v2.12.0
    release: v1.9.1
    upgradeFrom: "2.10"
    downgradeTo: "2.10"
    features: [defaultContainer, alwaysPull, createsNamespaces, sidecarProxy, arrayConfig, csiMount]
  - version: v2.13.0
    release: v1.9.1
    upgradeFrom: "2.11"
    downgradeTo: "2.11"
    features: [defaultContainer, createsNamespaces, sidecarProxy, arrayConfig, proxyTls]
  - version: v2.14.0
    release: v1.9.1
    upgradeFrom: "2.12"
    downgradeTo: "2.12"
    features: [roles, defaultContainer, alwaysPull, createsNamespaces, sidecarProxy, arrayEnvs, arrayConfig, proxyTls,
      secretMode]
  - version: v2.14.1
    release: v1.9.1
    upgradeFrom: "2.12"
    downgradeTo: "2.12"
    features: [roles, defaultContainer, alwaysPull, createsNamespaces, sidecarProxy, arrayEnvs, arrayConfig, proxyTls,
      secretMode]
  - version: v2.15.0
    aliases: [v1.15.0]
    release: v1.12.1
    upgradeFrom: "2.13"
    downgradeTo: "2.13"
    features: [roles, defaultContainer, alwaysPull, createsNamespaces, sidecarProxy, arrayEnvs, arrayConfig, proxyTls,
      secretMode]
  - version: v2.15.1
    aliases: [v1.15.1]
    release: v1.12.1
    upgradeFrom: "2.13"
    downgradeTo: "2.13"
    features: [roles, defaultContainer, alwaysPull, createsNamespaces, sidecarProxy, arrayEnvs, arrayConfig, proxyTls,
      secretMode]
  - version: v2.16.0
    aliases: [v1.16.0, v1.16.1]
    release: v1.12.1
    upgradeFrom: "2.14"
    downgradeTo: "2.14"
    features: [roles, defaultContainer, alwaysPull, createsNamespaces, sidecarProxy, arrayEnvs, arrayConfig, proxyTls,
      secretMode, dynamicGroups]
  - version: v2.16.1
    aliases: [v1.16.2]
    release: v1.12.1
    upgradeFrom: "2.14"
    downgradeTo: "2.14"
    features: [roles, defaultContainer, alwaysPull, createsNamespaces, sidecarProxy, arrayEnvs, arrayConfig, proxyTls,
      secretMode, dynamicGroups]
  - version: v2.16.2
    aliases: [v1.16.3]
    release: v1.12.1
    upgradeFrom: "2.14"
    downgradeTo: "2.14"
    features: [roles, defaultContainer, alwaysPull, createsNamespaces, sidecarProxy, arrayEnvs, arrayConfig, proxyTls,
      secretMode, dynamicGroups]
  - version: v2.17.0
    aliases: [v1.17.0]
    release: v1.12.1
    upgradeFrom: "2.15"
    downgradeTo: "2.15"
    features: [roles, defaultContainer, alwaysPull, createsNamespaces, fsCheck, groupSnapshots, sidecarProxy, arrayEnvs,
      arrayConfig, proxyTls, secretMode, dynamicGroups]
  - version: v2.17.1
    aliases: [v1.17.1]
    release: v1.12.1
    upgradeFrom: "2.15"
    downgradeTo: "2.15"
    features: [roles, defaultContainer, alwaysPull, createsNamespaces, fsCheck, groupSnapshots, sidecarProxy, arrayEnvs,
      arrayConfig, proxyTls, secretMode, dynamicGroups, proxyToken]
