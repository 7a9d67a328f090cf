# Made by `planner plan --save`, for `planner apply --plan`. To change it, change the inputs and plan again.
apiVersion: planner.dev/v1
kind: Plan
planner: 0.2.0
inputs:
  files:
  - input
  bundle: null
options:
  version: null
  resolve: {}
  contexts: {}
settings:
  accept:
  - primary-fileset
  timeoutSeconds: 600.0
  graceSeconds: 120.0
  soakSeconds: null
  pauseAfterCanary: false
  nodes: null
  nativeRollout: false
  restoreOnFailure: true
clusters:
- target: null
  cluster:
    name: sandbox
    server: https://127.0.0.1:32887
    uid: c9a927a9-f0be-476f-96b4-caa2c44ded63
  release:
    name: ibm-spectrum-scale-csi
    namespace: ibm-spectrum-scale-csi-driver
    bundle: ibm-spectrum-scale
  version:
    before: null
    after: 2.10.0
  estimate: false
  summary:
    create: 24
    update: 0
    replace: 0
    delete: 0
    unchanged: 0
  risks:
  - id: rights:ClusterRole/ibm-spectrum-scale-csi-node
    kind: rights
    message: "ClusterRole ibm-spectrum-scale-csi-node: gains get, list, update on nodes; gains get, list, watch, update on persistentvolumes, volumeattachments.storage.k8s.io; gains get, list on namespaces"
  - id: rights:ClusterRoleBinding/ibm-spectrum-scale-csi-node
    kind: rights
    message: "ClusterRoleBinding ibm-spectrum-scale-csi-node: grants ClusterRole ibm-spectrum-scale-csi-node to ServiceAccount ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-node"
  - id: rights:ClusterRole/ibm-spectrum-scale-csi-attacher
    kind: rights
    message: "ClusterRole ibm-spectrum-scale-csi-attacher: gains get, list, watch, update on events; gains get, list, watch, patch on persistentvolumes, volumeattachments.storage.k8s.io; gains get, list, watch on csinodes.storage.k8s.io; gains patch on volumeattachments.storage.k8s.io/status; gains create, get, list, patch, update, delete on leases.coordination.k8s.io"
  - id: rights:ClusterRoleBinding/ibm-spectrum-scale-csi-attacher
    kind: rights
    message: "ClusterRoleBinding ibm-spectrum-scale-csi-attacher: grants ClusterRole ibm-spectrum-scale-csi-attacher to ServiceAccount ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-attacher"
  - id: rights:ClusterRole/ibm-spectrum-scale-csi-provisioner
    kind: rights
    message: "ClusterRole ibm-spectrum-scale-csi-provisioner: gains get, list, watch, create, delete on persistentvolumes; gains get, list, watch, update on persistentvolumeclaims; gains get, list, watch on storageclasses.storage.k8s.io, csinodes.storage.k8s.io, nodes, volumeattachments.storage.k8s.io; gains list, watch, create, update, patch on events; gains get, list on volumesnapshots.snapshot.storage.k8s.io, volumesnapshotcontents.snapshot.storage.k8s.io; gains create, get, list, patch, update, delete on leases.coordination.k8s.io"
  - id: rights:ClusterRoleBinding/ibm-spectrum-scale-csi-provisioner
    kind: rights
    message: "ClusterRoleBinding ibm-spectrum-scale-csi-provisioner: grants ClusterRole ibm-spectrum-scale-csi-provisioner to ServiceAccount ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-provisioner"
  - id: rights:ClusterRole/ibm-spectrum-scale-csi-snapshotter
    kind: rights
    message: "ClusterRole ibm-spectrum-scale-csi-snapshotter: gains list, watch, create, update, patch on events; gains get, list, watch on volumesnapshotclasses.snapshot.storage.k8s.io; gains get, list, watch, update, patch on volumesnapshotcontents.snapshot.storage.k8s.io; gains update, patch on volumesnapshotcontents.snapshot.storage.k8s.io/status; gains create, get, list, patch, update, delete on leases.coordination.k8s.io"
  - id: rights:ClusterRoleBinding/ibm-spectrum-scale-csi-snapshotter
    kind: rights
    message: "ClusterRoleBinding ibm-spectrum-scale-csi-snapshotter: grants ClusterRole ibm-spectrum-scale-csi-snapshotter to ServiceAccount ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-snapshotter"
  - id: rights:ClusterRole/ibm-spectrum-scale-csi-resizer
    kind: rights
    message: "ClusterRole ibm-spectrum-scale-csi-resizer: gains get, list, watch, patch on persistentvolumes; gains get, list, watch on persistentvolumeclaims, pods, storageclasses.storage.k8s.io; gains patch on persistentvolumeclaims/status; gains list, watch, create, update, patch on events; gains create, get, list, patch, update, delete on leases.coordination.k8s.io"
  - id: rights:ClusterRoleBinding/ibm-spectrum-scale-csi-resizer
    kind: rights
    message: "ClusterRoleBinding ibm-spectrum-scale-csi-resizer: grants ClusterRole ibm-spectrum-scale-csi-resizer to ServiceAccount ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-resizer"
  - id: privileges:DaemonSet/ibm-spectrum-scale-csi
    kind: privileges
    message: "DaemonSet ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi: uses hostNetwork; container ibm-spectrum-scale-csi is privileged; container ibm-spectrum-scale-csi may escalate its privileges; container ibm-spectrum-scale-csi writes the host's /; container ibm-spectrum-scale-csi propagates mounts under /host to the host; container ibm-spectrum-scale-csi writes the host's /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com; container ibm-spectrum-scale-csi writes the host's /var/lib/kubelet/pods; container ibm-spectrum-scale-csi propagates mounts under /var/lib/kubelet/pods to the host; container ibm-spectrum-scale-csi writes the host's /dev; container driver-registrar writes the host's /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com; container driver-registrar writes the host's /var/lib/kubelet/plugins_registry; container liveness-probe writes the host's /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com"
  - id: privileges:Deployment/ibm-spectrum-scale-csi-attacher
    kind: privileges
    message: "Deployment ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-attacher: container ibm-spectrum-scale-csi-attacher writes the host's /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com"
  - id: privileges:Deployment/ibm-spectrum-scale-csi-provisioner
    kind: privileges
    message: "Deployment ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-provisioner: container ibm-spectrum-scale-csi-provisioner writes the host's /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com"
  - id: privileges:Deployment/ibm-spectrum-scale-csi-snapshotter
    kind: privileges
    message: "Deployment ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-snapshotter: container ibm-spectrum-scale-csi-snapshotter writes the host's /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com"
  - id: privileges:Deployment/ibm-spectrum-scale-csi-resizer
    kind: privileges
    message: "Deployment ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-resizer: container ibm-spectrum-scale-csi-resizer writes the host's /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com"
  changes:
  - action: create
    apiVersion: v1
    kind: Namespace
    namespace: null
    name: ibm-spectrum-scale-csi-driver
    fields: []
  - action: create
    apiVersion: v1
    kind: ServiceAccount
    namespace: ibm-spectrum-scale-csi-driver
    name: ibm-spectrum-scale-csi-node
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    unchecked: its namespace is new in this plan
  - action: create
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    namespace: null
    name: ibm-spectrum-scale-csi-node
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    - path: rules
      before: null
      after:
      - apiGroups:
        - ""
        resources:
        - nodes
        verbs:
        - get
        - list
        - update
      - apiGroups:
        - ""
        resources:
        - persistentvolumes
        verbs:
        - get
        - list
        - watch
        - update
      - apiGroups:
        - storage.k8s.io
        resources:
        - volumeattachments
        verbs:
        - get
        - list
        - watch
        - update
      - apiGroups:
        - ""
        resources:
        - namespaces
        verbs:
        - get
        - list
  - action: create
    apiVersion: v1
    kind: ServiceAccount
    namespace: ibm-spectrum-scale-csi-driver
    name: ibm-spectrum-scale-csi-attacher
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    unchecked: its namespace is new in this plan
  - action: create
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    namespace: null
    name: ibm-spectrum-scale-csi-attacher
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    - path: rules
      before: null
      after:
      - apiGroups:
        - ""
        resources:
        - events
        verbs:
        - get
        - list
        - watch
        - update
      - apiGroups:
        - ""
        resources:
        - persistentvolumes
        verbs:
        - get
        - list
        - watch
        - patch
      - apiGroups:
        - storage.k8s.io
        resources:
        - csinodes
        verbs:
        - get
        - list
        - watch
      - apiGroups:
        - storage.k8s.io
        resources:
        - volumeattachments
        verbs:
        - get
        - list
        - watch
        - patch
      - apiGroups:
        - storage.k8s.io
        resources:
        - volumeattachments/status
        verbs:
        - patch
      - apiGroups:
        - coordination.k8s.io
        resources:
        - leases
        verbs:
        - create
        - get
        - list
        - patch
        - update
        - delete
  - action: create
    apiVersion: v1
    kind: ServiceAccount
    namespace: ibm-spectrum-scale-csi-driver
    name: ibm-spectrum-scale-csi-provisioner
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    unchecked: its namespace is new in this plan
  - action: create
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    namespace: null
    name: ibm-spectrum-scale-csi-provisioner
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    - path: rules
      before: null
      after:
      - apiGroups:
        - ""
        resources:
        - persistentvolumes
        verbs:
        - get
        - list
        - watch
        - create
        - delete
      - apiGroups:
        - ""
        resources:
        - persistentvolumeclaims
        verbs:
        - get
        - list
        - watch
        - update
      - apiGroups:
        - storage.k8s.io
        resources:
        - storageclasses
        verbs:
        - get
        - list
        - watch
      - apiGroups:
        - ""
        resources:
        - events
        verbs:
        - list
        - watch
        - create
        - update
        - patch
      - apiGroups:
        - snapshot.storage.k8s.io
        resources:
        - volumesnapshots
        verbs:
        - get
        - list
      - apiGroups:
        - snapshot.storage.k8s.io
        resources:
        - volumesnapshotcontents
        verbs:
        - get
        - list
      - apiGroups:
        - storage.k8s.io
        resources:
        - csinodes
        verbs:
        - get
        - list
        - watch
      - apiGroups:
        - ""
        resources:
        - nodes
        verbs:
        - get
        - list
        - watch
      - apiGroups:
        - storage.k8s.io
        resources:
        - volumeattachments
        verbs:
        - get
        - list
        - watch
      - apiGroups:
        - coordination.k8s.io
        resources:
        - leases
        verbs:
        - create
        - get
        - list
        - patch
        - update
        - delete
  - action: create
    apiVersion: v1
    kind: ServiceAccount
    namespace: ibm-spectrum-scale-csi-driver
    name: ibm-spectrum-scale-csi-snapshotter
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    unchecked: its namespace is new in this plan
  - action: create
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    namespace: null
    name: ibm-spectrum-scale-csi-snapshotter
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    - path: rules
      before: null
      after:
      - apiGroups:
        - ""
        resources:
        - events
        verbs:
        - list
        - watch
        - create
        - update
        - patch
      - apiGroups:
        - snapshot.storage.k8s.io
        resources:
        - volumesnapshotclasses
        verbs:
        - get
        - list
        - watch
      - apiGroups:
        - snapshot.storage.k8s.io
        resources:
        - volumesnapshotcontents
        verbs:
        - get
        - list
        - watch
        - update
        - patch
      - apiGroups:
        - snapshot.storage.k8s.io
        resources:
        - volumesnapshotcontents/status
        verbs:
        - update
        - patch
      - apiGroups:
        - coordination.k8s.io
        resources:
        - leases
        verbs:
        - create
        - get
        - list
        - patch
        - update
        - delete
  - action: create
    apiVersion: v1
    kind: ServiceAccount
    namespace: ibm-spectrum-scale-csi-driver
    name: ibm-spectrum-scale-csi-resizer
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    unchecked: its namespace is new in this plan
  - action: create
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    namespace: null
    name: ibm-spectrum-scale-csi-resizer
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    - path: rules
      before: null
      after:
      - apiGroups:
        - ""
        resources:
        - persistentvolumes
        verbs:
        - get
        - list
        - watch
        - patch
      - apiGroups:
        - ""
        resources:
        - persistentvolumeclaims
        verbs:
        - get
        - list
        - watch
      - apiGroups:
        - ""
        resources:
        - pods
        verbs:
        - get
        - list
        - watch
      - apiGroups:
        - ""
        resources:
        - persistentvolumeclaims/status
        verbs:
        - patch
      - apiGroups:
        - ""
        resources:
        - events
        verbs:
        - list
        - watch
        - create
        - update
        - patch
      - apiGroups:
        - storage.k8s.io
        resources:
        - storageclasses
        verbs:
        - get
        - list
        - watch
      - apiGroups:
        - coordination.k8s.io
        resources:
        - leases
        verbs:
        - create
        - get
        - list
        - patch
        - update
        - delete
  - action: create
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    namespace: null
    name: ibm-spectrum-scale-csi-node
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    - path: roleRef
      before: null
      after:
        apiGroup: rbac.authorization.k8s.io
        kind: ClusterRole
        name: ibm-spectrum-scale-csi-node
    - path: subjects
      before: null
      after:
      - kind: ServiceAccount
        name: ibm-spectrum-scale-csi-node
        namespace: ibm-spectrum-scale-csi-driver
  - action: create
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    namespace: null
    name: ibm-spectrum-scale-csi-attacher
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    - path: roleRef
      before: null
      after:
        apiGroup: rbac.authorization.k8s.io
        kind: ClusterRole
        name: ibm-spectrum-scale-csi-attacher
    - path: subjects
      before: null
      after:
      - kind: ServiceAccount
        name: ibm-spectrum-scale-csi-attacher
        namespace: ibm-spectrum-scale-csi-driver
  - action: create
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    namespace: null
    name: ibm-spectrum-scale-csi-provisioner
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    - path: roleRef
      before: null
      after:
        apiGroup: rbac.authorization.k8s.io
        kind: ClusterRole
        name: ibm-spectrum-scale-csi-provisioner
    - path: subjects
      before: null
      after:
      - kind: ServiceAccount
        name: ibm-spectrum-scale-csi-provisioner
        namespace: ibm-spectrum-scale-csi-driver
  - action: create
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    namespace: null
    name: ibm-spectrum-scale-csi-snapshotter
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    - path: roleRef
      before: null
      after:
        apiGroup: rbac.authorization.k8s.io
        kind: ClusterRole
        name: ibm-spectrum-scale-csi-snapshotter
    - path: subjects
      before: null
      after:
      - kind: ServiceAccount
        name: ibm-spectrum-scale-csi-snapshotter
        namespace: ibm-spectrum-scale-csi-driver
  - action: create
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    namespace: null
    name: ibm-spectrum-scale-csi-resizer
    fields:
    - path: roleRef
      before: null
      after:
        apiGroup: rbac.authorization.k8s.io
        kind: ClusterRole
        name: ibm-spectrum-scale-csi-resizer
    - path: subjects
      before: null
      after:
      - kind: ServiceAccount
        name: ibm-spectrum-scale-csi-resizer
        namespace: ibm-spectrum-scale-csi-driver
  - action: create
    apiVersion: storage.k8s.io/v1
    kind: CSIDriver
    namespace: null
    name: spectrumscale.csi.ibm.com
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    - path: spec
      before: null
      after:
        attachRequired: true
        podInfoOnMount: true
  - action: create
    apiVersion: v1
    kind: ConfigMap
    namespace: ibm-spectrum-scale-csi-driver
    name: spectrum-scale-config
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    - path: data
      before: null
      after:
        spectrum-scale-config.json: "{ \"clusters\": [{\"id\":\"4815162342108151623\",\"primary\":{\"primaryFs\":\"fs1\"},\"restApi\":[{\"guiHost\":\"gui.scale.example\"}],\"secrets\":\"scale-gui-user\",\"secureSslMode\":false}] }"
    unchecked: its namespace is new in this plan
  - action: create
    apiVersion: v1
    kind: Secret
    namespace: ibm-spectrum-scale-csi-driver
    name: scale-gui-user
    fields:
    - path: data
      before: null
      after:
        username: (hidden)
        password: (hidden)
    unchecked: its namespace is new in this plan
  - action: create
    apiVersion: apps/v1
    kind: DaemonSet
    namespace: ibm-spectrum-scale-csi-driver
    name: ibm-spectrum-scale-csi
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    - path: metadata.annotations
      before: null
      after:
        productID: ibm-spectrum-scale-csi-operator
        productName: IBM Spectrum Scale CSI Operator
        productVersion: 2.10.0
    - path: spec
      before: null
      after:
        selector:
          matchLabels:
            app: ibm-spectrum-scale-csi
            product: ibm-spectrum-scale-csi
        updateStrategy:
          type: RollingUpdate
          rollingUpdate:
            maxUnavailable: 1
        template:
          metadata:
            labels:
              app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
              app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
              app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
              release: ibm-spectrum-scale-csi-operator
              product: ibm-spectrum-scale-csi
              app: ibm-spectrum-scale-csi
            annotations:
              productID: ibm-spectrum-scale-csi-operator
              productName: IBM Spectrum Scale CSI Operator
              productVersion: 2.10.0
              kubectl.kubernetes.io/default-container: ibm-spectrum-scale-csi
              planner.dev/config-hash: c49f95615b709d0657d8ae93a631ffaf
          spec:
            serviceAccountName: ibm-spectrum-scale-csi-node
            priorityClassName: system-node-critical
            hostNetwork: true
            dnsPolicy: ClusterFirstWithHostNet
            nodeSelector:
              scale: "true"
            imagePullSecrets:
            - name: ibm-spectrum-scale-csi-registrykey
            - name: ibm-entitlement-key
            affinity:
              nodeAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                  nodeSelectorTerms:
                  - matchExpressions:
                    - key: kubernetes.io/arch
                      operator: In
                      values:
                      - amd64
                      - ppc64le
                      - s390x
            containers:
            - name: ibm-spectrum-scale-csi
              image: quay.io/ibm-spectrum-scale/ibm-spectrum-scale-csi-driver@sha256:57b4ee494ca48342d1ffaf22a166286202b0406b88316e4dcbe87212df6ca8f0
              imagePullPolicy: IfNotPresent
              args:
              - --nodeid=$(NODE_ID)
              - --endpoint=$(CSI_ENDPOINT)
              - --kubeletRootDirPath=$(KUBELET_ROOT_DIR_PATH)
              env:
              - name: SHORTNAME_NODE_MAPPING
                value: "no"
              - name: CSI_CG_PREFIX
                value: 6f1c2a54-90be-4c3d-8a77-0d5e4b1f9c22
              - name: CNSADeployment
                value: "False"
              - name: DISCOVER_CG_FILESET
                value: DISABLED
              - name: LOGLEVEL
                value: INFO
              - name: NODEPUBLISH_METHOD
                value: BINDMOUNT
              - name: PERSISTENT_LOG
                value: DISABLED
              - name: VOLUME_STATS_CAPABILITY
                value: ENABLED
              - name: CSI_ENDPOINT
                value: unix:///var/lib/kubelet/plugins/spectrumscale.csi.ibm.com/csi.sock
              - name: KUBELET_ROOT_DIR_PATH
                value: /var/lib/kubelet
              - name: SKIP_MOUNT_UNMOUNT
                value: "yes"
              - name: NODE_ID
                valueFrom:
                  fieldRef:
                    apiVersion: v1
                    fieldPath: spec.nodeName
              securityContext:
                privileged: true
                allowPrivilegeEscalation: true
                readOnlyRootFilesystem: false
                runAsNonRoot: false
                capabilities:
                  drop:
                  - ALL
              resources:
                requests:
                  cpu: 20m
                  memory: 20Mi
                  ephemeral-storage: 1Gi
                limits:
                  cpu: 600m
                  memory: 600Mi
                  ephemeral-storage: 10Gi
              livenessProbe:
                httpGet:
                  path: /healthz
                  port: 9821
                  scheme: HTTP
                initialDelaySeconds: 10
                timeoutSeconds: 30
                periodSeconds: 120
                successThreshold: 1
                failureThreshold: 30
              lifecycle:
                preStop:
                  exec:
                    command:
                    - /bin/sh
                    - -c
                    - rm -f /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com/csi.sock
              volumeMounts:
              - name: host-dir
                mountPath: /host
                mountPropagation: Bidirectional
              - name: plugin-dir
                mountPath: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com
              - name: pods-mount-dir
                mountPath: /var/lib/kubelet/pods
                mountPropagation: Bidirectional
              - name: host-dev
                mountPath: /dev
              - name: spectrum-scale-config
                mountPath: /var/lib/ibm/config
              - name: 4815162342108151623-secret
                mountPath: /var/lib/ibm/4815162342108151623-secret
            - name: driver-registrar
              image: registry.k8s.io/sig-storage/csi-node-driver-registrar@sha256:f6717ce72a2615c7fbc746b4068f788e78579c54c43b8716e5ce650d97af2df1
              imagePullPolicy: IfNotPresent
              args:
              - --csi-address=$(ADDRESS)
              - --kubelet-registration-path=$(DRIVER_REG_SOCK_PATH)
              - --v=5
              env:
              - name: ADDRESS
                value: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com/csi.sock
              - name: DRIVER_REG_SOCK_PATH
                value: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com/csi.sock
              - name: KUBE_NODE_NAME
                valueFrom:
                  fieldRef:
                    apiVersion: v1
                    fieldPath: spec.nodeName
              volumeMounts:
              - name: plugin-dir
                mountPath: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com
              - name: registration-dir
                mountPath: /registration
              resources:
                requests:
                  cpu: 20m
                  memory: 20Mi
                  ephemeral-storage: 1Gi
                limits:
                  cpu: 300m
                  memory: 800Mi
                  ephemeral-storage: 5Gi
              securityContext:
                privileged: false
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                runAsNonRoot: false
                capabilities:
                  drop:
                  - ALL
            - name: liveness-probe
              image: registry.k8s.io/sig-storage/livenessprobe@sha256:4dc0b87ccd69f9865b89234d8555d3a614ab0a16ed94a3016ffd27f8106132ce
              imagePullPolicy: IfNotPresent
              args:
              - --health-port=9821
              - --csi-address=$(ADDRESS)
              - --v=5
              - --probe-timeout=20s
              env:
              - name: ADDRESS
                value: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com/csi.sock
              volumeMounts:
              - name: plugin-dir
                mountPath: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com
              resources:
                requests:
                  cpu: 20m
                  memory: 20Mi
                  ephemeral-storage: 1Gi
                limits:
                  cpu: 300m
                  memory: 800Mi
                  ephemeral-storage: 5Gi
              securityContext:
                privileged: false
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                runAsNonRoot: false
                capabilities:
                  drop:
                  - ALL
            volumes:
            - name: plugin-dir
              hostPath:
                path: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com
                type: DirectoryOrCreate
            - name: registration-dir
              hostPath:
                path: /var/lib/kubelet/plugins_registry
                type: Directory
            - name: pods-mount-dir
              hostPath:
                path: /var/lib/kubelet/pods
                type: Directory
            - name: host-dev
              hostPath:
                path: /dev
                type: Directory
            - name: spectrum-scale-config
              configMap:
                name: spectrum-scale-config
            - name: host-dir
              hostPath:
                path: /
                type: Directory
            - name: 4815162342108151623-secret
              secret:
                secretName: scale-gui-user
                items:
                - key: username
                  path: username
                - key: password
                  path: password
    unchecked: its namespace is new in this plan
  - action: create
    apiVersion: apps/v1
    kind: Deployment
    namespace: ibm-spectrum-scale-csi-driver
    name: ibm-spectrum-scale-csi-attacher
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    - path: metadata.annotations
      before: null
      after:
        productID: ibm-spectrum-scale-csi-operator
        productName: IBM Spectrum Scale CSI Operator
        productVersion: 2.10.0
    - path: spec
      before: null
      after:
        replicas: 2
        selector:
          matchLabels:
            app: ibm-spectrum-scale-csi-attacher
            product: ibm-spectrum-scale-csi
        strategy:
          type: RollingUpdate
          rollingUpdate:
            maxSurge: 25%
            maxUnavailable: 50%
        template:
          metadata:
            labels:
              app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
              app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
              app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
              release: ibm-spectrum-scale-csi-operator
              product: ibm-spectrum-scale-csi
              app: ibm-spectrum-scale-csi-attacher
            annotations:
              productID: ibm-spectrum-scale-csi-operator
              productName: IBM Spectrum Scale CSI Operator
              productVersion: 2.10.0
          spec:
            serviceAccountName: ibm-spectrum-scale-csi-attacher
            priorityClassName: system-node-critical
            nodeSelector:
              scale: "true"
            imagePullSecrets:
            - name: ibm-spectrum-scale-csi-registrykey
            - name: ibm-entitlement-key
            tolerations:
            - key: node-role.kubernetes.io/master
              operator: Exists
              effect: NoSchedule
            - key: node-role.kubernetes.io/infra
              operator: Exists
              effect: NoSchedule
            - key: node-role.kubernetes.io/control-plane
              operator: Exists
              effect: NoSchedule
            - key: node.kubernetes.io/unreachable
              operator: Exists
              effect: NoExecute
              tolerationSeconds: 300
            - key: node.kubernetes.io/not-ready
              operator: Exists
              effect: NoExecute
              tolerationSeconds: 300
            affinity:
              nodeAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                  nodeSelectorTerms:
                  - matchExpressions:
                    - key: kubernetes.io/arch
                      operator: In
                      values:
                      - amd64
                      - ppc64le
                      - s390x
              podAntiAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                - labelSelector:
                    matchExpressions:
                    - key: app
                      operator: In
                      values:
                      - ibm-spectrum-scale-csi-attacher
                  topologyKey: kubernetes.io/hostname
            containers:
            - name: ibm-spectrum-scale-csi-attacher
              image: registry.k8s.io/sig-storage/csi-attacher@sha256:4eb73137b66381b7b5dfd4d21d460f4b4095347ab6ed4626e0199c29d8d021af
              imagePullPolicy: IfNotPresent
              args:
              - --v=5
              - --csi-address=$(ADDRESS)
              - --resync=10m
              - --timeout=2m
              - --default-fstype=gpfs
              - --leader-election=true
              - --leader-election-lease-duration=$(LEADER_ELECTION_LEASE_DURATION)
              - --leader-election-renew-deadline=$(LEADER_ELECTION_RENEW_DEADLINE)
              - --leader-election-retry-period=$(LEADER_ELECTION_RETRY_PERIOD)
              - --http-endpoint=:8080
              env:
              - name: ADDRESS
                value: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com/csi.sock
              - name: LEADER_ELECTION_LEASE_DURATION
                value: 137s
              - name: LEADER_ELECTION_RENEW_DEADLINE
                value: 107s
              - name: LEADER_ELECTION_RETRY_PERIOD
                value: 26s
              volumeMounts:
              - name: socket-dir
                mountPath: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com
              resources:
                requests:
                  cpu: 20m
                  memory: 20Mi
                  ephemeral-storage: 1Gi
                limits:
                  cpu: 300m
                  memory: 800Mi
                  ephemeral-storage: 5Gi
              securityContext:
                privileged: false
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                runAsNonRoot: false
                capabilities:
                  drop:
                  - ALL
              ports:
              - name: http-endpoint
                containerPort: 8080
                protocol: TCP
              livenessProbe:
                httpGet:
                  path: /healthz/leader-election
                  port: http-endpoint
                initialDelaySeconds: 10
                timeoutSeconds: 10
                periodSeconds: 20
                failureThreshold: 1
            volumes:
            - name: socket-dir
              hostPath:
                path: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com
                type: DirectoryOrCreate
    unchecked: its namespace is new in this plan
  - action: create
    apiVersion: apps/v1
    kind: Deployment
    namespace: ibm-spectrum-scale-csi-driver
    name: ibm-spectrum-scale-csi-provisioner
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    - path: metadata.annotations
      before: null
      after:
        productID: ibm-spectrum-scale-csi-operator
        productName: IBM Spectrum Scale CSI Operator
        productVersion: 2.10.0
    - path: spec
      before: null
      after:
        selector:
          matchLabels:
            app: ibm-spectrum-scale-csi-provisioner
            product: ibm-spectrum-scale-csi
        strategy:
          type: RollingUpdate
          rollingUpdate:
            maxSurge: 25%
            maxUnavailable: 50%
        template:
          metadata:
            labels:
              app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
              app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
              app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
              release: ibm-spectrum-scale-csi-operator
              product: ibm-spectrum-scale-csi
              app: ibm-spectrum-scale-csi-provisioner
            annotations:
              productID: ibm-spectrum-scale-csi-operator
              productName: IBM Spectrum Scale CSI Operator
              productVersion: 2.10.0
          spec:
            serviceAccountName: ibm-spectrum-scale-csi-provisioner
            nodeSelector:
              scale: "true"
            imagePullSecrets:
            - name: ibm-spectrum-scale-csi-registrykey
            - name: ibm-entitlement-key
            tolerations:
            - key: node-role.kubernetes.io/master
              operator: Exists
              effect: NoSchedule
            - key: node-role.kubernetes.io/infra
              operator: Exists
              effect: NoSchedule
            - key: node-role.kubernetes.io/control-plane
              operator: Exists
              effect: NoSchedule
            - key: node.kubernetes.io/unreachable
              operator: Exists
              effect: NoExecute
              tolerationSeconds: 300
            - key: node.kubernetes.io/not-ready
              operator: Exists
              effect: NoExecute
              tolerationSeconds: 300
            affinity:
              nodeAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                  nodeSelectorTerms:
                  - matchExpressions:
                    - key: kubernetes.io/arch
                      operator: In
                      values:
                      - amd64
                      - ppc64le
                      - s390x
            containers:
            - name: ibm-spectrum-scale-csi-provisioner
              image: registry.k8s.io/sig-storage/csi-provisioner@sha256:d078dc174323407e8cc6f0f9abd4efaac5db27838f1564d0253d5e3233e3f17f
              imagePullPolicy: IfNotPresent
              args:
              - --csi-address=$(ADDRESS)
              - --timeout=3m
              - --worker-threads=10
              - --extra-create-metadata
              - --v=5
              - --default-fstype=gpfs
              - --leader-election=true
              - --leader-election-lease-duration=$(LEADER_ELECTION_LEASE_DURATION)
              - --leader-election-renew-deadline=$(LEADER_ELECTION_RENEW_DEADLINE)
              - --leader-election-retry-period=$(LEADER_ELECTION_RETRY_PERIOD)
              - --http-endpoint=:8080
              env:
              - name: ADDRESS
                value: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com/csi.sock
              - name: LEADER_ELECTION_LEASE_DURATION
                value: 137s
              - name: LEADER_ELECTION_RENEW_DEADLINE
                value: 107s
              - name: LEADER_ELECTION_RETRY_PERIOD
                value: 26s
              volumeMounts:
              - name: socket-dir
                mountPath: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com
              resources:
                requests:
                  cpu: 20m
                  memory: 20Mi
                  ephemeral-storage: 1Gi
                limits:
                  cpu: 300m
                  memory: 800Mi
                  ephemeral-storage: 5Gi
              securityContext:
                privileged: false
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                runAsNonRoot: false
                capabilities:
                  drop:
                  - ALL
              ports:
              - name: http-endpoint
                containerPort: 8080
                protocol: TCP
              livenessProbe:
                httpGet:
                  path: /healthz/leader-election
                  port: http-endpoint
                initialDelaySeconds: 10
                timeoutSeconds: 10
                periodSeconds: 20
                failureThreshold: 1
            volumes:
            - name: socket-dir
              hostPath:
                path: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com
                type: DirectoryOrCreate
    unchecked: its namespace is new in this plan
  - action: create
    apiVersion: apps/v1
    kind: Deployment
    namespace: ibm-spectrum-scale-csi-driver
    name: ibm-spectrum-scale-csi-snapshotter
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    - path: metadata.annotations
      before: null
      after:
        productID: ibm-spectrum-scale-csi-operator
        productName: IBM Spectrum Scale CSI Operator
        productVersion: 2.10.0
    - path: spec
      before: null
      after:
        selector:
          matchLabels:
            app: ibm-spectrum-scale-csi-snapshotter
            product: ibm-spectrum-scale-csi
        strategy:
          type: RollingUpdate
          rollingUpdate:
            maxSurge: 25%
            maxUnavailable: 50%
        template:
          metadata:
            labels:
              app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
              app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
              app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
              release: ibm-spectrum-scale-csi-operator
              product: ibm-spectrum-scale-csi
              app: ibm-spectrum-scale-csi-snapshotter
            annotations:
              productID: ibm-spectrum-scale-csi-operator
              productName: IBM Spectrum Scale CSI Operator
              productVersion: 2.10.0
          spec:
            serviceAccountName: ibm-spectrum-scale-csi-snapshotter
            nodeSelector:
              scale: "true"
            imagePullSecrets:
            - name: ibm-spectrum-scale-csi-registrykey
            - name: ibm-entitlement-key
            tolerations:
            - key: node-role.kubernetes.io/master
              operator: Exists
              effect: NoSchedule
            - key: node-role.kubernetes.io/infra
              operator: Exists
              effect: NoSchedule
            - key: node-role.kubernetes.io/control-plane
              operator: Exists
              effect: NoSchedule
            - key: node.kubernetes.io/unreachable
              operator: Exists
              effect: NoExecute
              tolerationSeconds: 300
            - key: node.kubernetes.io/not-ready
              operator: Exists
              effect: NoExecute
              tolerationSeconds: 300
            affinity:
              nodeAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                  nodeSelectorTerms:
                  - matchExpressions:
                    - key: kubernetes.io/arch
                      operator: In
                      values:
                      - amd64
                      - ppc64le
                      - s390x
            containers:
            - name: ibm-spectrum-scale-csi-snapshotter
              image: registry.k8s.io/sig-storage/csi-snapshotter@sha256:becc53e25b96573f61f7469923a92fb3e9d3a3781732159954ce0d9da07233a2
              imagePullPolicy: IfNotPresent
              args:
              - --csi-address=$(ADDRESS)
              - --v=5
              - --worker-threads=1
              - --leader-election=true
              - --leader-election-lease-duration=$(LEADER_ELECTION_LEASE_DURATION)
              - --leader-election-renew-deadline=$(LEADER_ELECTION_RENEW_DEADLINE)
              - --leader-election-retry-period=$(LEADER_ELECTION_RETRY_PERIOD)
              - --http-endpoint=:8080
              env:
              - name: ADDRESS
                value: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com/csi.sock
              - name: LEADER_ELECTION_LEASE_DURATION
                value: 137s
              - name: LEADER_ELECTION_RENEW_DEADLINE
                value: 107s
              - name: LEADER_ELECTION_RETRY_PERIOD
                value: 26s
              volumeMounts:
              - name: socket-dir
                mountPath: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com
              resources:
                requests:
                  cpu: 20m
                  memory: 20Mi
                  ephemeral-storage: 1Gi
                limits:
                  cpu: 300m
                  memory: 800Mi
                  ephemeral-storage: 5Gi
              securityContext:
                privileged: false
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                runAsNonRoot: false
                capabilities:
                  drop:
                  - ALL
              ports:
              - name: http-endpoint
                containerPort: 8080
                protocol: TCP
              livenessProbe:
                httpGet:
                  path: /healthz/leader-election
                  port: http-endpoint
                initialDelaySeconds: 10
                timeoutSeconds: 10
                periodSeconds: 20
                failureThreshold: 1
            volumes:
            - name: socket-dir
              hostPath:
                path: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com
                type: DirectoryOrCreate
    unchecked: its namespace is new in this plan
  - action: create
    apiVersion: apps/v1
    kind: Deployment
    namespace: ibm-spectrum-scale-csi-driver
    name: ibm-spectrum-scale-csi-resizer
    fields:
    - path: metadata.labels
      before: null
      after:
        app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
        app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
        release: ibm-spectrum-scale-csi-operator
        product: ibm-spectrum-scale-csi
    - path: metadata.annotations
      before: null
      after:
        productID: ibm-spectrum-scale-csi-operator
        productName: IBM Spectrum Scale CSI Operator
        productVersion: 2.10.0
    - path: spec
      before: null
      after:
        selector:
          matchLabels:
            app: ibm-spectrum-scale-csi-resizer
            product: ibm-spectrum-scale-csi
        strategy:
          type: RollingUpdate
          rollingUpdate:
            maxSurge: 25%
            maxUnavailable: 50%
        template:
          metadata:
            labels:
              app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
              app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
              app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
              release: ibm-spectrum-scale-csi-operator
              product: ibm-spectrum-scale-csi
              app: ibm-spectrum-scale-csi-resizer
            annotations:
              productID: ibm-spectrum-scale-csi-operator
              productName: IBM Spectrum Scale CSI Operator
              productVersion: 2.10.0
          spec:
            serviceAccountName: ibm-spectrum-scale-csi-resizer
            nodeSelector:
              scale: "true"
            imagePullSecrets:
            - name: ibm-spectrum-scale-csi-registrykey
            - name: ibm-entitlement-key
            tolerations:
            - key: node-role.kubernetes.io/master
              operator: Exists
              effect: NoSchedule
            - key: node-role.kubernetes.io/infra
              operator: Exists
              effect: NoSchedule
            - key: node-role.kubernetes.io/control-plane
              operator: Exists
              effect: NoSchedule
            - key: node.kubernetes.io/unreachable
              operator: Exists
              effect: NoExecute
              tolerationSeconds: 300
            - key: node.kubernetes.io/not-ready
              operator: Exists
              effect: NoExecute
              tolerationSeconds: 300
            affinity:
              nodeAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                  nodeSelectorTerms:
                  - matchExpressions:
                    - key: kubernetes.io/arch
                      operator: In
                      values:
                      - amd64
                      - ppc64le
                      - s390x
            containers:
            - name: ibm-spectrum-scale-csi-resizer
              image: registry.k8s.io/sig-storage/csi-resizer@sha256:2e2b44393539d744a55b9370b346e8ebd95a77573064f3f9a8caf18c22f4d0d0
              imagePullPolicy: IfNotPresent
              args:
              - --csi-address=$(ADDRESS)
              - --v=5
              - --timeout=2m
              - --handle-volume-inuse-error=false
              - --workers=10
              - --leader-election=true
              - --leader-election-lease-duration=$(LEADER_ELECTION_LEASE_DURATION)
              - --leader-election-renew-deadline=$(LEADER_ELECTION_RENEW_DEADLINE)
              - --leader-election-retry-period=$(LEADER_ELECTION_RETRY_PERIOD)
              - --http-endpoint=:8080
              env:
              - name: ADDRESS
                value: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com/csi.sock
              - name: LEADER_ELECTION_LEASE_DURATION
                value: 137s
              - name: LEADER_ELECTION_RENEW_DEADLINE
                value: 107s
              - name: LEADER_ELECTION_RETRY_PERIOD
                value: 26s
              volumeMounts:
              - name: socket-dir
                mountPath: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com
              resources:
                requests:
                  cpu: 20m
                  memory: 20Mi
                  ephemeral-storage: 1Gi
                limits:
                  cpu: 300m
                  memory: 800Mi
                  ephemeral-storage: 5Gi
              securityContext:
                privileged: false
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                runAsNonRoot: false
                capabilities:
                  drop:
                  - ALL
              ports:
              - name: http-endpoint
                containerPort: 8080
                protocol: TCP
              livenessProbe:
                httpGet:
                  path: /healthz/leader-election
                  port: http-endpoint
                initialDelaySeconds: 10
                timeoutSeconds: 10
                periodSeconds: 20
                failureThreshold: 1
            volumes:
            - name: socket-dir
              hostPath:
                path: /var/lib/kubelet/plugins/spectrumscale.csi.ibm.com
                type: DirectoryOrCreate
    unchecked: its namespace is new in this plan
  renames: []
  hookEdits: []
  warnings: []
  blockers: []
  accepted:
  - id: primary-fileset
    reason: BundleRule
    message: "2.10.0 needs a fileset on the storage; without it the pods look healthy, but provisioning fails. To have a Job create it, set createPrimaryFileset to \"true\" in the ConfigMap ibm-spectrum-scale-csi-planner. Or do it by hand: On storage cluster 4815162342108151623, in file system fs1, create the independent fileset spectrum-scale-csi-volume-store (a new inode space) with the comment \"Fileset created by IBM Container Storage Interface driver\", and link it at MOUNT_POINT/spectrum-scale-csi-volume-store. Then create the directory spectrum-scale-csi-volume-store/.volumes in fs1, owned by 0:0."
  phases:
  - name: foundation
    steps:
    - action: create
      apiVersion: v1
      kind: Namespace
      namespace: null
      name: ibm-spectrum-scale-csi-driver
      waves: []
      gates: []
  - name: identity
    steps:
    - action: create
      apiVersion: v1
      kind: ServiceAccount
      namespace: ibm-spectrum-scale-csi-driver
      name: ibm-spectrum-scale-csi-node
      waves: []
      gates: []
    - action: create
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      namespace: null
      name: ibm-spectrum-scale-csi-node
      waves: []
      gates: []
    - action: create
      apiVersion: v1
      kind: ServiceAccount
      namespace: ibm-spectrum-scale-csi-driver
      name: ibm-spectrum-scale-csi-attacher
      waves: []
      gates: []
    - action: create
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      namespace: null
      name: ibm-spectrum-scale-csi-attacher
      waves: []
      gates: []
    - action: create
      apiVersion: v1
      kind: ServiceAccount
      namespace: ibm-spectrum-scale-csi-driver
      name: ibm-spectrum-scale-csi-provisioner
      waves: []
      gates: []
    - action: create
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      namespace: null
      name: ibm-spectrum-scale-csi-provisioner
      waves: []
      gates: []
    - action: create
      apiVersion: v1
      kind: ServiceAccount
      namespace: ibm-spectrum-scale-csi-driver
      name: ibm-spectrum-scale-csi-snapshotter
      waves: []
      gates: []
    - action: create
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      namespace: null
      name: ibm-spectrum-scale-csi-snapshotter
      waves: []
      gates: []
    - action: create
      apiVersion: v1
      kind: ServiceAccount
      namespace: ibm-spectrum-scale-csi-driver
      name: ibm-spectrum-scale-csi-resizer
      waves: []
      gates: []
    - action: create
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      namespace: null
      name: ibm-spectrum-scale-csi-resizer
      waves: []
      gates: []
    - action: create
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      namespace: null
      name: ibm-spectrum-scale-csi-node
      waves: []
      gates: []
    - action: create
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      namespace: null
      name: ibm-spectrum-scale-csi-attacher
      waves: []
      gates: []
    - action: create
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      namespace: null
      name: ibm-spectrum-scale-csi-provisioner
      waves: []
      gates: []
    - action: create
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      namespace: null
      name: ibm-spectrum-scale-csi-snapshotter
      waves: []
      gates: []
    - action: create
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      namespace: null
      name: ibm-spectrum-scale-csi-resizer
      waves: []
      gates: []
  - name: configuration
    steps:
    - action: create
      apiVersion: storage.k8s.io/v1
      kind: CSIDriver
      namespace: null
      name: spectrumscale.csi.ibm.com
      waves: []
      gates: []
    - action: create
      apiVersion: v1
      kind: ConfigMap
      namespace: ibm-spectrum-scale-csi-driver
      name: spectrum-scale-config
      waves: []
      gates: []
    - action: create
      apiVersion: v1
      kind: Secret
      namespace: ibm-spectrum-scale-csi-driver
      name: scale-gui-user
      waves: []
      gates: []
  - name: workloads
    steps:
    - action: create
      apiVersion: apps/v1
      kind: DaemonSet
      namespace: ibm-spectrum-scale-csi-driver
      name: ibm-spectrum-scale-csi
      waves: []
      gates:
      - available on every node, and spectrumscale.csi.ibm.com registered there
  - name: workloads-wave-1
    steps:
    - action: create
      apiVersion: apps/v1
      kind: Deployment
      namespace: ibm-spectrum-scale-csi-driver
      name: ibm-spectrum-scale-csi-attacher
      waves: []
      gates:
      - every replica updated and available
    - action: create
      apiVersion: apps/v1
      kind: Deployment
      namespace: ibm-spectrum-scale-csi-driver
      name: ibm-spectrum-scale-csi-provisioner
      waves: []
      gates:
      - every replica updated and available
    - action: create
      apiVersion: apps/v1
      kind: Deployment
      namespace: ibm-spectrum-scale-csi-driver
      name: ibm-spectrum-scale-csi-snapshotter
      waves: []
      gates:
      - every replica updated and available
    - action: create
      apiVersion: apps/v1
      kind: Deployment
      namespace: ibm-spectrum-scale-csi-driver
      name: ibm-spectrum-scale-csi-resizer
      waves: []
      gates:
      - every replica updated and available
  storageNotProved: []
  secrets:
    note: A Secret is pinned by its keys and live version only. Its values are read from the inputs again.
    pinned:
      Secret ibm-spectrum-scale-csi-driver/scale-gui-user:
        keys:
        - password
        - username
        liveVersion: null
  objects:
    ServiceAccount ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-node: 8b06d8fcfb29447633b7add1dc9f6254
    ClusterRole.rbac.authorization.k8s.io ibm-spectrum-scale-csi-node: 6b076ba1789e38abc207181167d78b29
    ClusterRoleBinding.rbac.authorization.k8s.io ibm-spectrum-scale-csi-node: 0ad3980248fbff146b72835fa4f63b0c
    ServiceAccount ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-attacher: 5d28a4babd9e659cfefc7579a00bf927
    ClusterRole.rbac.authorization.k8s.io ibm-spectrum-scale-csi-attacher: f4a30c1ab40883198c18e6b639e769e9
    ClusterRoleBinding.rbac.authorization.k8s.io ibm-spectrum-scale-csi-attacher: fc85a2dccd109f490fa7b8f8e69669f8
    ServiceAccount ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-provisioner: e5fc5cde2889e315fcd8dfffe11f6088
    ClusterRole.rbac.authorization.k8s.io ibm-spectrum-scale-csi-provisioner: b2c2dd00f54d9d29021f807ac5a5dc16
    ClusterRoleBinding.rbac.authorization.k8s.io ibm-spectrum-scale-csi-provisioner: 4ae5b8b1ed4bc79170e71185215cf42d
    ServiceAccount ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-snapshotter: cf3daa7c0ef7cbea4e94c133c884b86f
    ClusterRole.rbac.authorization.k8s.io ibm-spectrum-scale-csi-snapshotter: 5c99944550a1a18d8ab1954762a9b83c
    ClusterRoleBinding.rbac.authorization.k8s.io ibm-spectrum-scale-csi-snapshotter: 6c086edcc855cd19b30d751327f0820d
    ServiceAccount ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-resizer: 823832f70053364ad4acbad45ac7934e
    ClusterRole.rbac.authorization.k8s.io ibm-spectrum-scale-csi-resizer: b43a78e3932f0dd28375f71151b65c6b
    ClusterRoleBinding.rbac.authorization.k8s.io ibm-spectrum-scale-csi-resizer: 591aeafeb9208298fae45da31bd99e8a
    CSIDriver.storage.k8s.io spectrumscale.csi.ibm.com: 1684ed5cdf19449bdb6a30c0f15472d2
    ConfigMap ibm-spectrum-scale-csi-driver/spectrum-scale-config: edc37a73474c0799bd2a2e7d5b5276c2
    DaemonSet.apps ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi: 4f8ffb6f1dd55e9ecf9334d5d82d4f36
    Deployment.apps ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-attacher: 0ce9099dcb62123828a87d1128e69ab2
    Deployment.apps ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-provisioner: 04c8d79492b03df0bde791ae99064ec3
    Deployment.apps ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-snapshotter: 8a75aed80af35e633964372c01c9710e
    Deployment.apps ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-resizer: 69e92d9bda5fc6dc12f6b67d9795fcd0
    Secret ibm-spectrum-scale-csi-driver/scale-gui-user: "0b5288780dd2295d148a0dd942bb9c95"
  policy:
    soakSeconds: null
    canaryBy: []
    volumeCheck: auto
    checkCommand: false
checksum: 71261da084fa14038561411101f293fc
