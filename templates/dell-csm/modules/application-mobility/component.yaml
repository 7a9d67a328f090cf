# In a resource of its own, or beside a driver of the same release. Its images come from the resource.
title: application mobility
templates: [access.yaml.j2, manager.yaml.j2, velero.yaml.j2]

data:
  countedWorkloads: {controller: application-mobility-controller-manager, node: application-mobility-node-agent}

versions:
  - {version: v1.0.0, release: v1.4.4}
  - {version: v1.0.2, release: v1.4.4, downgradeTo: "1.0"}
  - {version: v1.0.3, release: v1.4.4, downgradeTo: "1.0"}
