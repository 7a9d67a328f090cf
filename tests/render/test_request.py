import pytest

from planner.errors import InputError, PlannerError
from planner.kube.objects import Address
from planner.render.facts import FACT_SOURCES
from planner.render.request import RenderOptions, override_addresses, read_request
from tests.render.helpers import NAME, NAMESPACE, config_map, ibm, ibm_config, manifest, pick, rendered, request_for

ROLE = manifest("rbac.authorization.k8s.io/v1", "ClusterRole", "r")


def test_overrides_are_read_and_everything_else_joins():
    release = rendered(config_map("extra"), ibm_config(), ibm("2.10.0"), config_map(f"{NAME}-planner"), ROLE)
    assert (release.name, release.namespace, len(release.objects)) == (NAME, NAMESPACE, 24)
    assert release.objects[-2:] == (config_map("extra", NAMESPACE), ROLE)
    assert str(next(iter(release.origins.values()))) == "in.yaml:1"


def test_the_namespace_option_fills_in_and_overrides_nothing():
    release = rendered(ibm("2.10.0"), config_map("a"), config_map("b", "mine"), namespace="record")
    assert release.namespace == pick(release, "ConfigMap", "a")["metadata"]["namespace"] == "record"
    assert pick(release, "ConfigMap", "b")["metadata"]["namespace"] == "mine"
    assert pick(release, "DaemonSet")["metadata"]["namespace"] == NAMESPACE


def test_with_no_namespace_at_all_none_is_made_up():
    assert rendered(config_map("a"), release="x").objects == (config_map("a"),)
    resource = ibm("2.10.0")
    del resource["metadata"]["namespace"]
    assert request_for(resource, default_namespace="context").resource.namespace == "context"
    with pytest.raises(InputError, match="has no namespace"):
        request_for(resource)


def test_lookups():
    assert request_for(config_map("a"), release="x").lookups == ()
    assert request_for(ROLE, config_map("x-planner", clusterProxy=True), release="x").lookups == FACT_SOURCES
    assert {*FACT_SOURCES, Address("apps/v1", "DaemonSet", NAMESPACE, NAME)} <= {*request_for(ibm("2.9.0")).lookups}


def test_where_overrides_are_looked_for_in_a_cluster():
    assert override_addresses(ibm("2.9.0"), RenderOptions(release="x", namespace="record")) == [
        Address("v1", "ConfigMap", NAMESPACE, "ibm-spectrum-scale-csi-config"),
        Address("v1", "ConfigMap", "record", "x-planner"),
    ]


def test_all_errors_come_at_once():
    resource = ibm("2.10.1", toleration=[], kubeletRootDirPath=1)
    with pytest.raises(InputError) as caught:
        request_for(resource, config_map(f"{NAME}-planner", maxUnavailable="0", patchs=""), ROLE, ROLE)
    assert len(caught.value.problems) == 6
    for words in (
        "no version 2.10.1",
        "rename it to 'tolerations'",
        "rename it to 'patches'",
        "given twice: here and at in.yaml:",
    ):
        assert words in str(caught.value)


def unversioned():
    resource = ibm("2.9.0")
    del resource["metadata"]["annotations"]
    return resource


REFUSED = {
    "one custom resource": ((ibm("2.9.0"), ibm("2.10.0")), {}),
    "--release is needed": ((ROLE,), {}),
    "cannot name a release": ((ROLE,), {"release": "My_App"}),
    r"in.yaml:\d+: 'My_App' cannot": ((ibm("2.9.0") | {"metadata": {"name": "My_App", "namespace": "n"}},), {}),
    "cannot name a namespace": ((ROLE,), {"release": "x", "namespace": "a/b"}),
    "--version needs a custom resource": ((ROLE,), {"release": "x", "version": "1"}),
    "has no version latest": ((ibm("2.9.0"),), {"version": "latest"}),
    "names no version": ((unversioned(),), {}),
    "as csi.ibm.com/v1 only": ((ibm("2.9.0") | {"apiVersion": "csi.ibm.com/v2"},), {}),
    "only overrides": ((config_map("x-planner"),), {"release": "x"}),
    "are read in scale": ((ibm("2.9.0"), config_map("ibm-spectrum-scale-csi-config", "other")), {}),
    "unknown key 'stringData'": ((ibm("2.9.0"), ibm_config() | {"stringData": {}}), {}),
    "ConfigMap n/a is given twice": ((config_map("a"), config_map("a", "n")), {"release": "x", "namespace": "n"}),
    "ClusterRole n/r is given twice": ((ROLE, manifest(ROLE["apiVersion"], "ClusterRole", "r", "n")), {"release": "x"}),
    "renders ConfigMap scale/spectrum-scale-config too": ((ibm("2.9.0"), config_map("spectrum-scale-config")), {}),
}


@pytest.mark.parametrize("words", REFUSED)
def test_refusals(words):
    inputs, options = REFUSED[words]
    with pytest.raises(PlannerError, match=words):
        rendered(*inputs, **options)


def test_empty_input_is_refused():
    with pytest.raises(PlannerError, match="no objects"):
        read_request([], RenderOptions(release="x"))


def test_overrides_for_another_release_are_pointed_out():
    (warning,) = rendered(config_map("y-planner", maxUnavailable="2"), release="x").warnings
    assert "this release reads x-planner" in warning
