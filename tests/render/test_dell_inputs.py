"""What the Dell bundle refuses, warns about and tells the rest of planner."""

import pytest

from planner.documents.write import to_yaml
from planner.errors import InputError
from planner.health.verdict import Health
from planner.kube.objects import Ref
from planner.reasons import Reason
from planner.render.bundles.cr_status import vendor_status
from planner.render.facts import Facts
from planner.render.render import render
from tests.render.dell_inputs import (
    ARRAY,
    ARRAYS,
    EXAMPLES,
    MANAGER,
    arrays_secret,
    credentials,
    csm,
    envs,
    mobility,
    replication,
    tuned,
)
from tests.render.helpers import (
    OPENSHIFT,
    config_map,
    env_of,
    facts_for,
    manifest,
    pick,
    pod_of,
    rendered,
    rendered_on,
    request_for,
)

HOME = "dell-replication-controller"
LATEST = {"version": "v1.17.1"}
SDC = [{"name": "sdc", "envs": envs(MDM="hidden-typed")}]


def line_of(resource, text):
    return next(number for number, line in enumerate(to_yaml(resource).splitlines(), 1) if text in line)


def replicated(targets="east", kind="isilon", **driver):
    return csm(kind, "v2.8.0", modules=[replication(TARGET_CLUSTERS_IDS=targets)], **driver)


# The resource, a part of the message, and a part of the line that it must point at.
REFUSED = [
    (csm("cosi"), "the driver cosi is not supported", "cosi"),
    (csm("vxflexos"), "the driver vxflexos is not supported", "vxflexos"),
    (csm(modules=[{"enabled": True, "name": "vgsnapshotter"}]), "the module vgsnapshotter is not", "vgsnapshotter"),
    (csm("", None, modules=[{"enabled": True, "name": "authorization-proxy-server"}]), "proxy-server is not", "proxy"),
    (csm("", None), "names no driver", "csiDriverType"),
    (csm("isilon", "v2.16.1"), "no PowerScale v2.16.1", "v2.16.1"),
    (csm("powerflex", None, spec={"version": "v1.14.0"}), "no PowerFlex v1.14.0", "v1.14.0"),
    (csm(spec=LATEST), "both set", "configVersion"),
    (csm("isilon", None, spec=LATEST, common={"image": "a"}), "cannot be set together", "image"),
    (csm(spec={"customRegistry": "a.example"}), "needs spec.version", "customRegistry"),
    (csm(metrics={"enabled": True}), "unknown key 'metrics'", "metrics"),
    (csm(common={"envs": envs(CERT_SECRET_COUNT="128")}), "0 to 127", "CERT_SECRET_COUNT"),
    (csm(common={"envs": envs(X_CSI_ISI_SKIP_CERTIFICATE_VALIDATION="yes")}), "neither true nor false", "X_CSI_ISI"),
    (csm(common={"env": []}), "env", "env"),
    (csm(modules=[replication() | {"configVersion": "v1.6.0"}]), "no replication v1.6.0", "v1.6.0"),
    (csm(modules=[replication() | {"configVersion": "new"}]), "no replication new", "new"),
    (csm(modules=[replication(REPLICATION_CTRL_REPLICAS="two")]), "not a whole number", "REPLICAS"),
    (replicated(""), "needs the env TARGET_CLUSTERS_IDS", MANAGER),
    (replicated("a/b"), "cannot be the name of a Secret", MANAGER),
    (csm(modules=mobility()["spec"]["modules"]), "beside v2.17.1", "configVersion: v1.0.3"),
    (mobility("v1.1.0"), "no application mobility v1.1.0", "v1.1.0"),
    (mobility(image=""), "velero has no image", "name: velero"),
    (mobility(credentials=credentials(["hidden"])), "needs aws_secret_access_key", "secretContents"),
    (mobility(credentials=[credentials()[0] | {"secretContents": "hidden"}]), "needs aws_access_key_id", "secretCon"),
]


@pytest.mark.parametrize(("resource", "message", "line"), REFUSED, ids=[case[1] for case in REFUSED])
def test_refusals_name_the_line(resource, message, line):
    with pytest.raises(InputError) as caught:
        rendered(resource)
    problem = caught.value.problems[0]
    assert message in problem.message
    assert (problem.location.file, problem.location.line) == ("in.yaml", line_of(resource, line))
    assert "hidden" not in str(caught.value)


MISSHAPEN = [
    mobility(credentials=credentials()[0]),
    mobility(credentials=["hidden"]),
    csm("powerflex", "v2.8.0", initContainers=[{"name": "sdc", "envs": envs(MDM=["hidden"])}]),
    csm("powerflex", "v2.8.0", initContainers=[{"name": "sdc", "envs": ["MDM=hidden"]}]),
]


@pytest.mark.parametrize("resource", MISSHAPEN)
def test_misshapen_secrets_are_not_quoted(resource):
    with pytest.raises(InputError) as caught:
        rendered(resource)
    assert "hidden" not in str(caught.value)


IDLE = [
    (csm(common={"envs": envs(X_CSI_DEBUG="true")}), "X_CSI_DEBUG"),
    (csm(common={"nodeSelector": {"a": "b"}}), "nodeSelector"),
    (csm(node={"image": "a"}), "image"),
    (csm(sideCars=[{"name": "provisoner"}]), "provisoner"),
    (csm(sideCars=[{"name": "external-health-monitor"}]), "external-health-monitor"),
    (csm(replicas=0), "replicas"),
    (csm("powerflex", "v2.17.0", metrics={"serviceMonitor": {"enabled": True}}), "serviceMonitor"),
    (csm(forceRemoveDriver=True), "forceRemoveDriver"),
    (csm("isilon", "v2.8.0", csiDriverSpec={"storageCapacity": False}), "storageCapacity"),
    (csm("powerflex", "v2.17.0", authSecret="a"), "authSecret"),
    (csm("powerflex", "v2.17.0", initContainers=SDC), "MDM"),
    (csm(modules=[replication(TARGET_CLUSTERS_IDS="east")]), "TARGET_CLUSTERS_IDS"),
    (csm(modules=[replication(RETRY_INTERVAL_MIN="1s")]), "RETRY_INTERVAL_MIN"),
]


@pytest.mark.parametrize(("resource", "subject"), IDLE, ids=[case[1] for case in IDLE])
def test_a_setting_with_no_effect_gets_a_warning(resource, subject):
    (warning,) = rendered(resource).warnings
    assert warning.startswith(f"in.yaml:{line_of(resource, subject)}:")
    assert subject in warning
    assert "has no effect" in warning
    assert "hidden" not in warning


SOURCE = {"secretKeyRef": {"name": "mine", "key": "a"}}


def sourced(name, **more):
    return {"envs": [{"name": name, "valueFrom": SOURCE, **more}]}


SOURCED = {
    "node": (csm(node=sourced("X_CSI_VERBOSE")), "X_CSI_VERBOSE"),
    "common": (csm(common=sourced("X_CSI_VERBOSE")), "X_CSI_VERBOSE"),
    "over common": (csm(common={"envs": envs(X_CSI_VERBOSE="2")}, node=sourced("X_CSI_VERBOSE")), "X_CSI_VERBOSE"),
    "sidecar": (csm(sideCars=[{"name": "registrar", **sourced("KUBE_NODE_NAME")}]), "KUBE_NODE_NAME"),
    "repository": (csm("powerflex", "v2.17.0", node=sourced("REPO_USER")), "REPO_USER"),
    "mdm": (csm("powerflex", "v2.8.0", initContainers=[{"name": "sdc", **sourced("MDM")}]), "MDM"),
}


@pytest.mark.parametrize(("resource", "name"), SOURCED.values(), ids=SOURCED)
def test_value_from_reaches_the_container(resource, name):
    release = rendered(resource)
    pod = pod_of(release)
    variables = [variable for each in pod["containers"] + pod.get("initContainers", []) for variable in each["env"]]
    assert {"name": name, "valueFrom": SOURCE} in variables
    assert (release.warnings, [each for each in release.prerequisites if "MDM" in each.keys]) == ((), [])


UNSOURCEABLE = {
    "a path": csm(common=sourced("KUBELET_CONFIG_DIR")),
    "a ConfigMap's value": csm(common=sourced("CSI_LOG_LEVEL")),
    "a switch": csm("powerflex", "v2.17.0", node=sourced("X_CSI_SDC_ENABLED")),
    "a module's setting": csm(
        "isilon",
        "v2.8.0",
        modules=[replication() | {"components": [{"name": MANAGER, **sourced("TARGET_CLUSTERS_IDS")}]}],
    ),
    "with a value too": csm(node=sourced("X_CSI_VERBOSE", value="1")),
}


@pytest.mark.parametrize("resource", UNSOURCEABLE.values(), ids=UNSOURCEABLE)
def test_value_from_is_refused_where_it_cannot_work(resource):
    with pytest.raises(InputError) as caught:
        rendered(resource)
    assert sum("valueFrom" in problem.message for problem in caught.value.problems) == 1


@pytest.mark.parametrize("example", sorted(path.name for path in EXAMPLES.iterdir()))
def test_an_example_has_its_secrets_and_no_warning(example):
    release = rendered(*(path.read_text() for path in (EXAMPLES / example).iterdir()))
    secrets = [needed for needed in release.prerequisites if needed.address.ref.kind == "Secret"]
    assert secrets
    for needed in secrets:
        assert set(needed.keys) <= pick(release, "Secret", needed.address.name)["stringData"].keys()
    assert release.warnings == ()


def test_every_mounted_secret_is_a_prerequisite():
    resource = csm(
        "powerflex",
        "v2.17.0",
        common={"envs": envs(CERT_SECRET_COUNT="2")},
        node={"envs": envs(X_CSI_SDC_SFTP_REPO_ENABLED="true")},
        metrics={"enabled": True, "tlsCertSecret": "tls"},
    )
    assert {needed.address.name for needed in rendered(resource).prerequisites} == {
        "store-config",
        "store-certs-0",
        "store-certs-1",
        "sdcsftprepo-private-secret",
        "sdcsftprepo-public-secret",
        "tls",
    }


def mdm_of(release):
    (installer,) = pod_of(release)["initContainers"]
    return next(variable for variable in installer["env"] if variable["name"] == "MDM")


def test_offline_the_mdm_stays_a_reference():
    release = rendered(csm("powerflex", "v2.8.0", initContainers=SDC), arrays_secret())
    assert mdm_of(release)["valueFrom"] == {"secretKeyRef": {"name": "store-config", "key": "MDM"}}
    assert "must have that key" in release.warnings[0]


def test_each_cluster_gets_its_own_mdm_and_it_is_masked():
    request = request_for(replicated(kind="powerflex", initContainers=SDC))
    source = rendered_on(request, arrays_secret())
    target = render(request, facts_for(request, arrays_secret(ARRAYS[2:])), for_cluster="east")
    assert [mdm_of(each)["value"] for each in (source, target)] == ["192.0.2.1,192.0.2.2&192.0.2.3", "192.0.2.3"]
    assert source.rules.secret_env == {"MDM"}


ZONE = {"name": "hidden", "labelKey": "hidden"}
BAD_ARRAYS = {
    "write a YAML or JSON list": {"hidden": "hidden"},
    "at [0]: give each entry systemID": ["hidden"],
    "at [1]: give each entry": [ARRAYS[1], ARRAY | {"password": None}],
    "the same systemID in two entries": [ARRAY, ARRAY],
    "at [0].mdm: write IPv4 addresses": [ARRAY | {"MDM": "192.0.2.1,hidden"}],
    "isDefault on more than one": [array | {"isDefault": True} for array in ARRAYS],
    "on every entry or on none": [ARRAY | {"zone": ZONE}, ARRAYS[1]],
    "at [0].zone: give the zone a name": [ARRAY | {"zone": "hidden"}],
    "the same labelKey": [ARRAY | {"zone": ZONE}, ARRAYS[1] | {"zone": ZONE | {"labelKey": "other"}}],
}


@pytest.mark.parametrize("fault", BAD_ARRAYS)
def test_bad_arrays_block_without_showing_them(fault):
    release = rendered(csm("powerflex", "v2.17.0"), arrays_secret(BAD_ARRAYS[fault]))
    assert fault in release.blockers[0].message
    assert "hidden" not in str(release.blockers)


@pytest.mark.parametrize(
    ("kind", "old", "new", "objection"),
    [
        ("isilon", "v2.7.0", "v2.8.0", None),
        ("isilon", "v2.8.0", "v2.7.0", None),
        ("isilon", "v2.17.1", "v2.17.0", None),
        ("powerflex", "v2.16.1", "v2.17.0", None),
        ("powerflex", "v2.17.0", "v2.16.1", None),
        ("powerflex", "v2.8.0", "v2.17.0", "v2.8.0 -> v2.10.1 -> v2.12.0 -> v2.14.1 -> v2.16.1 -> v2.17.0"),
        ("isilon", "v2.17.0", "v2.8.0", "cannot be downgraded"),
    ],
)
def test_upgrade_rules(kind, old, new, objection):
    release = rendered_on(request_for(csm(kind, new)), *rendered(csm(kind, old)).objects)
    assert [objection in blocker.message for blocker in release.blockers] == ([True] if objection else [])


def test_a_private_tag_is_not_taken_for_a_version():
    resource = csm(common={"image": "example.com/driver:20260101"})
    release = rendered_on(request_for(resource), *rendered(resource).objects)
    assert release.blockers == ()
    assert "upgrade rules were not checked" in release.warnings[0]


def test_moving_from_an_image_that_tells_no_version_must_be_accepted():
    running = rendered(csm("isilon", "v2.8.0", common={"image": "example.com/driver@sha256:" + "a" * 64})).objects
    assert [blocker.id for blocker in rendered_on(request_for(csm()), *running).blockers] == ["unknown-version"]
    assert rendered_on(request_for(csm()), *running, recorded="v2.17.0").blockers == ()


def test_a_line_that_the_bundle_lacks_cannot_be_downgraded():
    running = rendered(csm("powerflex", "v2.16.1", common={"image": "example.com/driver:v2.15.1"})).objects
    (blocker,) = rendered_on(request_for(csm("powerflex", "v2.7.0")), *running).blockers
    assert blocker.reason is Reason.VERSION_NOT_ALLOWED
    assert "v2.15.1" in blocker.message


def test_flags_that_replace_no_default_are_all_appended():
    added = ["--kube-api-qps", "50", "--kube-api-burst", "50", "--feature-gates=A=true", "--feature-gates=B=true"]
    release = rendered(csm(sideCars=[{"name": "resizer", "args": [*added, "--v=2"]}]))
    (args,) = (each["args"] for each in pod_of(release, "Deployment")["containers"] if each["name"] == "resizer")
    assert args[-len(added) :] == added
    assert [arg for arg in args if arg.startswith("--v=")] == ["--v=2"]


def test_sftp_may_be_switched_on_in_the_common_envs():
    release = rendered(csm("powerflex", "v2.17.0", common={"envs": envs(X_CSI_SDC_SFTP_REPO_ENABLED="true")}))
    assert "sftp-keys" in [volume["name"] for volume in pod_of(release)["volumes"]]


def test_a_zone_of_empty_texts_is_no_zone():
    secret = arrays_secret([ARRAY | {"zone": {"name": "", "labelKey": ""}}, ARRAYS[1]])
    assert rendered(csm("powerflex", "v2.17.0"), secret).blockers == ()


OTHER_IMAGES = config_map("csm-images", "dell", **{"versions.yaml": "- {version: v1.17.0, images: {isilon: a}}"})


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ([csm(), OTHER_IMAGES], "it needs spec.version"),
        ([csm("isilon", None, spec=LATEST), OTHER_IMAGES], "it has no entry for v1.17.1"),
        ([csm("powerflex", "v2.17.0", common={"envs": envs(X_CSI_SDC_ENABLED="false")})], "when it is in node.envs"),
        ([csm(common={"envs": envs(X_CSI_ISI_SKIP_CERTIFICATE_VALIDATION="false")})], "none is mounted"),
    ],
)
def test_a_setting_that_does_less_than_it_seems_gets_a_warning(inputs, words):
    (warning,) = rendered(*inputs).warnings
    assert words in warning


@pytest.mark.parametrize(("owner", "blockers"), [("store", 0), ("other", 1)])
def test_a_controller_that_belongs_to_another_resource_blocks(owner, blockers):
    controller = pick(rendered(csm()), "Deployment")
    controller["metadata"]["ownerReferences"] = [{"name": owner}]
    assert len(rendered_on(request_for(csm()), controller).blockers) == blockers


@pytest.mark.parametrize(("listed", "ids"), [("east, west,east", ["east", "west"]), ("self", []), ("a,self,b", ["a"])])
def test_targets(listed, ids):
    targets = rendered(replicated(listed)).targets
    assert [(each.id, each.secret.namespace, each.secret.name, each.key) for each in targets] == [
        (name, HOME, name, "data") for name in ids
    ]


def test_a_target_gets_the_driver_and_its_secret_but_not_mobility():
    resource = replicated()
    alone = {Ref.of(each) for each in rendered(resource).objects}
    resource["spec"]["modules"] += mobility()["spec"]["modules"]
    secret = manifest("v1", "Secret", "store-creds", "dell")
    target = render(request_for(resource, secret, kubeconfig_secret("a")), for_cluster="east")
    assert {Ref.of(each) for each in target.objects} == alone | {Ref.of(secret)}


@pytest.mark.parametrize(("cluster_id", "warnings"), [('""', 1), ("west", 0)])
def test_the_replication_config_is_the_admins(cluster_id, warnings):
    live = config_map(f"{HOME}-config", HOME, **{"config.yaml": f"clusterId: {cluster_id}"})
    release = rendered_on(request_for(replicated()), live)
    assert release.rules.create_only == {Ref.of(live)}
    assert ["filled in" in warning for warning in release.warnings] == [True] * warnings


def kubeconfig_secret(host):
    text = to_yaml({"clusters": [{"cluster": {"server": f"https://{host}:6443"}}]})
    return manifest("v1", "Secret", "east", HOME, stringData={"data": text})


@pytest.mark.parametrize(
    ("host", "warns"),
    [("hidden", True), ("hidden.lan", True), ("api.example.com", False), ("192.0.2.9", False), ("[fd00::1]", False)],
)
def test_a_private_host_name_gets_a_warning(host, warns):
    warnings = rendered(replicated(), kubeconfig_secret(host)).warnings
    assert ["kubeconfig of east" in warning for warning in warnings] == [True] * warns
    assert "hidden" not in str(warnings)


def test_resolve_reaches_only_the_managers():
    request = request_for(replicated(), kubeconfig_secret("east.lan"), resolve=(("east.lan", "192.0.2.9"),))
    for release in (render(request), render(request, for_cluster="east")):
        assert pod_of(release, "Deployment", MANAGER)["hostAliases"] == [{"ip": "192.0.2.9", "hostnames": ["east.lan"]}]
        assert "hostAliases" not in pod_of(release)
        assert release.warnings == ()


def test_the_override_beats_a_loopback_address():
    resolve = (("east.lan", "127.0.0.1"),)
    assert "the pod itself" in rendered(replicated(), resolve=resolve).warnings[0]
    aliases = [{"ip": "192.0.2.9", "hostnames": ["east.lan"]}]
    release = rendered(replicated(), config_map("store-planner", "dell", hostAliases=to_yaml(aliases)), resolve=resolve)
    assert (pod_of(release, "Deployment", MANAGER)["hostAliases"], release.warnings) == (aliases, ())


def test_a_rotated_store_secret_is_kept():
    live = manifest("v1", "Secret", "made", "dell", stringData={"cloud": "hidden-new"})
    release = rendered_on(request_for(mobility(credentials=credentials())), live)
    assert release.rules.create_only == {Ref.of(live)}
    assert "left as it is" in release.warnings[0]
    assert "hidden" not in str(release.warnings)


def test_the_tls_profile_reaches_the_metrics_proxy():
    server = manifest("config.openshift.io/v1", "APIServer", "cluster", spec={"tlsSecurityProfile": {"type": "Modern"}})
    release = rendered_on(request_for(mobility()), server, api_versions=OPENSHIFT)
    proxy, _ = pod_of(release, "Deployment", "application-mobility-controller-manager")["containers"]
    assert proxy["args"][-1] == "--tls-min-version=VersionTLS13"


def test_the_proxy_reaches_only_the_drivers():
    proxy = manifest("config.openshift.io/v1", "Proxy", "cluster", status={"httpsProxy": "http://proxy"})
    request = request_for(tuned("isilon", "v2.17.1"), config_map("store-planner", "dell", clusterProxy="true"))
    release = rendered_on(request, proxy, api_versions=OPENSHIFT)
    for pod in (pod_of(release), pod_of(release, "Deployment", "store-controller")):
        assert [each["name"] for each in pod["containers"] if "HTTPS_PROXY" in env_of(each)] == ["driver"]


@pytest.mark.parametrize(
    ("state", "previous", "shown", "failed"),
    [
        (Health.PROGRESSING, {}, "Creating", "0"),
        (Health.PROGRESSING, {"state": "Creating"}, "Creating", "0"),
        (Health.PROGRESSING, {"state": "Failed"}, "Updating", "0"),
        (Health.READY, {"state": "Failed"}, "Succeeded", "0"),
        (Health.FAILED, {"state": "Succeeded"}, "Failed", "2"),
    ],
)
@pytest.mark.parametrize("resource", [csm(), mobility()], ids=["driver", "mobility"])
def test_status(resource, state, previous, shown, failed):
    request = request_for(resource)
    release = render(request)
    node = pick(release, "DaemonSet") | {"status": {"desiredNumberScheduled": 3, "numberAvailable": 1}}
    live = {Ref.of(node): node}
    status = vendor_status(
        request, release, Facts(), state=state, message="", applied=None, live=live, previous=previous, now=""
    )
    assert (status["state"], status["nodeStatus"]) == (shown, {"desired": "3", "available": "1", "failed": failed})


def test_a_setting_of_the_config_map_that_is_never_rewritten_restarts_nothing():
    def manager(level):
        module = replication(TARGET_CLUSTERS_IDS="self", REPLICATION_CTRL_LOG_LEVEL=level)
        objects = render(request_for(csm("isilon", "v2.8.0", modules=[module]))).objects
        return [each for each in objects if each["kind"] == "Deployment"]

    assert manager("info") == manager("debug")


@pytest.mark.parametrize(("goal", "way"), [("v1.14.0", ["v1.12.0", "v1.13.0"]), ("v2.2.0", ["v1.12.0", "v2.1.0"])])
def test_a_module_never_goes_past_its_goal_on_the_way(goal, way):
    proxy = {"name": "karavi-authorization-proxy", "envs": envs(PROXY_HOST="a.example")}
    module = {"name": "authorization", "enabled": True, "configVersion": goal, "components": [proxy]}
    wanted = request_for(csm("isilon", "v2.14.0", modules=[module])).bundle_input
    assert [wanted.at_hop(each).component_versions["authorization"] for each in ("v2.12.0", "v2.13.0")] == way
