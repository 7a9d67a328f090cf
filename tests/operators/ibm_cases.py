"""Random resources for IBM's operator. Their GUIs are mocks on loopback."""

import random
from contextlib import ExitStack, contextmanager

from planner.sandbox.certificates import Authority
from tests.operators.bench import Case
from tests.render.helpers import NAME, NAMESPACE, config_map, ibm_config, manifest
from tests.support.ibm_gui import PASSWORD, USER, Gui, Storage

# How many random resources each tag of the operator judges.
COUNTS = {"v2.9.0": 20, "v2.10.0": 20, "v2.14.3": 35, "v3.0.0": 35}
LOCAL, REMOTE = "4815162342108151623", "271828"
_ROLES = ("plugin", "attacher", "provisioner", "snapshotter", "resizer")
_IMAGES = ("spectrumScale", "driverRegistrar", "livenessprobe", "attacher", "provisioner", "snapshotter", "resizer")
_SWITCH = ["ENABLED", "DISABLED", "disabled", "maybe"]
_OVERRIDES = {
    "VAR_DRIVER_LOGLEVEL": ["TRACE", "debug", "loud"],
    "VAR_DRIVER_PERSISTENT_LOG": _SWITCH,
    "VAR_DRIVER_NODEPUBLISH_METHOD": ["SYMLINK", "bindmount"],
    "VAR_DRIVER_VOLUME_STATS_CAPABILITY": _SWITCH,
    "VAR_DRIVER_DISCOVER_CG_FILESET": _SWITCH,
    "VAR_DRIVER_VOLUME_NAME_PREFIX": ["abc", "Scale", "toolong", "a1b"],
    "VAR_DRIVER_PRIMARY_FILESYSTEM": _SWITCH,
    "VAR_DRIVER_UNKNOWN": ["x"],
    "DRIVER_UPGRADE_MAXUNAVAILABLE": ["10%", "90%"],
    "HOST_NETWORK": ["ENABLED", "DISABLED", "enabled"],
    "DRIVER_CPU_LIMITS": ["1", "1500m", "1m"],
    "DRIVER_MEMORY_LIMITS": ["1Gi", "1024Mi", "lots"],
    "SIDECAR_CPU_LIMITS": ["500m", "0.5"],
    "SIDECAR_MEMORY_LIMITS": ["1G", "1Mi"],
}
_TOLERATIONS = [
    {"operator": "Exists", "effect": "NoSchedule"},
    {"operator": "Exists", "effect": "NoExecute"},
    {"key": "CriticalAddonsOnly", "operator": "Exists"},
    {"key": "storage", "operator": "Equal", "value": "ibm", "effect": "NoExecute", "tolerationSeconds": 30},
]
_REQUIRED, _PREFERRED = (f"{how}DuringSchedulingIgnoredDuringExecution" for how in ("required", "preferred"))
_NODES = {"matchExpressions": [{"key": "rack", "operator": "In", "values": ["a"]}]}
_PODS = {"labelSelector": {"matchLabels": {"app": "db"}}, "topologyKey": "kubernetes.io/hostname"}


class Site:
    """Two storage clusters: the local one has the file system `fs1`, and also mounts the other's as `far`."""

    def __init__(self, authority, stack, *, is_remote):
        self.storage, self.ca = Storage(), authority.certificate.read_text()
        mounted_as, others = ("far", self.storage) if is_remote else (None, Storage())
        self.local = stack.enter_context(Gui(LOCAL, self.storage, authority, mounted_as=mounted_as))
        self.remote = stack.enter_context(Gui(REMOTE, others, authority))


@contextmanager
def site(folder, *, is_remote):
    with ExitStack() as stack:
        yield Site(Authority(folder, "storage"), stack, is_remote=is_remote)


def login(name):
    labelled = manifest("v1", "Secret", name, NAMESPACE, stringData={"username": USER, "password": PASSWORD})
    labelled["metadata"]["labels"] = {"product": NAME}
    return labelled


def plain_case(tag, at, given=(), **primary):
    """A resource with nothing but its clusters."""
    clusters = [{"id": LOCAL, "secrets": "local", "restApi": [at.local.address]}]
    clusters[0]["primary"] = {"primaryFs": at.local.filesystem, **primary}
    if at.local.filesystem != at.storage.name:
        clusters[0]["primary"]["remoteCluster"] = REMOTE
        clusters.append({"id": REMOTE, "secrets": "remote", "restApi": [at.remote.address]})
    spec = {"clusters": clusters, "consistencyGroupPrefix": "cg"}
    spec |= {"localScaleCluster": LOCAL} if tag.startswith("v3") else {}
    resource = manifest("csi.ibm.com/v1", "CSIScaleOperator", NAME, NAMESPACE, spec=spec)
    return Case(tag, resource, (*(login(each["secrets"]) for each in clusters), *given), tag)


def is_remote(seed):
    """One in ten, since the operator sleeps for eight seconds over each."""
    return seed % 10 == 9


def random_case(tag, seed, at):
    dice = random.Random(f"{tag}/{seed}")

    def some(chance=0.4, **fields):
        return {key: value for key, value in fields.items() if dice.random() < chance}

    def subset(items):
        return [item for item in items if dice.random() < 0.5]

    case = plain_case(tag, at, **some(primaryFset="volumes", inodeLimit="2048"))
    spec, given = case.resource["spec"], list(case.given)
    if len(spec["clusters"]) == 1 and dice.random() < 0.3:
        spec["clusters"].append({"id": REMOTE, "secrets": "remote", "restApi": [at.remote.address] * 2})
        given.append(login("remote"))
    for cluster in subset(spec["clusters"]):
        name = f"ca-{cluster['secrets']}"
        cluster |= {"secureSslMode": dice.random() < 0.8, "cacert": name}
        given.append(config_map(name, NAMESPACE, **{name: at.ca}))
    spec |= some(0.3, **{f"{role}NodeSelector": [{"key": "role", "value": role}] for role in _ROLES})
    spec |= some(0.2, **{field: f"example.com/mirror/{field.lower()}:1" for field in _IMAGES})
    spec |= some(
        imagePullSecrets=subset(["mine", "yours", "ibm-entitlement-key"]) or ["mine"],
        nodeMapping=[{"k8sNode": "K8sNodePrefix_1.example", "spectrumscaleNode": "scale-1"}],
        kubeletRootDirPath=dice.choice(["/var/lib/kubelet", "/data/kubelet"]),
        csipspname="scale-policy",
        tolerations=subset(_TOLERATIONS),
        affinity=some(
            nodeAffinity=some(
                0.7, **{_REQUIRED: {"nodeSelectorTerms": [_NODES]}, _PREFERRED: [{"weight": 1, "preference": _NODES}]}
            ),
            podAffinity={_REQUIRED: [_PODS]},
            podAntiAffinity=some(0.7, **{_REQUIRED: [_PODS], _PREFERRED: [{"weight": 1, "podAffinityTerm": _PODS}]}),
        ),
    )
    case.resource["metadata"] |= some(labels={"team": "storage", "product": "mine"}, annotations={"owner": "storage"})
    if settings := some(0.25, **{key: dice.choice(values) for key, values in _OVERRIDES.items()}):
        given.append(ibm_config(**settings))
    return Case(f"{tag}/{seed}", case.resource, tuple(given), tag)
