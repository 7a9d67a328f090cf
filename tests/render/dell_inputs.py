"""Builds inputs for the tests of the Dell bundle."""

from pathlib import Path

from planner.documents.write import to_json
from planner.render.sources.files import read_paths
from tests.render.helpers import manifest

EXAMPLES = Path(__file__).parents[2] / "templates/dell-csm/examples"
DRIVERS = [
    *(("isilon", version) for version in ("v2.7.0", "v2.8.0", "v2.17.0", "v2.17.1")),
    *(("powerflex", version) for version in ("v2.7.0", "v2.8.0", "v2.16.1", "v2.17.0")),
]
MANAGER = "dell-replication-controller-manager"
ARRAY = {"systemID": "hidden-id", "username": "hidden-user", "password": "hidden-word", "endpoint": "https://hidden"}
ARRAYS = [
    ARRAY,
    ARRAY | {"systemID": "b", "mdm": "192.0.2.1, 192.0.2.2"},
    ARRAY | {"systemID": "c", "mdm": "192.0.2.3"},
]


def envs(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def csm(kind="isilon", version="v2.17.1", *, modules=(), spec=None, **driver):
    driver = {"csiDriverType": kind, **({"configVersion": version} if version else {}), **driver}
    content = {"driver": driver, "modules": list(modules), **(spec or {})}
    return manifest("storage.dell.com/v1", "ContainerStorageModule", "store", "dell", spec=content)


def replication(*components, **manager_envs):
    manager = {"name": MANAGER, "envs": envs(**manager_envs)}
    return {"name": "replication", "enabled": True, "components": [manager, *components]}


def mobility(version="v1.0.3", manager=None, **velero):
    (document,) = read_paths([str(EXAMPLES / "mobility/module.yaml")])
    resource = document.content
    resource["metadata"] = {"name": "mover", "namespace": "dell"}
    (module,) = resource["spec"]["modules"]
    module["configVersion"] = version
    module["components"][0] |= manager or {}
    module["components"][1] |= velero
    return resource


def credentials(key="hidden-key"):
    contents = {"aws_access_key_id": "hidden-id", "aws_secret_access_key": key}
    return [{"createWithInstall": True, "name": "made", "secretContents": contents}]


def arrays_secret(arrays=ARRAYS, name="store-config", namespace="dell"):
    return manifest("v1", "Secret", name, namespace, stringData={"config": to_json(arrays)})


def tuned(kind, version):
    """A resource that sets all that it can."""
    role = {"tolerations": [{"key": "a", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5}]}
    node_envs = envs(X_CSI_HEALTH_MONITOR_ENABLED="true", X_CSI_RENAME_SDC_PREFIX="NA", REPO_USER="me")
    common_envs = envs(
        AZ_RECONCILE_INTERVAL="2h", CSI_LOG_FORMAT="JSON", CSI_LOG_LEVEL="warn", KUBELET_CONFIG_DIR="/data/kubelet",
        CERT_SECRET_COUNT="2", INTERFACE_NAMES="a: eth0,b: eth1", X_CSI_HEALTH_MONITOR_ENABLED="no", UNKNOWN="x",
    )  # fmt: skip
    optional = ("external-health-monitor", "csi-external-health-monitor-controller", "sdc-monitor")
    replicator = {"name": "dell-csi-replicator", "image": "example.com/replicator:1", "imagePullPolicy": "Always"}
    module = replication(
        replicator | {"envs": envs(X_CSI_REPLICATION_PREFIX="example.com")},
        TARGET_CLUSTERS_IDS="east", REPLICATION_CTRL_REPLICAS="3", REPLICATION_CTRL_LOG_LEVEL="info",
        DISABLE_PVC_REMAP="true", ENABLE_KUBEVIRT_PVC_REMAP="true",
    )  # fmt: skip
    return csm(
        kind,
        version,
        modules=[module],
        replicas=3,
        authSecret="other",
        dnsPolicy="Default",
        csiDriverSpec={"fSGroupPolicy": "File", "storageCapacity": True},
        common={"image": "example.com/driver:1", "imagePullPolicy": "Never", "envs": common_envs},
        controller=role | {"nodeSelector": {"role": "control"}},
        node=role | {"nodeSelector": {"role": "work"}, "envs": node_envs},
        sideCars=[
            *({"name": name, "enabled": True, "envs": envs(HOST_PID="0")} for name in optional),
            {"name": "snapshotter", "enabled": False},
            {"name": "provisioner", "args": ["--v=2", "--kube-api-qps=9"], "image": "example.com/provisioner:1"},
            {"name": "registrar", "args": ["--timeout=9s"], "imagePullPolicy": "Always"},
        ],
        initContainers=[{"name": "sdc", "envs": envs(MDM="typed", MODULE_SIGCHECK="1")}],
    )


def with_metrics():
    metrics = {
        "enabled": True,
        "port": 9100,
        "tlsCertSecret": "metrics",
        "gatewayMonitoring": {"enabled": True, "leaderElectionEnabled": False, "pollInterval": "1m"},
        "serviceMonitor": {"enabled": True, "insecureSkipVerify": True},
    }
    return csm("powerflex", "v2.17.0", metrics=metrics, modules=[replication()])
