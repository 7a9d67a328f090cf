"""The Dell bundle's objects, one by one, against those of Dell's operator."""

import pytest

from planner.kube.objects import Ref
from tests.render.dell_inputs import (
    ARRAYS,
    DRIVERS,
    EXAMPLES,
    arrays_secret,
    credentials,
    csm,
    envs,
    mobility,
    replication,
    tuned,
    with_metrics,
)
from tests.render.dell_reference import DEPARTURES, Operator, load, stored
from tests.render.helpers import config_map, rendered_on, request_for

LATEST = {"version": "v1.17.1"}
MIRROR = LATEST | {"customRegistry": "mirror.example.com/dell"}
SIDECAR = {"name": "dell-csi-replicator"}
SNAPSHOTS = envs(
    BACKUPSTORAGELOCATION_NAME="main", CONFIGURATION_PROVIDER="aws", BUCKET_NAME="b", BACKUP_REGION_URL="eu",
    VOL_SNAPSHOT_LOCATION_NAME="snaps",
)  # fmt: skip
CASES = {
    **{f"{kind} {version} bare": csm(kind, version) for kind, version in DRIVERS},
    **{f"{kind} {version} tuned": tuned(kind, version) for kind, version in DRIVERS},
    **{f"mobility {version}": mobility(version) for version in ("v1.0.0", "v1.0.2", "v1.0.3")},
    "metrics": with_metrics(),
    "plain metrics": csm("powerflex", "v2.17.0", metrics={"enabled": True}),
    "no SDC": csm("powerflex", "v2.17.0", node={"envs": envs(X_CSI_SDC_ENABLED="false")}),
    "SFTP": csm(
        "powerflex", "v2.17.0", node={"envs": envs(X_CSI_SDC_SFTP_REPO_ENABLED="true", REPO_ADDRESS="sftp://a")}
    ),
    "no replicas": csm(replicas=0, csiDriverSpec={"fSGroupPolicy": "other"}),
    "older replication": csm(modules=[replication() | {"configVersion": "v1.14.0"}]),
    "mirror": csm("isilon", None, spec=MIRROR, modules=[replication()]),
    "mirror with paths": csm(
        "powerflex", None, spec=MIRROR | {"retainImageRegistryPath": True}, modules=[replication(SIDECAR)]
    ),
    "mobility tuned": mobility(
        manager={"imagePullPolicy": "Always", "envs": envs(APPLICATION_MOBILITY_REPLICA_COUNT="2")},
        credentials=credentials(),
        useVolumeSnapshot=True,
        deployNodeAgent=False,
        envs=SNAPSHOTS,
        imagePullPolicy="Never",
    ),
    "mobility without velero": mobility(enabled=False),
    "velero alone": mobility(manager={"enabled": False}),
    "mobility beside a driver": csm("isilon", "v2.8.0", modules=mobility()["spec"]["modules"]),
}


@pytest.fixture
def upstream(shared):
    return shared / "vendors/dell-csm/upstream"


def by_ref(objects):
    return {str(Ref.of(each)): stored(each) for each in objects}


def ours(resource, *others, minor=34, openshift=False):
    name, namespace = resource["metadata"]["name"], resource["metadata"]["namespace"]
    return rendered_on(
        request_for(resource, *others),
        arrays_secret(name=f"{name}-config", namespace=namespace),
        server=f"v1.{minor}.0",
        api_versions=["security.openshift.io/v1"] * openshift,
    )


def assert_same(upstream, resource, *others, pinned=(), **cluster):
    release = ours(resource, *others, **cluster)
    operator = Operator(upstream, resource, release.version, arrays=ARRAYS, pinned=pinned, **cluster)
    mine, theirs = by_ref(release.objects), by_ref(operator.objects())
    assert sorted(mine) == sorted(theirs)
    for ref, expected in theirs.items():
        assert mine[ref] == expected, ref


@pytest.mark.parametrize("case", CASES)
def test_objects_are_the_operators(case, upstream):
    assert_same(upstream, CASES[case])


@pytest.mark.parametrize("replicated", [False, True])
def test_every_sample_of_the_vendor(replicated, upstream):
    paths = [path for path in sorted(upstream.glob("*/samples/**/*.yaml")) if "configmap" not in path.name]
    assert len(paths) == 10
    for path in paths:
        (resource,) = load(path.read_text())
        for module in resource["spec"]["modules"]:
            module["enabled"] = replicated and module["name"] == "replication"
        assert_same(upstream, resource)


@pytest.mark.parametrize("minor", [20, 21, 22, 23, 24, 27, 28, 36])
@pytest.mark.parametrize("version", ["v2.7.0", "v2.8.0", "v2.17.0"])
def test_sidecar_images_follow_kubernetes(version, minor, upstream):
    assert_same(upstream, csm("isilon", version), minor=minor)


def test_openshift_loses_the_mount_under_bin(upstream):
    assert_same(upstream, csm("powerflex", "v2.16.1"), openshift=True)


@pytest.mark.parametrize("kind", ["isilon", "powerflex"])
def test_csm_images_come_first(kind, upstream):
    sample = load((upstream / "operator-v1.12.1/samples/v2.17.0/k8s_configmap.yaml").read_text())[0]
    text = sample["data"]["versions.yaml"].replace("quay.io", "a.example").replace("registry.k8s.io", "b.example")
    images = config_map("csm-images", "elsewhere", **{"versions.yaml": text})
    resource = csm(kind, None, spec=LATEST, modules=[replication(SIDECAR)])
    assert_same(upstream, resource, images, pinned=load(text)[0][0]["images"])


def test_releases_map_to_the_vendors_versions(upstream):
    (mapping,) = load((upstream / "operator-v1.12.1/operatorconfig/common/csm-version-mapping.yaml").read_text())
    for kind, family in (("isilon", "powerscale"), ("powerflex", "powerflex")):
        for release, version in mapping[family].items():
            if (kind, version) in DRIVERS:
                assert ours(csm(kind, None, spec={"version": release})).version == version


SHOWN_BY = {
    "Kubelet folder": ("isilon v2.8.0 bare", "v2.8.0"),
    "Replicas": ("isilon v2.8.0 bare", "v2.8.0"),
    "Quota": ("powerflex v2.17.0 bare", "v2.17.0"),
    "SDC image": ("powerflex v2.8.0 bare", "v2.8.0"),
    "SFTP keys": ("powerflex v2.17.0 tuned", "v2.17.0"),
    "Custom registry": ("mirror with paths", "v2.17.0"),
    "Manager image": ("isilon v2.8.0 tuned", "v2.8.0"),
    "Store Secret": ("mobility v1.0.3", "v1.0.3"),
}


@pytest.mark.parametrize("departure", sorted(DEPARTURES))
def test_each_departure_is_real_and_documented(departure, upstream):
    case, version = SHOWN_BY.get(departure, ("powerflex v2.7.0 tuned", "v2.7.0"))
    with_it, without = (
        by_ref(Operator(upstream, CASES[case], version, arrays=ARRAYS, departures=departures).objects())
        for departures in (DEPARTURES, DEPARTURES - {departure})
    )
    assert with_it != without
    assert f"\n| {departure} |" in (EXAMPLES.parents[2] / "docs/bundles/dell-csm.md").read_text()


@pytest.mark.parametrize("operator", ["v1.2.0", "v1.4.4", "v1.12.1"])
def test_taking_over_a_sample_keeps_its_pods(operator, upstream):
    """Compares with the operator as it is, with none of the bundle's documented differences applied."""
    paths = sorted(upstream.glob(f"operator-{operator}/samples/**/storage_csm_*.yaml"))
    assert paths
    for path in paths:
        (resource,) = load(path.read_text())
        release = rendered_on(
            request_for(resource), arrays_secret(ARRAYS[1:], "vxflexos-config", resource["metadata"]["namespace"])
        )
        theirs = Operator(upstream, resource, release.version, arrays=ARRAYS[1:], departures=()).objects()
        mine, theirs = (
            {each["kind"]: stored(each["spec"]) for each in objects if each["kind"] in ("Deployment", "DaemonSet")}
            for objects in (release.objects, theirs)
        )
        assert mine == theirs, path.name
