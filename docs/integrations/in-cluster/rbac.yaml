# What planner needs to install and upgrade the IBM Spectrum Scale driver, and no more. Others may also need:
#   On OpenShift: get on apiservers, proxies and clusterversions of config.openshift.io, and the bundle's
#     SecurityContextConstraints.
#   To take over from an operator: list on all Deployments, and patch on the custom resource.
#   To narrow a plugin's nodes, or to restart one that uses /dev/fuse: list on the pods that have its volumes.
#   To stop when other pods' mounts fail: that, get on those pods, and list and watch on all events.
#   To drain: get and patch on nodes, list on all pods, and create on pods/eviction.
apiVersion: v1
kind: ServiceAccount
metadata: {name: planner, namespace: ibm-spectrum-scale-csi-driver}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: planner, namespace: ibm-spectrum-scale-csi-driver}
rules:
  # The record, the revisions and the lock. The release's ConfigMap and its overrides too.
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, delete]}
  # The release's objects.
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [apps], resources: [daemonsets, deployments], verbs: [get, list, watch, create, patch, delete]}
  # Gates and rollouts.
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}
  - {apiGroups: [apps], resources: [controllerrevisions, replicasets], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
  # Before an object is pruned: whether anything still needs it.
  - {apiGroups: [""], resources: [persistentvolumeclaims, replicationcontrollers], verbs: [list]}
  - {apiGroups: [apps], resources: [statefulsets], verbs: [list]}
  - {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list]}
  # The volume check.
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, create, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list, watch]}
  # The evidence that a failure shows.
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  # Only where the custom resource is in the cluster.
  - {apiGroups: [csi.ibm.com], resources: [csiscaleoperators], verbs: [get, list, watch]}
  - {apiGroups: [csi.ibm.com], resources: [csiscaleoperators/status], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: planner-ibm-spectrum-scale-csi}
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    resourceNames:
      - ibm-spectrum-scale-csi-attacher
      - ibm-spectrum-scale-csi-node
      - ibm-spectrum-scale-csi-provisioner
      - ibm-spectrum-scale-csi-resizer
      - ibm-spectrum-scale-csi-snapshotter
    verbs: [get, create, patch, delete, escalate, bind]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers]
    resourceNames: [spectrumscale.csi.ibm.com]
    verbs: [get, create, patch, delete]
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system, ibm-spectrum-scale-csi-driver], verbs: [get]}
  # Storage gates.
  - {apiGroups: [""], resources: [nodes, persistentvolumes], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [csinodes, csidrivers, storageclasses, volumeattachments], verbs: [list, watch]}
  # Before an object is pruned: whether anything still needs it.
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings, rolebindings], verbs: [list]}
  - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshotclasses, volumesnapshotcontents], verbs: [list]}
  - apiGroups: [groupsnapshot.storage.k8s.io]
    resources: [volumegroupsnapshotclasses, volumegroupsnapshotcontents]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: planner, namespace: ibm-spectrum-scale-csi-driver}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: planner}
subjects: [{kind: ServiceAccount, name: planner, namespace: ibm-spectrum-scale-csi-driver}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: planner-ibm-spectrum-scale-csi}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: planner-ibm-spectrum-scale-csi}
subjects: [{kind: ServiceAccount, name: planner, namespace: ibm-spectrum-scale-csi-driver}]
