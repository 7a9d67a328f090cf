extends: [isilon, powerflex, powermax, powerstore]
templates: [crds.yaml.j2, manager.yaml.j2]

features:
  alwaysPullManager: The manager's image is pulled at every start.
  kubevirt: The manager can remap the claims of KubeVirt's machines.
  migration: An init container rewrites older replication groups.
  remap: The manager can remap claims, and create them on the target.

versions:
  - {version: v1.5.0, release: v1.2.0, defaultFrom: v2.7.0, features: [alwaysPullManager, migration]}
  - {version: v1.6.0, release: v1.4.4, defaultFrom: v2.8.0, features: [alwaysPullManager]}
  - {version: v1.7.0, release: v1.4.4, defaultFrom: v2.9.0, features: [alwaysPullManager]}
  - {version: v1.7.1, release: v1.4.4, defaultFrom: v2.9.1, features: [alwaysPullManager]}
  - {version: v1.8.0, release: v1.6.1, defaultFrom: v2.10.0, features: [alwaysPullManager]}
  - {version: v1.8.1, release: v1.7.0, defaultFrom: v2.10.1, features: [alwaysPullManager]}
  - {version: v1.9.0, release: v1.7.0, defaultFrom: v2.11.0, features: [alwaysPullManager]}
  - {version: v1.10.0, release: v1.9.1, defaultFrom: v2.12.0, features: [alwaysPull, alwaysPullManager]}
  - {version: v1.11.0, release: v1.9.1, defaultFrom: v2.13.0}
  - {version: v1.12.0, release: v1.9.1, defaultFrom: v2.14.0, features: [roles, remap]}
  - {version: v1.13.0, release: v1.12.1, defaultFrom: v2.15.0, features: [roles, remap]}
  - {version: v1.14.0, release: v1.12.1, defaultFrom: v2.16.0, features: [roles, remap]}
  - {version: v1.15.0, release: v1.12.1, defaultFrom: v2.17.0, features: [roles, remap, kubevirt]}
