extends: [isilon, powerflex, powermax, powerstore]

features:
  defaultArgs: podmon has arguments and a port of its own. Before, the resource had to give them all.
  flexEnv: PowerFlex's controller is told that podmon runs, as the others are.
  powermax: It works beside PowerMax.

versions:
  - {version: v1.6.0, release: v1.2.0, defaultFrom: v2.7.0}
  - {version: v1.7.0, release: v1.4.4, defaultFrom: v2.8.0}
  - {version: v1.8.0, release: v1.4.4, defaultFrom: v2.9.0}
  - {version: v1.8.1, release: v1.4.4, defaultFrom: v2.9.1}
  - {version: v1.9.0, release: v1.6.1, defaultFrom: v2.10.0}
  - {version: v1.9.1, release: v1.7.0, defaultFrom: v2.10.1}
  - {version: v1.10.0, release: v1.7.0, defaultFrom: v2.11.0, features: [powermax]}
  - {version: v1.11.0, release: v1.9.1, defaultFrom: v2.12.0, features: [alwaysPull, defaultArgs, powermax]}
  - {version: v1.12.0, release: v1.9.1, defaultFrom: v2.13.0, features: [alwaysPull, defaultArgs, powermax]}
  - {version: v1.13.0, release: v1.9.1, defaultFrom: v2.14.0, features: [alwaysPull, defaultArgs, powermax, roles]}
  - {version: v1.14.0, release: v1.12.1, defaultFrom: v2.15.0, features: [alwaysPull, defaultArgs, powermax, roles, flexEnv]}
  - {version: v1.15.0, release: v1.12.1, defaultFrom: v2.16.0, features: [alwaysPull, defaultArgs, powermax, roles, flexEnv]}
  - {version: v1.16.0, release: v1.12.1, defaultFrom: v2.17.0, features: [alwaysPull, defaultArgs, powermax, roles, flexEnv]}
