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
  accept: []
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
    before: 2.10.0
    after: 2.11.1
  estimate: false
  summary:
    create: 0
    update: 5
    replace: 0
    delete: 0
    unchanged: 18
  risks:
  - id: budget:DaemonSet/ibm-spectrum-scale-csi
    kind: budget
    message: "DaemonSet ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi: maxUnavailable 1 -> 90%"
  - id: version:Release/ibm-spectrum-scale-csi
    kind: version
    message: "Release ibm-spectrum-scale-csi: ibm-spectrum-scale 2.10.0 -> 2.11.1"
  - id: version:DaemonSet/ibm-spectrum-scale-csi
    kind: version
    message: "DaemonSet ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi: image quay.io/ibm-spectrum-scale/ibm-spectrum-scale-csi-driver sha256:57b4ee494ca4… -> sha256:fb25463d85c1…; image registry.k8s.io/sig-storage/csi-node-driver-registrar sha256:f6717ce72a26… -> sha256:c53535af8a7f…; image registry.k8s.io/sig-storage/livenessprobe sha256:4dc0b87ccd69… -> sha256:5baeb4a6d7d5…"
  - id: version:Deployment/ibm-spectrum-scale-csi-attacher
    kind: version
    message: "Deployment ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-attacher: image registry.k8s.io/sig-storage/csi-attacher sha256:4eb73137b663… -> sha256:d69cc72025f7…"
  - id: version:Deployment/ibm-spectrum-scale-csi-provisioner
    kind: version
    message: "Deployment ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-provisioner: image registry.k8s.io/sig-storage/csi-provisioner sha256:d078dc174323… -> sha256:de79c8bbc271…"
  - id: version:Deployment/ibm-spectrum-scale-csi-snapshotter
    kind: version
    message: "Deployment ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-snapshotter: image registry.k8s.io/sig-storage/csi-snapshotter sha256:becc53e25b96… -> sha256:1a29ab1e4ecd…"
  - id: version:Deployment/ibm-spectrum-scale-csi-resizer
    kind: version
    message: "Deployment ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-resizer: image registry.k8s.io/sig-storage/csi-resizer sha256:2e2b44393539… -> sha256:4c148bbdf883…"
  changes:
  - action: update
    apiVersion: apps/v1
    kind: DaemonSet
    namespace: ibm-spectrum-scale-csi-driver
    name: ibm-spectrum-scale-csi
    fields:
    - path: metadata.annotations.productVersion
      before: 2.10.0
      after: 2.11.1
    - path: spec.template.metadata.annotations.productVersion
      before: 2.10.0
      after: 2.11.1
    - path: spec.template.spec.containers[driver-registrar].image
      before: registry.k8s.io/sig-storage/csi-node-driver-registrar@sha256:f6717ce72a2615c7fbc746b4068f788e78579c54c43b8716e5ce650d97af2df1
      after: registry.k8s.io/sig-storage/csi-node-driver-registrar@sha256:c53535af8a7f7e3164609838c4b191b42b2d81238d75c1b2a2b582ada62a9780
    - path: spec.template.spec.containers[ibm-spectrum-scale-csi].env[LOGLEVEL].value
      before: INFO
      after: TRACE
    - path: spec.template.spec.containers[ibm-spectrum-scale-csi].image
      before: quay.io/ibm-spectrum-scale/ibm-spectrum-scale-csi-driver@sha256:57b4ee494ca48342d1ffaf22a166286202b0406b88316e4dcbe87212df6ca8f0
      after: quay.io/ibm-spectrum-scale/ibm-spectrum-scale-csi-driver@sha256:fb25463d85c1a81555e481118b24c30d337397a9719547a02d3a408bb645ae0f
    - path: spec.template.spec.containers[liveness-probe].image
      before: registry.k8s.io/sig-storage/livenessprobe@sha256:4dc0b87ccd69f9865b89234d8555d3a614ab0a16ed94a3016ffd27f8106132ce
      after: registry.k8s.io/sig-storage/livenessprobe@sha256:5baeb4a6d7d517434292758928bb33efc6397368cbb48c8a4cf29496abf4e987
    - path: spec.updateStrategy.rollingUpdate.maxUnavailable
      before: 1
      after: 90%
    rollout:
      mode: node-by-node
      pods: 6
      atOnce: 5
      budget: maxUnavailable 90%
      cause: its pod template changes
      soakSeconds: 10.0
      canaries:
      - node-01
      volumeCheck: null
      nodesLeft: []
  - action: update
    apiVersion: apps/v1
    kind: Deployment
    namespace: ibm-spectrum-scale-csi-driver
    name: ibm-spectrum-scale-csi-attacher
    fields:
    - path: metadata.annotations.productVersion
      before: 2.10.0
      after: 2.11.1
    - path: spec.template.metadata.annotations.productVersion
      before: 2.10.0
      after: 2.11.1
    - path: spec.template.spec.containers[ibm-spectrum-scale-csi-attacher].image
      before: registry.k8s.io/sig-storage/csi-attacher@sha256:4eb73137b66381b7b5dfd4d21d460f4b4095347ab6ed4626e0199c29d8d021af
      after: registry.k8s.io/sig-storage/csi-attacher@sha256:d69cc72025f7c40dae112ff989e920a3331583497c8dfb1600c5ae0e37184a29
    rollout:
      mode: native
      pods: 2
      atOnce: 1
      budget: maxUnavailable 50%
      cause: its pod template changes
      soakSeconds: null
      canaries: []
      volumeCheck: null
      nodesLeft: []
  - action: update
    apiVersion: apps/v1
    kind: Deployment
    namespace: ibm-spectrum-scale-csi-driver
    name: ibm-spectrum-scale-csi-provisioner
    fields:
    - path: metadata.annotations.productVersion
      before: 2.10.0
      after: 2.11.1
    - path: spec.template.metadata.annotations.productVersion
      before: 2.10.0
      after: 2.11.1
    - path: spec.template.spec.containers[ibm-spectrum-scale-csi-provisioner].image
      before: registry.k8s.io/sig-storage/csi-provisioner@sha256:d078dc174323407e8cc6f0f9abd4efaac5db27838f1564d0253d5e3233e3f17f
      after: registry.k8s.io/sig-storage/csi-provisioner@sha256:de79c8bbc271622eb94d2ee8689f189ea7c1cb6adac260a421980fe5eed66708
    rollout:
      mode: native
      pods: 1
      atOnce: 0
      budget: maxUnavailable 50%
      cause: its pod template changes
      soakSeconds: null
      canaries: []
      volumeCheck: null
      nodesLeft: []
  - action: update
    apiVersion: apps/v1
    kind: Deployment
    namespace: ibm-spectrum-scale-csi-driver
    name: ibm-spectrum-scale-csi-snapshotter
    fields:
    - path: metadata.annotations.productVersion
      before: 2.10.0
      after: 2.11.1
    - path: spec.template.metadata.annotations.productVersion
      before: 2.10.0
      after: 2.11.1
    - path: spec.template.spec.containers[ibm-spectrum-scale-csi-snapshotter].image
      before: registry.k8s.io/sig-storage/csi-snapshotter@sha256:becc53e25b96573f61f7469923a92fb3e9d3a3781732159954ce0d9da07233a2
      after: registry.k8s.io/sig-storage/csi-snapshotter@sha256:1a29ab1e4ecdc33a84062cec757620d9787c28b28793202c5b78ae097c3dee27
    rollout:
      mode: native
      pods: 1
      atOnce: 0
      budget: maxUnavailable 50%
      cause: its pod template changes
      soakSeconds: null
      canaries: []
      volumeCheck: null
      nodesLeft: []
  - action: update
    apiVersion: apps/v1
    kind: Deployment
    namespace: ibm-spectrum-scale-csi-driver
    name: ibm-spectrum-scale-csi-resizer
    fields:
    - path: metadata.annotations.productVersion
      before: 2.10.0
      after: 2.11.1
    - path: spec.template.metadata.annotations.productVersion
      before: 2.10.0
      after: 2.11.1
    - path: spec.template.spec.containers[ibm-spectrum-scale-csi-resizer].image
      before: registry.k8s.io/sig-storage/csi-resizer@sha256:2e2b44393539d744a55b9370b346e8ebd95a77573064f3f9a8caf18c22f4d0d0
      after: registry.k8s.io/sig-storage/csi-resizer@sha256:4c148bbdf883153bc72d321be4dc55c33774a6d98b2b3e0c2da6ae389149a9b7
    rollout:
      mode: native
      pods: 1
      atOnce: 0
      budget: maxUnavailable 50%
      cause: its pod template changes
      soakSeconds: null
      canaries: []
      volumeCheck: null
      nodesLeft: []
  renames: []
  hookEdits: []
  warnings:
  - reason: ProbeOutlastsSoak
    message: in DaemonSet ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi, the livenessProbe of container ibm-spectrum-scale-csi needs 60m40s to fail, and the canary does not wait for it; set soak if it should
  - reason: StorageNotProved
    message: "storage not proved: spectrumscale.csi.ibm.com has no StorageClass with the reclaim policy Delete and a bound volume; name a storageClass, a claim or an inline volume in the key volumeCheck"
  blockers: []
  accepted: []
  phases:
  - name: workloads
    steps:
    - action: update
      apiVersion: apps/v1
      kind: DaemonSet
      namespace: ibm-spectrum-scale-csi-driver
      name: ibm-spectrum-scale-csi
      waves:
      - - node-01
      - - node-04
        - node-02
        - node-05
        - node-03
        - node-06
      gates:
      - available on every node, and spectrumscale.csi.ibm.com registered there
      rollout:
        mode: node-by-node
        pods: 6
        atOnce: 5
        budget: maxUnavailable 90%
        cause: its pod template changes
        soakSeconds: 10.0
        canaries:
        - node-01
        volumeCheck: null
        nodesLeft: []
  - name: workloads-wave-1
    steps:
    - action: update
      apiVersion: apps/v1
      kind: Deployment
      namespace: ibm-spectrum-scale-csi-driver
      name: ibm-spectrum-scale-csi-attacher
      waves: []
      gates:
      - every replica updated and available
      rollout:
        mode: native
        pods: 2
        atOnce: 1
        budget: maxUnavailable 50%
        cause: its pod template changes
        soakSeconds: null
        canaries: []
        volumeCheck: null
        nodesLeft: []
    - action: update
      apiVersion: apps/v1
      kind: Deployment
      namespace: ibm-spectrum-scale-csi-driver
      name: ibm-spectrum-scale-csi-provisioner
      waves: []
      gates:
      - every replica updated and available
      rollout:
        mode: native
        pods: 1
        atOnce: 0
        budget: maxUnavailable 50%
        cause: its pod template changes
        soakSeconds: null
        canaries: []
        volumeCheck: null
        nodesLeft: []
    - action: update
      apiVersion: apps/v1
      kind: Deployment
      namespace: ibm-spectrum-scale-csi-driver
      name: ibm-spectrum-scale-csi-snapshotter
      waves: []
      gates:
      - every replica updated and available
      rollout:
        mode: native
        pods: 1
        atOnce: 0
        budget: maxUnavailable 50%
        cause: its pod template changes
        soakSeconds: null
        canaries: []
        volumeCheck: null
        nodesLeft: []
    - action: update
      apiVersion: apps/v1
      kind: Deployment
      namespace: ibm-spectrum-scale-csi-driver
      name: ibm-spectrum-scale-csi-resizer
      waves: []
      gates:
      - every replica updated and available
      rollout:
        mode: native
        pods: 1
        atOnce: 0
        budget: maxUnavailable 50%
        cause: its pod template changes
        soakSeconds: null
        canaries: []
        volumeCheck: null
        nodesLeft: []
  storageNotProved:
  - spectrumscale.csi.ibm.com has no StorageClass with the reclaim policy Delete and a bound volume; name a storageClass, a claim or an inline volume in the key volumeCheck
  secrets:
    note: A Secret is pinned by its keys and live version only. Its values are read from the inputs again.
    pinned:
      Secret ibm-spectrum-scale-csi-driver/scale-gui-user:
        keys:
        - password
        - username
        liveVersion: "372"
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
    DaemonSet.apps ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi: 84865b08b3087763d795a8dfddfccce3
    Deployment.apps ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-attacher: a39f778ac08ac7340e52c0361353ba24
    Deployment.apps ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-provisioner: d934dc0ed7f67253e6bfc472e01159a0
    Deployment.apps ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-snapshotter: 147e9f40d535e5363763016a472d18e1
    Deployment.apps ibm-spectrum-scale-csi-driver/ibm-spectrum-scale-csi-resizer: 7adc24e2c103be86e0cdb909c16e42c5
    Secret ibm-spectrum-scale-csi-driver/scale-gui-user: "0b5288780dd2295d148a0dd942bb9c95"
  policy:
    soakSeconds: null
    canaryBy: []
    volumeCheck: auto
    checkCommand: false
checksum: 2afbe843969c1f422b27759ad4bf9e8d
