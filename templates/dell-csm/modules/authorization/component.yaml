# The sidecar only. The authorization server is a resource of its own, which the bundle does not have.
extends: [isilon, powerflex, powermax, powerstore]

features:
  driverSecret: The sidecar can read the arrays from the driver's own Secret.
  stateless: It talks to a server of version 2, which cannot be upgraded in place from version 1.

versions:
  - {version: v1.7.0, release: v1.2.0, defaultFrom: v2.7.0}
  - {version: v1.8.0, release: v1.4.4, defaultFrom: v2.8.0}
  - {version: v1.9.0, release: v1.4.4, defaultFrom: v2.9.0}
  - {version: v1.9.1, release: v1.4.4, defaultFrom: v2.9.1}
  - {version: v1.10.0, release: v1.6.1, defaultFrom: v2.10.0}
  - {version: v1.10.1, release: v1.7.0, defaultFrom: v2.10.1}
  - {version: v1.11.0, release: v1.7.0, defaultFrom: v2.11.0}
  - {version: v1.12.0, release: v1.9.1, defaultFrom: v2.12.0, features: [alwaysPull]}
  - {version: v1.13.0, release: v1.9.1, defaultFrom: v2.13.0}
  - {version: v1.14.0, release: v1.9.1, defaultFrom: v2.14.0}
  - {version: v2.0.0, release: v1.9.1, features: [alwaysPull, stateless]}
  - {version: v2.1.0, release: v1.9.1, defaultFrom: v2.13.0, features: [stateless]}
  - {version: v2.2.0, release: v1.9.1, defaultFrom: v2.14.0, features: [stateless]}
  - {version: v2.3.0, release: v1.12.1, defaultFrom: v2.15.0, features: [stateless]}
  - {version: v2.4.0, release: v1.12.1, defaultFrom: v2.16.0, features: [stateless, driverSecret]}
  - {version: v2.5.0, release: v1.12.1, defaultFrom: v2.17.0, features: [stateless, driverSecret]}
