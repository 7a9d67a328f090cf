"""The IBM bundle against what IBM's operator creates, written out here by version and not from the bundle's data."""

import re

import pytest

from planner.render.release import CONFIG_HASH
from planner.render.render import images
from tests.render.helpers import (
    IBM_VERSIONS,
    NAME,
    NAMESPACE,
    ibm,
    pick,
    rendered,
)

every_version = pytest.mark.parametrize("version", IBM_VERSIONS)

SIDECARS = ("attacher", "provisioner", "snapshotter", "resizer")
OPERATOR = "ibm-spectrum-scale-csi-operator"
LABELS = {
    "app.kubernetes.io/name": OPERATOR,
    "app.kubernetes.io/instance": OPERATOR,
    "app.kubernetes.io/managed-by": OPERATOR,
    "release": OPERATOR,
    "product": "ibm-spectrum-scale-csi",
}
SOCKET_DIR = "/var/lib/kubelet/plugins/spectrumscale.csi.ibm.com"
SOCKET = f"{SOCKET_DIR}/csi.sock"
NODE_NAME = {"fieldRef": {"apiVersion": "v1", "fieldPath": "spec.nodeName"}}
IMAGES = {field: f"example.com/{field}" for field in ("spectrumScale", "driverRegistrar", "livenessprobe", *SIDECARS)}
RESTRICTED = {
    "privileged": False,
    "allowPrivilegeEscalation": False,
    "readOnlyRootFilesystem": True,
    "runAsNonRoot": False,
    "capabilities": {"drop": ["ALL"]},
}
ELECTION = (
    "--leader-election=true --leader-election-lease-duration=$(LEADER_ELECTION_LEASE_DURATION) "
    "--leader-election-renew-deadline=$(LEADER_ELECTION_RENEW_DEADLINE) "
    "--leader-election-retry-period=$(LEADER_ELECTION_RETRY_PERIOD)"
)


def since(version, first):
    return IBM_VERSIONS.index(version) >= IBM_VERSIONS.index(first)


def env(**values):
    return [{"name": name, "valueFrom" if value is NODE_NAME else "value": value} for name, value in values.items()]


def resources(cpu, memory, storage):
    return {
        "requests": {"cpu": "20m", "memory": "20Mi", "ephemeral-storage": "1Gi"},
        "limits": {"cpu": cpu, "memory": memory, "ephemeral-storage": storage},
    }


def helper_container(version, name, field, args, **more):
    hardened = since(version, "2.10.0")
    return {
        "name": name,
        "image": IMAGES[field],
        "imagePullPolicy": "IfNotPresent",
        "args": args.split(),
        "resources": resources("300m", "800Mi" if hardened else "300Mi", "5Gi"),
        **more,
        **({"securityContext": RESTRICTED} if hardened else {}),
    }


def workload(version, kind, name, spec, pod, pod_annotations=()):
    annotations = {"productID": OPERATOR, "productName": "IBM Spectrum Scale CSI Operator", "productVersion": version}
    architectures = ["amd64", "ppc64le", "s390x"] + ["arm64"] * since(version, "2.13.2")
    term = {"matchExpressions": [{"key": "kubernetes.io/arch", "operator": "In", "values": architectures}]}
    pod["nodeSelector"] = {"scale": "true"}
    pod.setdefault("affinity", {})["nodeAffinity"] = {
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}
    }
    if not since(version, "2.13.2"):
        pod["imagePullSecrets"] = [{"name": "ibm-spectrum-scale-csi-registrykey"}, {"name": "ibm-entitlement-key"}]
    if since(version, "2.10.0") and name in (NAME, f"{NAME}-attacher"):
        pod["priorityClassName"] = "system-node-critical"
    pod_metadata = {"labels": LABELS | {"app": name}, "annotations": annotations | dict(pod_annotations)}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": NAMESPACE, "labels": LABELS, "annotations": annotations},
        "spec": {
            "selector": {"matchLabels": {"app": name, "product": "ibm-spectrum-scale-csi"}},
            "template": {"metadata": pod_metadata, "spec": pod},
            **spec,
        },
    }


def host_path(name, path, kind="Directory"):
    return {"name": name, "hostPath": {"path": path, "type": kind}}


_FIRST = "DISCOVER_CG_FILESET=DISABLED LOGLEVEL=INFO NODEPUBLISH_METHOD=BINDMOUNT PERSISTENT_LOG=DISABLED"
_PLAIN = f"CNSADeployment=False {_FIRST} VOLUME_STATS_CAPABILITY=ENABLED"
_PLATFORM = f"CNSADeployment=False ClusterConfigurationType=KubernetesPlatform {_FIRST}"
_LAST = "VOLUME_NAME_PREFIX=pvc VOLUME_STATS_CAPABILITY=ENABLED"
SETTINGS = {
    "2.9.0": "",
    **dict.fromkeys(("2.10.0", "2.11.1", "2.12.1"), _PLAIN),
    **dict.fromkeys(("2.13.2", "3.0.0"), f"{_PLATFORM} {_LAST}"),
    "2.14.3": f"{_PLATFORM} PRIMARY_FILESYSTEM=ENABLED {_LAST}",
}


@every_version
def test_the_daemonset(version):
    hardened = since(version, "2.10.0")
    credentials = "1-secret" if hardened else "s"
    plugin_mount = {"name": "plugin-dir", "mountPath": SOCKET_DIR}
    driver = {
        "name": NAME,
        "image": IMAGES["spectrumScale"],
        "imagePullPolicy": "IfNotPresent",
        "args": ["--nodeid=$(NODE_ID)", "--endpoint=$(CSI_ENDPOINT)", "--kubeletRootDirPath=$(KUBELET_ROOT_DIR_PATH)"],
        "env": env(
            SHORTNAME_NODE_MAPPING="no",
            CSI_CG_PREFIX="cg",
            **dict(pair.split("=") for pair in SETTINGS[version].split()),
            CSI_ENDPOINT=f"unix://{SOCKET}",
            KUBELET_ROOT_DIR_PATH="/var/lib/kubelet",
            SKIP_MOUNT_UNMOUNT="yes",
            NODE_ID=NODE_NAME,
        ),
        "securityContext": {"privileged": True, "allowPrivilegeEscalation": True, "capabilities": {"drop": ["ALL"]}}
        | ({"readOnlyRootFilesystem": False, "runAsNonRoot": False} if hardened else {}),
        "resources": resources("600m", "600Mi", "10Gi"),
        "livenessProbe": {
            "httpGet": {"path": "/healthz", "port": 9821, "scheme": "HTTP"},
            "initialDelaySeconds": 10,
            "timeoutSeconds": 30,
            "periodSeconds": 120,
            "successThreshold": 1,
            "failureThreshold": 30,
        },
        "lifecycle": {"preStop": {"exec": {"command": ["/bin/sh", "-c", f"rm -f {SOCKET}"]}}},
        "volumeMounts": [
            {"name": "host-dir", "mountPath": "/host", "mountPropagation": "Bidirectional"},
            plugin_mount,
            {"name": "pods-mount-dir", "mountPath": "/var/lib/kubelet/pods", "mountPropagation": "Bidirectional"},
            {"name": "host-dev", "mountPath": "/dev"},
            {"name": "spectrum-scale-config", "mountPath": "/var/lib/ibm/config"},
            {"name": credentials, "mountPath": f"/var/lib/ibm/{credentials}"},
        ],
    }
    registrar = helper_container(
        version,
        "driver-registrar",
        "driverRegistrar",
        "--csi-address=$(ADDRESS) --kubelet-registration-path=$(DRIVER_REG_SOCK_PATH) --v=5",
        env=env(ADDRESS=SOCKET, DRIVER_REG_SOCK_PATH=SOCKET, KUBE_NODE_NAME=NODE_NAME),
        volumeMounts=[plugin_mount, {"name": "registration-dir", "mountPath": "/registration"}],
        securityContext={"privileged": True},
    )
    probe_args = "--health-port=9821 --csi-address=$(ADDRESS) --v=5" + " --probe-timeout=20s" * hardened
    probe = helper_container(
        version, "liveness-probe", "livenessprobe", probe_args, env=env(ADDRESS=SOCKET), volumeMounts=[plugin_mount]
    )
    keys = [{"key": key, "path": key} for key in ("username", "password")]
    pod = {
        "serviceAccountName": f"{NAME}-node",
        "hostNetwork": True,
        "dnsPolicy": "ClusterFirstWithHostNet",
        "containers": [driver, registrar, probe],
        "volumes": [
            host_path("plugin-dir", SOCKET_DIR, "DirectoryOrCreate"),
            host_path("registration-dir", "/var/lib/kubelet/plugins_registry"),
            host_path("pods-mount-dir", "/var/lib/kubelet/pods"),
            host_path("host-dev", "/dev"),
            {"name": "spectrum-scale-config", "configMap": {"name": "spectrum-scale-config"}},
            host_path("host-dir", "/"),
            {"name": credentials, "secret": {"secretName": "s", "items": keys}},
        ],
    }
    strategy = {"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 1}}}
    actual = pick(rendered(ibm(version, **IMAGES)), "DaemonSet")
    del actual["spec"]["template"]["metadata"]["annotations"][CONFIG_HASH]
    default_container = {"kubectl.kubernetes.io/default-container": NAME}
    assert actual == workload(version, "DaemonSet", NAME, strategy, pod, default_container)


def sidecar_args(version, role):
    address, endpoint = "--csi-address=$(ADDRESS)", "--http-endpoint=:8080"
    gates = "--feature-gates=VolumeAttributesClass=true" * since(version, "2.14.3")
    prefix = "--volume-name-prefix=pvc" * since(version, "2.13.2")
    workers = "--worker-threads=10 --timeout=2m" if since(version, "2.13.2") else "--worker-threads=1"
    return {
        "attacher": f"--v=5 {address} --resync=10m --timeout=2m --default-fstype=gpfs {ELECTION} {endpoint}",
        "provisioner": f"{address} --timeout=3m --worker-threads=10 --extra-create-metadata --v=5 "
        f"--default-fstype=gpfs {ELECTION} {endpoint} {prefix} {gates}",
        "snapshotter": f"{address} --v=5 {workers} {ELECTION} {endpoint}",
        "resizer": f"{address} --v=5 --timeout=2m --handle-volume-inuse-error=false --workers=10 "
        f"{ELECTION} {gates} {endpoint}",
    }[role]


def expected_sidecar(version, role):
    name = f"{NAME}-{role}"
    container = helper_container(
        version,
        name,
        role,
        sidecar_args(version, role),
        env=env(
            ADDRESS=SOCKET,
            LEADER_ELECTION_LEASE_DURATION="137s",
            LEADER_ELECTION_RENEW_DEADLINE="107s",
            LEADER_ELECTION_RETRY_PERIOD="26s",
        ),
        ports=[{"name": "http-endpoint", "containerPort": 8080, "protocol": "TCP"}],
        livenessProbe={
            "httpGet": {"path": "/healthz/leader-election", "port": "http-endpoint"},
            "initialDelaySeconds": 10,
            "timeoutSeconds": 10,
            "periodSeconds": 20,
            "failureThreshold": 1,
        },
        volumeMounts=[{"name": "socket-dir", "mountPath": SOCKET_DIR}],
    )
    tolerations = [
        {"key": f"node-role.kubernetes.io/{key}", "operator": "Exists", "effect": "NoSchedule"}
        for key in ("master", "infra", "control-plane") * since(version, "2.10.0")
    ] + [
        {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
        for key in ("unreachable", "not-ready")
    ]
    volumes = [host_path("socket-dir", SOCKET_DIR, "DirectoryOrCreate")]
    pod = {"serviceAccountName": name, "tolerations": tolerations, "containers": [container], "volumes": volumes}
    spec = {"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "50%"}}}
    if role == "attacher":
        spec["replicas"] = 2
        selector = {"matchExpressions": [{"key": "app", "operator": "In", "values": [name]}]}
        apart = [{"labelSelector": selector, "topologyKey": "kubernetes.io/hostname"}]
        pod["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}}
    return workload(version, "Deployment", name, spec, pod)


@every_version
def test_the_sidecars(version):
    release = rendered(ibm(version, **IMAGES))
    for role in SIDECARS:
        assert pick(release, "Deployment", f"{NAME}-{role}") == expected_sidecar(version, role)


def expected_rules(version):
    storage, snapshot, read = "storage.k8s.io", "snapshot.storage.k8s.io", "get list watch"
    leases = ("coordination.k8s.io", "leases", "create get list patch update delete")
    events = ("", "events", "list watch create update patch")
    classes = [(storage, "storageclasses", read)] + [(storage, "volumeattributesclasses", read)] * since(
        version, "2.14.3"
    )
    return {
        "node": [
            ("", "nodes", "get list update"),
            ("", "persistentvolumes", f"{read} update"),
            (storage, "volumeattachments", f"{read} update"),
            ("", "namespaces", "get list"),
        ],
        "attacher": [
            ("", "events", f"{read} update"),
            ("", "persistentvolumes", f"{read} patch"),
            (storage, "csinodes", read),
            (storage, "volumeattachments", f"{read} patch"),
            (storage, "volumeattachments/status", "patch"),
            leases,
        ],
        "provisioner": [
            ("", "persistentvolumes", f"{read} create delete" + " patch" * since(version, "2.13.2")),
            ("", "persistentvolumeclaims", f"{read} update"),
            *classes,
            events,
            (snapshot, "volumesnapshots", "get list"),
            (snapshot, "volumesnapshotcontents", "get list"),
            (storage, "csinodes", read),
            ("", "nodes", read),
            (storage, "volumeattachments", read),
            leases,
            *[("", "secrets", "get")] * since(version, "2.12.1"),
        ],
        "snapshotter": [
            events,
            (snapshot, "volumesnapshotclasses", read),
            (snapshot, "volumesnapshotcontents", f"{read} update patch"),
            (snapshot, "volumesnapshotcontents/status", "update patch"),
            leases,
        ],
        "resizer": [
            ("", "persistentvolumes", f"{read} patch"),
            ("", "persistentvolumeclaims", read),
            ("", "pods", read),
            ("", "persistentvolumeclaims/status", "patch"),
            events,
            *classes,
            leases,
        ],
    }


@every_version
def test_identity_and_rbac(version):
    release = rendered(ibm(version))
    assert len(release.objects) == 22
    assert not release.warnings
    assert pick(release, "CSIDriver")["metadata"] == {"name": "spectrumscale.csi.ibm.com", "labels": LABELS}
    assert pick(release, "CSIDriver")["spec"] == {"attachRequired": True, "podInfoOnMount": True}
    for role, rules in expected_rules(version).items():
        name = f"{NAME}-{role}"
        account, binding = pick(release, "ServiceAccount", name), pick(release, "ClusterRoleBinding", name)
        assert account["metadata"] == {"name": name, "namespace": NAMESPACE, "labels": LABELS}
        assert account.get("imagePullSecrets", []) == [{"name": "ibm-entitlement-key"}] * since(version, "2.13.2")
        assert pick(release, "ClusterRole", name)["metadata"] == {"name": name, "labels": LABELS}
        assert pick(release, "ClusterRole", name)["rules"] == [
            {"apiGroups": [group], "resources": [resource], "verbs": verbs.split()} for group, resource, verbs in rules
        ]
        assert binding["metadata"] == {"name": name} | ({} if role == "resizer" else {"labels": LABELS})
        assert binding["roleRef"] == {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name}
        assert binding["subjects"] == [{"kind": "ServiceAccount", "name": name, "namespace": NAMESPACE}]


@every_version
def test_default_images_are_the_vendors(version, shared):
    text = "".join(path.read_text() for path in (shared / "vendors" / "ibm-spectrum-scale").glob("*.md"))
    repositories = dict(re.findall(r"^\| (\w+) \| `\w+` \| `CSI_\w+` \| `(.+)` \|$", text, re.MULTILINE))
    digests = re.findall(rf"^\| {version} \| (\w+) \| v\S+ \| `(\w{{64}})`", text, re.MULTILINE)
    assert len(digests) == 7
    assert images(rendered(ibm(version))) == sorted(f"{repositories[role]}@sha256:{digest}" for role, digest in digests)
