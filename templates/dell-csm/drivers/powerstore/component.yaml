title: PowerStore
requires: [common]
templates: [journals.yaml.j2]

data:
  family: powerstore
  binary: csi-powerstore
  pluginFolder: csi-powerstore.dellemc.com
  configVolume: powerstore-config
  paramsVolume: powerstore-config-params
  secretSuffix: -config
  readsAuthSecret: false  # The operator checks that it exists, and mounts NAME-config all the same.
  certificates: {skipEnv: X_CSI_POWERSTORE_SKIP_CERTIFICATE_VALIDATION, skippedByDefault: "true", envsForOne: 2}
  selectorKey: name
  nodeLabels: {driver.dellemc.com: dell-storage}
  hasInlineVolumes: true

features:
  authorization: The driver can work through the authorization sidecar, and its calls to the array have time-outs.
  certificates: The pods mount the arrays' CA certificates.
  disasterRecovery: The driver journals volumes in VolumeJournals, and retries a disconnection.
  journalPort: Both pods have X_CSM_DR_BIND_PORT, and the node plugin may write events.
  multiNas: The controller chooses among NAS servers, and both pods know their namespace.
  oneByOne: The controller's pods are replaced one at a time.
  quiet: The array's client logs no requests by default, and sizes of file systems are rounded.
  sharedNfs: The nodes can serve block volumes over NFS.
  sharedNfsSettings: The ports and the folder of that NFS server can be set.
  volumeGroups: The controller may use Dell's own kind for group snapshots.

versions:
  - version: v2.8.0
    release: v1.4.4
    upgradeFrom: "2.7"
    downgradeTo: "2.7"
    features: [volumeGroups]
  - version: v2.10.1
    release: v1.7.0
    upgradeFrom: "2.8"
    downgradeTo: "2.8"
    features: [volumeGroups]
  - version: v2.12.0
    release: v1.9.1
    upgradeFrom: "2.10"
    downgradeTo: "2.10"
    features: [defaultContainer, alwaysPull, volumeGroups, quiet]
  - version: v2.13.0
    release: v1.9.1
    upgradeFrom: "2.11"
    downgradeTo: "2.11"
    features: [defaultContainer, volumeGroups, quiet]
  - version: v2.14.0
    release: v1.9.1
    upgradeFrom: "2.12"
    downgradeTo: "2.12"
    features: [roles, defaultContainer, volumeGroups, quiet, multiNas, sharedNfs, sharedNfsSettings]
  - version: v2.14.1
    release: v1.9.1
    upgradeFrom: "2.12"
    downgradeTo: "2.12"
    features: [roles, defaultContainer, volumeGroups, quiet, multiNas, sharedNfs, sharedNfsSettings]
  - version: v2.15.0
    aliases: [v1.15.0]
    release: v1.12.1
    upgradeFrom: "2.13"
    downgradeTo: "2.13"
    features: [roles, defaultContainer, createsNamespaces, quiet, multiNas, sharedNfs, authorization, certificates]
  - version: v2.15.1
    aliases: [v1.15.1]
    release: v1.12.1
    upgradeFrom: "2.13"
    downgradeTo: "2.13"
    features: [roles, defaultContainer, createsNamespaces, quiet, multiNas, sharedNfs, authorization, certificates]
  - version: v2.16.0
    aliases: [v1.16.0, v1.16.1, v1.16.2, v1.16.3]
    release: v1.12.1
    upgradeFrom: "2.14"
    downgradeTo: "2.14"
    features: [roles, defaultContainer, createsNamespaces, quiet, multiNas, authorization, certificates,
      disasterRecovery]
  - version: v2.17.0
    aliases: [v1.17.0, v1.17.1]
    release: v1.12.1
    upgradeFrom: "2.15"
    downgradeTo: "2.15"
    features: [roles, defaultContainer, createsNamespaces, fsCheck, groupSnapshots, quiet, multiNas, authorization,
      certificates, disasterRecovery, journalPort, oneByOne]
