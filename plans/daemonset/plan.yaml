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
    name: agent
    namespace: default
    bundle: null
  version:
    before: null
    after: null
  estimate: false
  summary:
    create: 0
    update: 1
    replace: 0
    delete: 0
    unchanged: 0
  risks:
  - id: version:DaemonSet/agent
    kind: version
    message: "DaemonSet default/agent: image example.test/agent v1 -> v2"
  changes:
  - action: update
    apiVersion: apps/v1
    kind: DaemonSet
    namespace: default
    name: agent
    fields:
    - path: spec.template.spec.containers[agent].image
      before: example.test/agent:v1
      after: example.test/agent:v2
    rollout:
      mode: node-by-node
      pods: 6
      atOnce: 3
      budget: maxUnavailable 50%
      cause: its pod template changes
      soakSeconds: 10.0
      canaries:
      - node-01
      volumeCheck: null
      nodesLeft: []
  renames: []
  hookEdits: []
  warnings: []
  blockers: []
  accepted: []
  phases:
  - name: workloads
    steps:
    - action: update
      apiVersion: apps/v1
      kind: DaemonSet
      namespace: default
      name: agent
      waves:
      - - node-01
      - - node-04
        - node-02
        - node-05
      - - node-03
        - node-06
      gates:
      - available on every node
      rollout:
        mode: node-by-node
        pods: 6
        atOnce: 3
        budget: maxUnavailable 50%
        cause: its pod template changes
        soakSeconds: 10.0
        canaries:
        - node-01
        volumeCheck: null
        nodesLeft: []
  storageNotProved: []
  secrets:
    note: A Secret is pinned by its keys and live version only. Its values are read from the inputs again.
    pinned: {}
  objects:
    DaemonSet.apps default/agent: bef372b87d5ea794dd9855df7915e1af
  policy:
    soakSeconds: null
    canaryBy: []
    volumeCheck: auto
    checkCommand: false
checksum: a46a14e60eb5b3a4df89bfa9aad378ba
