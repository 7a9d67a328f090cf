title: the reverse proxy
extends: [powermax]
templates: [objects.yaml.j2]

features:
  addsEnvs: Each env of its component in the resource reaches the sidecar, even a new one.
  spelling: It reads X_CSI_REVPROXY_IN_CLUSTER. Before, that name was misspelt.

versions:
  - {version: v2.7.0, release: v1.4.4, defaultFrom: v2.8.0}
  - {version: v2.9.1, release: v1.7.0, defaultFrom: v2.10.1}
  - {version: v2.11.0, release: v1.9.1, defaultFrom: v2.12.0, features: [alwaysPull]}
  - {version: v2.12.0, release: v1.9.1, defaultFrom: v2.13.0}
  - {version: v2.13.0, release: v1.9.1, defaultFrom: v2.14.0, features: [alwaysPull, spelling]}
  - {version: v2.13.1, release: v1.9.1, defaultFrom: v2.14.1, features: [alwaysPull, spelling]}
  - {version: v2.14.0, release: v1.12.1, defaultFrom: v2.15.0, features: [alwaysPull, spelling, addsEnvs]}
  - {version: v2.14.1, release: v1.12.1, defaultFrom: v2.15.1, features: [alwaysPull, spelling, addsEnvs]}
  - {version: v2.15.0, release: v1.12.1, defaultFrom: v2.16.0, features: [alwaysPull, spelling, addsEnvs]}
  - {version: v2.15.1, release: v1.12.1, defaultFrom: v2.16.1, features: [alwaysPull, spelling, addsEnvs]}
  - {version: v2.15.2, release: v1.12.1, defaultFrom: v2.16.2, features: [alwaysPull, spelling, addsEnvs]}
  - {version: v2.16.0, release: v1.12.1, defaultFrom: v2.17.0, features: [alwaysPull, spelling, addsEnvs]}
  - {version: v2.16.1, release: v1.12.1, defaultFrom: v2.17.1, features: [alwaysPull, spelling, addsEnvs]}
