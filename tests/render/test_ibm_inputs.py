"""What each field of IBM's custom resource and override ConfigMap does, and what is refused."""

import json
import re

import pytest

from planner.documents.parse import parse
from planner.documents.validate import load_schema
from planner.errors import InputError
from planner.render.facts import Facts
from planner.render.release import CONFIG_HASH
from planner.render.schema import for_version
from tests.render.helpers import (
    IBM_VERSIONS,
    NAME,
    NAMESPACE,
    OPENSHIFT,
    env_of,
    ibm,
    ibm_config,
    pick,
    pod_of,
    rendered,
    rendered_on,
    request_for,
    storage_cluster,
)

ON_OPENSHIFT = Facts(openshift=True, api_versions=frozenset(OPENSHIFT))
REMOTE = storage_cluster(id="2", secrets="r", primary=None, secureSslMode=True, cacert="ca")
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def sidecar_pod(release, role="attacher"):
    return pod_of(release, "Deployment", f"{NAME}-{role}")


def driver_of(release):
    return pod_of(release)["containers"][0]


def config_of(release):
    return pick(release, "ConfigMap")["data"]["spectrum-scale-config.json"]


def budget_of(release):
    return pick(release, "DaemonSet")["spec"]["updateStrategy"]["rollingUpdate"]["maxUnavailable"]


def test_the_generated_config_is_the_operators_text():
    clusters = (
        '[{"id":"1","primary":{"primaryFs":"fs1"},"restApi":[{"guiHost":"gui"}],"secrets":"s","secureSslMode":false}]'
    )
    assert config_of(rendered(ibm("2.14.3"))) == f'{{ "clusters": {clusters} }}'
    assert config_of(rendered(ibm("3.0.0"))) == f'{{ "localScaleCluster": "1" , "clusters": {clusters} }}'


def test_the_generated_config_orders_keys_and_drops_empty_ones():
    primary = {"remoteCluster": "2", "primaryFset": "", "primaryFs": "a<é>&", "inodeLimit": "9"}
    first = storage_cluster(
        primary=primary, restApi=[{"guiPort": 0, "guiHost": "a"}, {"guiPort": 8443, "guiHost": "b"}]
    )
    assert config_of(rendered(ibm("2.9.0", clusters=[first, REMOTE]))) == (
        '{ "clusters": [{"id":"1","primary":{"inodeLimit":"9",'
        '"primaryFs":"a\\u003cé\\u003e\\u0026","remoteCluster":"2"},'
        '"restApi":[{"guiHost":"a"},{"guiHost":"b","guiPort":8443}],"secrets":"s","secureSslMode":false},'
        '{"cacert":"ca","id":"2","restApi":[{"guiHost":"gui"}],"secrets":"r","secureSslMode":true}] }'
    )


@pytest.mark.parametrize(("version", "secret", "ca"), [("2.9.0", "r", "ca"), ("2.10.0", "2-secret", "2-cacert")])
def test_each_cluster_has_its_credentials_mounted(version, secret, ca):
    release = rendered(ibm(version, clusters=[storage_cluster(), REMOTE]))
    assert driver_of(release)["volumeMounts"][-2:] == [
        {"name": secret, "mountPath": f"/var/lib/ibm/{secret}"},
        {"name": ca, "mountPath": f"/var/lib/ibm/ssl/public/{ca}"},
    ]
    assert pod_of(release)["volumes"][-1] == {"name": ca, "configMap": {"name": "ca"}}


def test_placement():
    blanket, named = {"operator": "Exists", "effect": "NoExecute"}, {"key": "k", "operator": "Exists"}
    term, near = {"matchExpressions": [{"key": "zone", "operator": "Exists"}]}, {REQUIRED: [{"topologyKey": "zone"}]}
    affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}, "podAffinity": near, "podAntiAffinity": near}
    selector = [{"key": "a", "value": "1"}, {"key": "a", "value": "2"}]
    fields = {"tolerations": [blanket, named], "affinity": affinity, "resizerNodeSelector": selector}
    release = rendered(ibm("2.9.0", pluginNodeSelector=[], **fields))
    node, attacher, resizer = pod_of(release), sidecar_pod(release), sidecar_pod(release, "resizer")
    assert "nodeSelector" not in node
    assert (attacher["nodeSelector"], resizer["nodeSelector"]) == ({"scale": "true"}, {"a": "2"})
    assert (node["tolerations"], attacher["tolerations"][:-2]) == ([blanket, named], [named])
    assert node["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"][1:] == []
    assert resizer["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"][1:] == [term]
    assert node["affinity"]["podAffinity"] == resizer["affinity"]["podAffinity"] == near
    assert attacher["affinity"]["podAntiAffinity"][REQUIRED][1:] == near[REQUIRED]
    assert "podAntiAffinity" not in node["affinity"] | resizer["affinity"]
    assert len(release.warnings) == 4


def test_the_kubelet_root_is_joined_as_text_and_not_told_to_the_driver():
    release = rendered(ibm("3.0.0", kubeletRootDirPath="/k/"))
    assert env_of(driver_of(release))["CSI_ENDPOINT"] == "unix:///k//plugins/spectrumscale.csi.ibm.com/csi.sock"
    assert env_of(driver_of(release))["KUBELET_ROOT_DIR_PATH"] == "/var/lib/kubelet"
    assert [volume["hostPath"]["path"] for volume in pod_of(release)["volumes"][1:3]] == [
        "/k//plugins_registry",
        "/k//pods",
    ]
    assert "stays /var/lib/kubelet" in release.warnings[0]


def test_node_mapping_pull_secrets_and_policy():
    fields = {
        "nodeMapping": [{"k8sNode": "n1", "spectrumscaleNode": "yes"}],
        "imagePullSecrets": ["p"],
        "csipspname": "x",
    }
    old, new = rendered(ibm("2.12.1", **fields)), rendered(ibm("2.13.2", **fields))
    assert driver_of(old)["env"][0] == {"name": "n1", "value": "yes"}
    assert sidecar_pod(old)["imagePullSecrets"][0] == {"name": "p"}
    assert "imagePullSecrets" not in sidecar_pod(new)
    accounts = [each["imagePullSecrets"] for each in new.objects if each["kind"] == "ServiceAccount"]
    assert (accounts, new.warnings) == ([[{"name": "ibm-entitlement-key"}, {"name": "p"}]] * 5, ())
    rule = {"apiGroups": ["extensions"], "resources": ["podsecuritypolicies"], "resourceNames": ["x"], "verbs": ["use"]}
    assert [each["rules"][-1] for each in new.objects if each["kind"] == "ClusterRole"] == [rule] * 5


def test_pull_secrets_on_the_accounts_restart_no_pod():
    plain, given = rendered(ibm("2.13.2")), rendered(ibm("2.13.2", imagePullSecrets=["p", "ibm-entitlement-key"]))
    changed = [new for old, new in zip(plain.objects, given.objects, strict=True) if old != new]
    assert {(each["kind"], len(each["imagePullSecrets"])) for each in changed} == {("ServiceAccount", 2)}


def test_no_list_has_a_name_twice():
    resource = ibm("2.9.0", imagePullSecrets=["ibm-entitlement-key"])
    release = rendered(resource, ibm_config(VAR_DRIVER_SHORTNAME_NODE_MAPPING="yes"))
    secrets = [each["name"] for each in sidecar_pod(release)["imagePullSecrets"]]
    assert secrets == ["ibm-entitlement-key", "ibm-spectrum-scale-csi-registrykey"]
    assert [each["value"] for each in driver_of(release)["env"] if each["name"] == "SHORTNAME_NODE_MAPPING"] == ["yes"]


def test_labels_and_annotations_travel_but_not_those_of_tools():
    resource = ibm("2.10.0")
    tools = ("argocd.argoproj.io/instance", "kustomize.toolkit.fluxcd.io/name", "kubectl.kubernetes.io/restartedAt")
    for section in ("labels", "annotations"):
        resource["metadata"].setdefault(section, {}).update(dict.fromkeys(("team", "app", "product", *tools), "x"))
    release = rendered(resource)
    metadata = pick(release, "DaemonSet")["spec"]["template"]["metadata"]
    assert [metadata["labels"][key] for key in ("team", "app", "product")] == ["x", NAME, NAME]
    assert metadata["annotations"]["team"] == pick(release, "CSIDriver")["metadata"]["labels"]["team"] == "x"
    assert not any(key in json.dumps(release.objects) for key in (*tools, "planner.dev/version"))
    assert "product is always ibm-spectrum-scale-csi" in release.warnings[0]


def test_openshift():
    old, new = rendered(ibm("2.9.0"), facts=ON_OPENSHIFT), rendered(ibm("2.13.2"), facts=ON_OPENSHIFT)
    assert sidecar_pod(old)["containers"][0]["securityContext"] == {
        "privileged": True,
        "capabilities": {"drop": ["ALL"]},
    }
    assert sidecar_pod(new)["containers"][0]["securityContext"]["privileged"] is False
    assert env_of(driver_of(new))["ClusterConfigurationType"] == "OpenShiftPlatform"
    constraints = pick(new, "SecurityContextConstraints")
    assert "namespace" not in constraints["metadata"]
    assert {key for key, value in constraints.items() if value is True} == {
        f"allow{what}" for what in ("HostDirVolumePlugin", "HostNetwork", "PrivilegeEscalation", "PrivilegedContainer")
    }
    accounts = {each["metadata"]["name"] for each in new.objects if each["kind"] == "ServiceAccount"}
    assert {*constraints["users"]} == {f"system:serviceaccount:{NAMESPACE}:{name}" for name in accounts}


def test_a_change_restarts_only_the_pods_that_read_it():
    def restarted(*inputs):
        before, after = rendered(ibm("3.0.0")).objects, rendered(*inputs).objects
        pairs = [(old, new) for old, new in zip(before, after, strict=True) if "template" in old.get("spec", {})]
        return [old["metadata"]["name"] for old, new in pairs if old["spec"]["template"] != new["spec"]["template"]]

    assert restarted(ibm("3.0.0", clusters=[storage_cluster(restApi=[{"guiHost": "other"}])])) == [NAME]
    assert restarted(ibm("3.0.0"), ibm_config(VAR_DRIVER_VOLUME_NAME_PREFIX="abc")) == [NAME, f"{NAME}-provisioner"]
    assert restarted(ibm("3.0.0"), ibm_config(DRIVER_UPGRADE_MAXUNAVAILABLE="90%")) == []
    assert restarted(ibm("3.0.0"), ibm_config()) == []
    assert CONFIG_HASH not in json.dumps(pick(rendered(ibm("3.0.0")), "Deployment", f"{NAME}-attacher"))


def test_2_9_passes_any_driver_variable_in_byte_order():
    config = ibm_config(
        var_driver_b_c="x ", VAR_DRIVER_BD="{{ 1 }}", VAR_DRIVER_VOLUME_NAME_PREFIX="A1", HOST_NETWORK="no"
    )
    release = rendered(ibm("2.9.0"), config)
    assert [*env_of(driver_of(release)).items()][2:5] == [
        ("BD", "{{ 1 }}"),
        ("B_C", "x "),
        ("VOLUME_NAME_PREFIX", "A1"),
    ]
    assert pod_of(release)["hostNetwork"] is True
    assert "prefix" not in str(sidecar_pod(release, "provisioner"))
    (warning,) = release.warnings
    assert "HOST_NETWORK is ignored: it exists since 2.10.0" in warning


@pytest.mark.parametrize(
    ("version", "key", "typed", "expected", "warns"),
    [
        ("2.10.0", "var_driver_loglevel", "debug", "debug", False),
        ("2.10.0", "VAR_DRIVER_LOGLEVEL", "DEBUG ", "INFO", True),
        ("2.10.0", "VAR_DRIVER_LOGLEVEL", "", "INFO", True),
        ("2.10.0", "VAR_DRIVER_PERSISTENT_LOG", "ENABLED", "ENABLED", False),
        ("2.10.0", "VAR_DRIVER_NODEPUBLISH_METHOD", "Symlink", "Symlink", False),
        ("2.10.0", "VAR_DRIVER_VOLUME_STATS_CAPABILITY", "DISABLED", "DISABLED", False),
        ("2.10.0", "VAR_DRIVER_DISCOVER_CG_FILESET", "ENABLED", "ENABLED", False),
        ("2.10.0", "VAR_DRIVER_CUSTOM", "x", None, True),
        ("2.12.1", "VAR_DRIVER_VOLUME_NAME_PREFIX", "abc", None, True),
        ("2.13.2", "VAR_DRIVER_VOLUME_NAME_PREFIX", "abcde", "abcde", False),
        ("2.13.2", "VAR_DRIVER_VOLUME_NAME_PREFIX", "ÉA", "éa", True),
        ("3.0.0", "VAR_DRIVER_VOLUME_NAME_PREFIX", "ééé", "pvc", True),
        ("3.0.0", "VAR_DRIVER_VOLUME_NAME_PREFIX", "ab1", "pvc", True),
        ("2.14.3", "VAR_DRIVER_PRIMARY_FILESYSTEM", "disabled", "disabled", False),
        ("3.0.0", "VAR_DRIVER_PRIMARY_FILESYSTEM", "DISABLED", None, True),
    ],
)
def test_driver_settings(version, key, typed, expected, warns):
    release = rendered(ibm(version), ibm_config(**{key: typed}))
    assert env_of(driver_of(release)).get(key.upper().removeprefix("VAR_DRIVER_")) == expected
    assert len(release.warnings) == warns


@pytest.mark.parametrize(
    ("version", "typed", "expected"),
    [("2.9.0", "100%", "100%"), ("2.9.0", "", 1), ("2.10.0", "99%", "99%")]
    + [("2.10.0", typed, 1) for typed in ("100%", "0%", "5", "5%\n")],
)
def test_the_budget(version, typed, expected):
    release = rendered(ibm(version), ibm_config(DRIVER_UPGRADE_MAXUNAVAILABLE=typed))
    assert budget_of(release) == expected
    assert bool(release.warnings) == (expected == 1 and typed != "")


@pytest.mark.parametrize(("typed", "expected"), [("enabled", True), ("Disabled", None), ("off", True)])
def test_the_host_network_ignores_case(typed, expected):
    pod = pod_of(rendered(ibm("2.10.0"), ibm_config(HOST_NETWORK=typed)))
    assert (pod.get("hostNetwork"), pod["dnsPolicy"]) == (expected, "ClusterFirstWithHostNet")


def test_limits_are_canonical_and_have_a_floor():
    config = ibm_config(
        DRIVER_CPU_LIMITS="1000m", DRIVER_MEMORY_LIMITS="19Mi", SIDECAR_MEMORY_LIMITS="1024Mi", SIDECAR_CPU_LIMITS=0.5
    )
    release = rendered(ibm("2.11.1"), config)
    containers = pod_of(release)["containers"] + sidecar_pod(release)["containers"]
    limits = [(each["resources"]["limits"]["cpu"], each["resources"]["limits"]["memory"]) for each in containers]
    assert limits == [("1", "600Mi"), *[("500m", "1Gi")] * 3]
    assert len(release.warnings) == 1
    assert len(rendered(ibm("2.10.0"), config).warnings) == 4


def test_a_misspelt_override_gets_its_line_and_the_nearest_key():
    (warning,) = rendered(ibm_config(VAR_DRIVER_LOGLEVL="TRACE"), ibm("2.10.0")).warnings
    assert warning.startswith("in.yaml:7: ")
    assert warning.endswith("did you mean VAR_DRIVER_LOGLEVEL?")


def clusters(*entries, version="2.10.0"):
    return (ibm(version, clusters=list(entries)),)


REFUSED = {
    "has an empty guiHost": clusters(storage_cluster(restApi=[{"guiHost": ""}])),
    "secureSslMode but no cacert": clusters(storage_cluster(secureSslMode=True)),
    "there are 0": clusters(storage_cluster(primary={"primaryFs": ""})),
    "there are 2": clusters(storage_cluster(), storage_cluster(id="2")),
    "has no primaryFs": clusters(storage_cluster(primary={"primaryFset": "x"})),
    "remoteCluster 1 is not": clusters(storage_cluster(primary={"primaryFs": "x", "remoteCluster": "1"})),
    "listed twice": clusters(storage_cluster(), storage_cluster(primary=None)),
    "length of at most 20": clusters(storage_cluster(id="1" * 21)),
    "is a placeholder": clusters(storage_cluster(primary={"primaryFs": "< Primary Filesystem >"})),
    "volume after a.b": clusters(storage_cluster(secrets="a.b"), version="2.9.0"),
    "volume after s,": clusters(storage_cluster(), storage_cluster(id="2", primary=None), version="2.9.0"),
    "needs spec.localScaleCluster": (ibm("3.0.0", localScaleCluster="9"),),
    "which 2.9.0 cannot apply": (ibm("2.9.0"), ibm_config(DRIVER_UPGRADE_MAXUNAVAILABLE="5")),
    "case does not count": (ibm("2.10.0"), ibm_config(HOST_NETWORK="ENABLED", host_network="DISABLED")),
    "consistencyGroupPrefix is not set": (ibm("2.10.0", consistencyGroupPrefix=None),),
}


@pytest.mark.parametrize(("words", "inputs"), REFUSED.items(), ids=REFUSED)
def test_refusals(words, inputs):
    with pytest.raises(InputError) as caught:
        rendered(*inputs)
    (problem,) = caught.value.problems
    assert words in problem.message
    assert (problem.location.file, bool(problem.location.line)) == ("in.yaml", True)


def test_3_0_needs_no_primary():
    assert "primary" not in config_of(rendered(*clusters(storage_cluster(primary=None), version="3.0.0")))


def test_the_vendors_samples_render_once_they_are_filled_in(shared):
    samples = sorted((shared / "vendors/ibm-spectrum-scale/upstream").glob("*/*_cr.yaml"))
    assert len(samples) == 3
    for sample in samples:
        text, version = sample.read_text(), sample.parent.name
        with pytest.raises(InputError, match="placeholder"):
            rendered(text, version=version)
        release = rendered_on(request_for(re.sub("<[^<>]+>", "7", text), version=version))
        assert (len(release.objects), release.warnings) == (22, ())


def field_paths(schema, root, path=()):
    schema = root["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    found = {(*path, schema["type"])}
    for key, child in {
        **schema.get("properties", {}),
        **({"[]": schema["items"]} if "items" in schema else {}),
    }.items():
        found |= field_paths(child, root, (*path, key))
    return found


@pytest.mark.parametrize("version", [IBM_VERSIONS[0], IBM_VERSIONS[1], IBM_VERSIONS[-1]])
def test_the_schema_has_the_fields_of_the_vendors_crd(version, shared):
    path = shared / "vendors/ibm-spectrum-scale/upstream" / version / "csi.ibm.com_csiscaleoperators.yaml"
    theirs = parse(path.read_bytes(), "crd")[0].content["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    ours = for_version(load_schema("ibm-spectrum-scale.resource.json"), version)
    expected = field_paths(theirs["properties"]["spec"], theirs) | {("localScaleCluster", "string")}
    assert field_paths(ours["properties"]["spec"], ours) == expected
