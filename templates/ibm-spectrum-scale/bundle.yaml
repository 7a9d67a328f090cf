apiVersion: planner.dev/v1
kind: Bundle
name: ibm-spectrum-scale
description: IBM Spectrum Scale (Storage Scale) CSI driver

resource:
  apiVersion: csi.ibm.com/v1
  kind: CSIScaleOperator
  schema: ibm-spectrum-scale.resource.json

overrides:
  - name: ibm-spectrum-scale-csi-config
    schema: ibm-spectrum-scale.overrides.json
    lenient: true

templates:
  - access.yaml.j2
  - config.yaml.j2
  - node.yaml.j2
  - sidecars.yaml.j2

components:
  - {folder: primary-fileset}

overrideKeys:
  createPrimaryFileset:
    description: Whether a Job creates the primary fileset through the storage GUI, before the driver starts.
    enum: ["true", "false"]
    default: "false"

pins: [spec.spectrumScale, spec.driverRegistrar, spec.livenessprobe, spec.attacher, spec.provisioner, spec.snapshotter,
  spec.resizer]

driverContainers: [ibm-spectrum-scale-csi]

takeover:
  operators: [ibm-spectrum-scale-csi-operator]
  finalizer: finalizer.csiscaleoperators.csi.ibm.com
  managers: [manager]  # The name of its binary.
  supervisors:
    - product: IBM Storage Scale container native (CNSA)
      namespace: ibm-spectrum-scale-operator
      deployment: ibm-spectrum-scale-controller-manager
    - product: IBM Storage Scale container native (CNSA)
      namespace: ibm-spectrum-scale
      deployment: ibm-spectrum-scale-controller-manager

# IBM neither promises nor forbids skipping a line, so rules.yaml.j2 only names the steps.
skippedVersions: allow

data:
  repositories:
    driver: quay.io/ibm-spectrum-scale/ibm-spectrum-scale-csi-driver
    registrar: registry.k8s.io/sig-storage/csi-node-driver-registrar
    liveness: registry.k8s.io/sig-storage/livenessprobe
    attacher: registry.k8s.io/sig-storage/csi-attacher
    provisioner: registry.k8s.io/sig-storage/csi-provisioner
    snapshotter: registry.k8s.io/sig-storage/csi-snapshotter
    resizer: registry.k8s.io/sig-storage/csi-resizer
  labels:
    app.kubernetes.io/name: ibm-spectrum-scale-csi-operator
    app.kubernetes.io/instance: ibm-spectrum-scale-csi-operator
    app.kubernetes.io/managed-by: ibm-spectrum-scale-csi-operator
    release: ibm-spectrum-scale-csi-operator
    product: ibm-spectrum-scale-csi
  annotations:
    productID: ibm-spectrum-scale-csi-operator
    productName: IBM Spectrum Scale CSI Operator
  blanketTolerations:  # Kept from sidecars, which must leave a node that has failed.
    - {operator: Exists, effect: NoSchedule}
    - {operator: Exists, effect: NoExecute}

features:
  anyCaKey: A CA's ConfigMap may have any key. Before, the key is the ConfigMap's name.
  arm64: The pods may run on arm64 nodes.
  checkedOverrides: Only known keys of the override ConfigMap reach the driver, and each has a default.
  hardened: Sidecars give up their privileges, have more memory, and may run on control-plane nodes.
  manySnapshots: The snapshotter works on ten snapshots at once.
  primaryCluster: One cluster has the primary fileset. Otherwise spec.localScaleCluster says which cluster is local.
  provisionerPatchesVolumes: The provisioner may patch PersistentVolumes.
  provisionerReadsSecrets: The provisioner may read Secrets.
  pullSecretsOnAccounts: Pull secrets are on the ServiceAccounts, and not on the pods.
  reportsPlatform: The driver is told whether it runs on OpenShift.
  volumeAttributesClasses: The provisioner and the resizer know VolumeAttributesClasses.
  volumesByClusterId: A credential's volume is named after its cluster's id, and not after its Secret.

# What all patch releases of one line share.
releases:
  "2.9":
    features: [primaryCluster]
    data:
      digests:
        registrar: 4a4cae5118c4404e35d66059346b7fa0835d7e6319ff45ed73f4bba335cf5183  # v2.7.0
        liveness: 2b10b24dafdc3ba94a03fc94d9df9941ca9d6a9207b927f5dfd21d59fbe05ba0  # v2.9.0
        attacher: 08721106b949e4f5c7ba34b059e17300d73c8e9495201954edc90eeb3e6d8461  # v4.1.0
        provisioner: e468dddcd275163a042ab297b2d8c2aca50d5e148d2d22f3b6ba119e2f31fa79  # v3.4.0
        snapshotter: 0d8d81948af4897bd07b86046424f022f79634ee0315e9f1d4cdb5c1c8d51c90  # v6.2.0
        resizer: 3a7bdf5d105783d05d0962fa06ca53032b01694556e633f27366201c2881e01d  # v1.7.0
  "2.10":
    features: [primaryCluster, hardened, checkedOverrides, volumesByClusterId]
    data:
      digests:
        registrar: f6717ce72a2615c7fbc746b4068f788e78579c54c43b8716e5ce650d97af2df1  # v2.8.0
        liveness: 4dc0b87ccd69f9865b89234d8555d3a614ab0a16ed94a3016ffd27f8106132ce  # v2.10.0
        attacher: 4eb73137b66381b7b5dfd4d21d460f4b4095347ab6ed4626e0199c29d8d021af  # v4.3.0
        provisioner: d078dc174323407e8cc6f0f9abd4efaac5db27838f1564d0253d5e3233e3f17f  # v3.5.0
        snapshotter: becc53e25b96573f61f7469923a92fb3e9d3a3781732159954ce0d9da07233a2  # v6.2.2
        resizer: 2e2b44393539d744a55b9370b346e8ebd95a77573064f3f9a8caf18c22f4d0d0  # v1.8.0
  "2.11":
    features: [primaryCluster, hardened, checkedOverrides, volumesByClusterId]
    data:
      digests:
        registrar: c53535af8a7f7e3164609838c4b191b42b2d81238d75c1b2a2b582ada62a9780  # v2.10.0
        liveness: 5baeb4a6d7d517434292758928bb33efc6397368cbb48c8a4cf29496abf4e987  # v2.12.0
        attacher: d69cc72025f7c40dae112ff989e920a3331583497c8dfb1600c5ae0e37184a29  # v4.5.0
        provisioner: de79c8bbc271622eb94d2ee8689f189ea7c1cb6adac260a421980fe5eed66708  # v4.0.0
        snapshotter: 1a29ab1e4ecdc33a84062cec757620d9787c28b28793202c5b78ae097c3dee27  # v7.0.1
        resizer: 4c148bbdf883153bc72d321be4dc55c33774a6d98b2b3e0c2da6ae389149a9b7  # v1.10.0
  "2.12":
    features: [primaryCluster, hardened, checkedOverrides, volumesByClusterId, provisionerReadsSecrets]
    data:
      digests:
        registrar: f25af73ee708ff9c82595ae99493cdef9295bd96953366cddf36305f82555dac  # v2.10.1
        liveness: 5baeb4a6d7d517434292758928bb33efc6397368cbb48c8a4cf29496abf4e987  # v2.12.0
        attacher: b4d611100ece2f9bc980d1cb19c2285b8868da261e3b1ee8f45448ab5512ab94  # v4.6.1
        provisioner: bf5a235b67d8aea00f5b8ec24d384a2480e1017d5458d8a63b361e9eeb1608a9  # v4.0.1
        snapshotter: 2e04046334baf9be425bb0fa1d04c2d1720d770825eedbdbcdb10d430da4ad8c  # v8.0.1
        resizer: a541e6cc2d8b011bb21b1d4ffec6b090e85270cce6276ee302d86153eec0af43  # v1.11.1
  "2.13":
    features: [primaryCluster, hardened, checkedOverrides, volumesByClusterId, provisionerReadsSecrets, manySnapshots,
      provisionerPatchesVolumes, reportsPlatform]
    data:
      digests:
        registrar: e01facb9fb9cffaf52d0053bdb979fbd8c505c8e411939a6e026dd061a6b4fbe  # v2.11.1
        liveness: 33692aed26aaf105b4d6e66280cceca9e0463f500c81b5d8c955428a75438f32  # v2.14.0
        attacher: b4d611100ece2f9bc980d1cb19c2285b8868da261e3b1ee8f45448ab5512ab94  # v4.6.1
        provisioner: 7b9cdb5830d01bda96111b4f138dbddcc01eed2f95aa980a404c45a042d60a10  # v5.0.2
        snapshotter: b3e90b33781670ac050c22c9e88b9e876493dca248966b9da6f7a90cc412ab86  # v8.1.0
        resizer: be6a7de1d43dba90710b61bd3d0d8f568654a6adadaeea9188cf4cd3554cbb87  # v1.11.2
  "2.14":
    features: [primaryCluster, hardened, checkedOverrides, volumesByClusterId, provisionerReadsSecrets, manySnapshots,
      provisionerPatchesVolumes, reportsPlatform, volumeAttributesClasses, arm64, pullSecretsOnAccounts]
    data:
      digests:
        registrar: d7138bcc3aa5f267403d45ad4292c95397e421ea17a0035888850f424c7de25d  # v2.13.0
        liveness: 2c5f9dc4ea5ac5509d93c664ae7982d4ecdec40ca7b0638c24e5b16243b8360f  # v2.15.0
        attacher: 69888dba58159c8bc0d7c092b9fb97900c9ca8710d088b0b7ea7bd9052df86f6  # v4.8.1
        provisioner: d5e46da8aff7d73d6f00c761dae94472bcda6e78f4f17b3802dc89d44de0111b  # v5.2.0
        snapshotter: 5f4bb469fec51147ce157329dab598c758da1b018bad6dad26f0ff469326d769  # v8.2.1
        resizer: 8ddd178ba5d08973f1607f9b84619b58320948de494b31c9d7cd5375b316d6d4  # v1.13.2
  "3.0":
    features: [hardened, checkedOverrides, volumesByClusterId, provisionerReadsSecrets, manySnapshots,
      provisionerPatchesVolumes, reportsPlatform, volumeAttributesClasses, arm64, pullSecretsOnAccounts, anyCaKey]
    data:
      digests:
        registrar: 5244abbe87e01b35adeb8bb13882a74785df0c0619f8325c9e950395c3f72a97  # v2.14.0
        liveness: 88092d100909918ae0a768956cf78c88bc59cd7232720f7cdbdfb5d2e235001e  # v2.16.0
        attacher: 5aaefc24f315b182233c8b6146077f8c32e274d864cb03c632206e78bd0302da  # v4.9.0
        provisioner: bb057f866177d5f4139a1527e594499cbe0feeb67b63aaca8679dfdf0a6016f9  # v5.3.0
        snapshotter: bc7be893ecc3ad524194aa6573b2f5c06cd469bdf21a500ab6c99c2ba1c4d64d  # v8.3.0
        resizer: 5e7cbb63fd497fa913caa21fee1a69f727c220c6fa83c5f8bb0995e2ad73a474  # v1.14.0

versions:
  - {version: 2.9.0, release: "2.9",
     data: {driver: 573b3b2d349359d7871d53060a0fc7df6e03de2e2900d1be46b4146ab1972fb7}}
  - {version: 2.10.0, release: "2.10", upgradeFrom: "2.9",
     data: {driver: 57b4ee494ca48342d1ffaf22a166286202b0406b88316e4dcbe87212df6ca8f0}}
  - {version: 2.10.1, release: "2.10", upgradeFrom: "2.9",
     data: {driver: a61878203bb642320e67edc9229bf84ad37ef0828522ad6d8566bd7747d631f6}}
  - {version: 2.10.2, release: "2.10", upgradeFrom: "2.9",
     data: {driver: 34925dffe24be39e19fda24339bed15c7e9e10110285b11aab304df6bf40a0ec}}
  - {version: 2.10.3, release: "2.10", upgradeFrom: "2.9",
     data: {driver: 5aeeecb8f73b1a075038a90c3dbb616fe0b5b474f7c2acfffc87e052812f9455}}
  - {version: 2.10.4, release: "2.10", upgradeFrom: "2.9",
     data: {driver: 8c47aef365d6a96bf70a89761162624d0c10004d253e1460db209dd86e6a265c}}
  - {version: 2.10.5, release: "2.10", upgradeFrom: "2.9",
     data: {driver: 8443cb08d51803a741d3db1ecbbc5e56741bb2e34bb35d63eff0832fdc48e6ca}}
  - {version: 2.10.6, release: "2.10", upgradeFrom: "2.9",
     data: {driver: 92c6c50ebe8c8845b202680a5b40f94e52a34433c2e12e0f5747032982e711e7}}
  - {version: 2.10.7, release: "2.10", upgradeFrom: "2.9",
     data: {driver: 51af18efe71c1078d7257d199c2566ab7b71367bc302cfdadecbaad8dfec8023}}
  - {version: 2.10.8, release: "2.10", upgradeFrom: "2.9",
     data: {driver: 9294e154a26e9f4f0e725b282a1092678b21bb7043709b0fd2fe9131e10786ce}}
  - {version: 2.10.9, release: "2.10", upgradeFrom: "2.9",
     data: {driver: 1c4c26446f8756fd8b4957b8fff3540c46808cca4884c460216b58bf42f7d2ce}}
  - {version: 2.10.10, release: "2.10", upgradeFrom: "2.9",
     data: {driver: fd707136a9c59b9bfc264b15f3df0248b5770e0da3ea3016b668d04ecaac39d5}}
  - {version: 2.11.0, release: "2.11", upgradeFrom: "2.10",
     data: {driver: b2bc343eadbc11d9ed74a8477d2cd0a7a8460a72203d3f6236d4662e68df1166}}
  - {version: 2.11.1, release: "2.11", upgradeFrom: "2.10",
     data: {driver: fb25463d85c1a81555e481118b24c30d337397a9719547a02d3a408bb645ae0f}}
  - {version: 2.12.0, release: "2.12", upgradeFrom: "2.11",
     data: {driver: 96e3264bc922826d6f3e8e3d3be4d010c67f65cf5b16e2acadd5ae75258e3ef3}}
  - {version: 2.12.1, release: "2.12", upgradeFrom: "2.11",
     data: {driver: db04d298c4171fa3c95a87ff7d474949807205b600530eead06043c49c650e83}}
  - {version: 2.13.0, release: "2.13", upgradeFrom: "2.12",
     data: {driver: 6cf6a3818f48c2bcb5460c4902c5d44ad73c415a5f2980a374062a4bb18840ea}}
  - {version: 2.13.1, release: "2.13", upgradeFrom: "2.12", features: [pullSecretsOnAccounts],
     data: {driver: ffecac38546bf0b36e0c87fd6e4c06c58bc85c6f7c2140651149a284d29a5d6f}}
  - {version: 2.13.2, release: "2.13", upgradeFrom: "2.12", features: [pullSecretsOnAccounts, arm64],
     data: {driver: 49149118f7a537c843d4d944147cc0d58766c0ca0a3873e008c8bdeabe253a11}}
  - {version: 2.14.0, release: "2.14", upgradeFrom: "2.13",
     data: {driver: 4856f2904c1893e8893f6d8e6775c23fe0871f0547c5d24984d70bbbbb7b3580}}
  - {version: 2.14.1, release: "2.14", upgradeFrom: "2.13",
     data: {driver: ac0bfeb5b4a435efd42130f64eb58779570ffa152dacbeaa039cb6ddd623c634}}
  - {version: 2.14.2, release: "2.14", upgradeFrom: "2.13",
     data: {driver: 9fbd6cb9b434faa7431e0b7cb8b7423baeb0d9cea4db365b76af60b35d460054}}
  - {version: 2.14.3, release: "2.14", upgradeFrom: "2.13", features: [anyCaKey],
     data: {driver: 47b29442f42f9eea44cee07d7ea78df67325953e66eecb69faeb6b4f9913fc6e}}
  - {version: 3.0.0, release: "3.0", upgradeFrom: "2.14", oneWay: true,
     data: {driver: b367ac63080cf5f544ff3410817ac6a594ac1b2a4f7936eb0c140b2a108d2514}}
