import pytest

from planner.errors import InputError, PlannerError
from planner.kube.objects import Address
from planner.render.cluster_settings import FACT_SOURCES
from planner.render.request import RenderOptions, override_addresses, read_request
from tests.render.helpers import (
    NAME,
    NAMESPACE,
    config_map,
    daemonset,
    ibm,
    ibm_config,
    manifest,
    pick,
    rendered,
    request_for,
)
from tests.support.manifests import job, widget_crd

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
    resource = ibm("2.10.99", toleration=[], kubeletRootDirPath=1)
    with pytest.raises(InputError) as caught:
        request_for(resource, config_map(f"{NAME}-planner", maxUnavailable="0", patchs=""), ROLE, ROLE)
    assert len(caught.value.problems) == 6
    for words in (
        "no version 2.10.99",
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


def test_overrides_with_a_generated_name_are_read():
    ours, theirs = config_map(f"{NAME}-planner", maxUnavailable="2"), ibm_config(VAR_DRIVER_LOGLEVEL="DEBUG")
    plain = rendered(ibm("2.10.0"), ours, theirs).objects
    for each in (ours, theirs):
        each["metadata"]["name"] += "-7h8g5kt2bm"
    assert rendered(ibm("2.10.0"), ours, theirs).objects == plain != rendered(ibm("2.10.0")).objects


def only_problem(*inputs, **options):
    with pytest.raises(InputError) as caught:
        request_for(*inputs, **options)
    (problem,) = caught.value.problems
    return problem


def test_overrides_under_their_name_and_a_generated_one_are_layers():
    layers = config_map("x-planner", maxUnavailable="1"), config_map("x-planner-7h8g5kt2bm", maxUnavailable="2")
    assert request_for(ROLE, *layers, release="x").overrides.max_unavailable == 2


@pytest.mark.parametrize(
    "name", ["y-planner", "app-planer", "app-plannner-7h8g5kt2bm", "appplanner", "prod-app-planner", "app-planner-v2"]
)
def test_misnamed_overrides_are_an_error_that_suggests_the_name(name):
    assert "to app-planner;" in only_problem(ROLE, config_map(name, maxUnavailable="2"), release="app").remedy


@pytest.mark.parametrize("name", [f"{NAME}-confg", "ibm-spectrum-scale-config", f"{NAME}-configmap"])
def test_so_are_a_vendors(name):
    assert f"to {NAME}-config;" in only_problem(ibm("2.10.0"), config_map(name, var_driver_loglevel="DEBUG")).remedy


def test_a_config_map_that_only_resembles_the_overrides_is_applied():
    marked = config_map("y-planner", maxUnavailable="2")
    marked["metadata"]["annotations"] = {"planner.dev/overrides": "false"}
    read = config_map("app-planner-7h8g5kt2bm", route="a")
    reader = daemonset(containers=[{"name": "a", "envFrom": [{"configMapRef": {"name": "app-planner-7h8g5kt2bm"}}]}])
    given = [marked, read, reader, config_map("app-planer", route="a"), config_map("app-config", imageRegistry="a")]
    assert list(rendered(*given, release="app").objects) == given


def test_overrides_in_binary_data_are_an_error():
    given = config_map("x-planner") | {"binaryData": {"patches": "//4="}}
    assert "binaryData" in only_problem(ROLE, given, release="x").message


@pytest.mark.parametrize(
    ("api_version", "kind", "meant"),
    [
        ("apps/v1", "DEPLOYMENT", "Deployment"),
        ("apps/v1", "Deploymnt", "Deployment"),
        ("v1", "Pods", "Pod"),
        ("v1", "persistentVolumeClaim", "PersistentVolumeClaim"),
        ("storage.k8s.io/v1", "CsiDriver", "CSIDriver"),
        ("csi.ibm.com/v1", "CsiScaleOperator", "CSIScaleOperator"),
        ("a.test/v1", "widget", "Widget"),
    ],
)
def test_a_misspelt_kind_is_an_error_that_suggests_the_kind(api_version, kind, meant):
    problem = only_problem(widget_crd("a.test"), manifest(api_version, kind, "a"), release="x")
    assert problem.remedy.endswith(f" {meant}")


@pytest.mark.parametrize(("api_version", "kind"), [("a.test/v1", "DEPLOYMENT"), ("storage.k8s.io/v1", "CSIDriverSet")])
def test_an_unknown_kind_is_left_to_the_server(api_version, kind):
    assert pick(rendered(manifest(api_version, kind, "a"), release="x"), kind)["apiVersion"] == api_version


def test_a_hook_that_argo_cd_does_not_have_is_an_error():
    given = job("a", annotations={"argocd.argoproj.io/hook": "PreSync, postsync"})
    assert only_problem(given, release="x").remedy.endswith(" PostSync")


def test_an_empty_spec_points_to_the_bundles_example():
    with pytest.raises(InputError, match="ibm-spectrum-scale/examples"):
        request_for(ibm("2.10.0") | {"spec": {}})
