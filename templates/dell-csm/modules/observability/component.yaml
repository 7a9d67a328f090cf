# Older versions ran in the namespace karavi, on copies of the driver's Secrets. The bundle does not have those.
extends: [isilon, powerflex, powermax, powerstore]
templates: [collector.yaml.j2, metrics.yaml.j2]

features:
  driverVolume: PowerScale's Secret is in a volume named as the driver's is.

versions:
  - {version: v1.13.0, release: v1.12.1, defaultFrom: v2.15.0,
     data: {powerflex: v1.13.0, powermax: v1.8.0, powerscale: v1.10.0, powerstore: v1.13.0}}
  - {version: v1.13.1, release: v1.12.1, defaultFrom: v2.15.1,
     data: {powerflex: v1.13.1, powermax: v1.8.0, powerscale: v1.10.0, powerstore: v1.13.0}}
  - {version: v1.14.0, release: v1.12.1, defaultFrom: v2.16.0, features: [driverVolume],
     data: {powerflex: v1.14.0, powermax: v1.9.0, powerscale: v1.11.0, powerstore: v1.14.0}}
  - {version: v1.15.0, release: v1.12.1, defaultFrom: v2.17.0, features: [driverVolume],
     data: {powerflex: v1.15.0, powermax: v1.10.0, powerscale: v1.12.0, powerstore: v1.15.0}}
  - {version: v1.15.1, release: v1.12.1, defaultFrom: v2.17.1, features: [driverVolume],
     data: {powerflex: v1.15.0, powermax: v1.10.1, powerscale: v1.12.0, powerstore: v1.15.0}}
