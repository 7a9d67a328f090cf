"""Planner's own override ConfigMap."""

from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner.errors import InputError, PlannerError
from planner.render.cluster_settings import PROXY
from planner.render.facts import Facts
from planner.render.merge import merge
from planner.render.overrides import in_mirror
from planner.render.release import CONFIG_HASH
from planner.render.render import images, render
from planner.render.rollout_keys import RolloutKeys
from tests.render.helpers import (
    NAME,
    config_map,
    daemonset,
    env_of,
    ibm,
    ibm_config,
    manifest,
    pick,
    pod_of,
    rendered,
    request_for,
    storage_cluster,
)

BEHIND_PROXY = Facts(openshift=True, proxy={"HTTPS_PROXY": "http://me:pw@proxy:3128", "NO_PROXY": ".svc"})
CONTAINER = {
    "name": "main",
    "image": "agent:1",
    "args": ["--a"],
    "env": [{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "x"}}}, {"name": "B", "value": "b"}],
    "ports": [{"containerPort": 53, "protocol": "UDP"}, {"containerPort": 53}],
}


def overridden(*objects, facts=None, **data):
    return rendered(config_map("x-planner", **data), *objects, release="x", facts=facts)


def patched(patch, target=None, subject=None):
    patches = [{"target": target or {"kind": "DaemonSet"}, "patch": patch}]
    return overridden(subject or daemonset(containers=[CONTAINER]), config_map("other"), patches=patches)


def of_pod(**fields):
    return {"spec": {"template": {"spec": fields}}}


def strategy_of(release, name=None):
    return pick(release, "DaemonSet", name)["spec"]["updateStrategy"]


@pytest.mark.parametrize(("typed", "expected"), [(3, 3), ("3", 3), ("25%", "25%")])
def test_the_budget_is_a_number_or_a_share(typed, expected):
    strategy = strategy_of(overridden(daemonset(), maxUnavailable=typed))
    assert strategy == {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": expected}}


def test_the_budget_leaves_on_delete_and_surge_alone():
    manual, surging = {"type": "OnDelete"}, {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    release = overridden(
        daemonset("a", updateStrategy=manual), daemonset("b", updateStrategy=surging), maxUnavailable=2
    )
    assert (strategy_of(release, "a"), strategy_of(release, "b"), len(release.warnings)) == (manual, surging, 2)


def test_planners_overrides_beat_the_vendors():
    inputs = (
        ibm("2.10.0"),
        ibm_config(DRIVER_UPGRADE_MAXUNAVAILABLE="90%"),
        config_map(f"{NAME}-planner", maxUnavailable=2),
    )
    assert strategy_of(rendered(*inputs))["rollingUpdate"] == {"maxUnavailable": 2}


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ("registry.k8s.io/sig-storage/csi-attacher@sha256:ab", "sig-storage/csi-attacher@sha256:ab"),
        ("alpine:3", "library/alpine:3"),
        ("docker.io/alpine:3", "library/alpine:3"),
        ("digitalocean/do-csi-plugin:v4", "digitalocean/do-csi-plugin:v4"),
        ("localhost/a", "a"),
        ("host:5000/a/b", "a/b"),
        ("mirror.example/team/a", "a"),
    ],
)
def test_a_mirror_replaces_only_the_host(image, expected):
    assert in_mirror(image, "mirror.example/team") == f"mirror.example/team/{expected}"


def test_the_mirror_reaches_init_containers_and_cron_jobs():
    pod = of_pod(initContainers=[{"name": "a", "image": "a.io/a"}], containers=[{"name": "b", "image": "b.io/b"}])
    job = manifest("batch/v1", "CronJob", "j", spec={"jobTemplate": pod})
    assert images(overridden(job, imageRegistry="m.example/")) == ["m.example/a", "m.example/b"]


def test_host_aliases_have_one_entry_an_address():
    subject = daemonset()
    subject["spec"]["template"]["spec"]["hostAliases"] = [{"ip": "10.0.0.1", "hostnames": ["a", "b"]}]
    release = overridden(subject, hostAliases="- {ip: 10.0.0.1, hostnames: [c]}\n- {ip: 10.0.0.2, hostnames: [b]}\n")
    assert pod_of(release)["hostAliases"] == [
        {"ip": "10.0.0.1", "hostnames": ["a", "c"]},
        {"ip": "10.0.0.2", "hostnames": ["b"]},
    ]


def test_the_proxy_reaches_the_driver_only_when_asked_for():
    assert "PROXY" not in str(rendered(ibm("2.10.0"), facts=BEHIND_PROXY).objects)
    release = rendered(ibm("2.10.0"), config_map(f"{NAME}-planner", clusterProxy=True), facts=BEHIND_PROXY)
    assert env_of(pod_of(release)["containers"][0]).items() >= BEHIND_PROXY.proxy.items()
    assert str(release.objects).count("NO_PROXY") == 1
    assert release.rules.secret_env == {"HTTPS_PROXY"}


def test_in_plain_manifests_the_driver_is_found_by_its_sidecar():
    sidecar = {"name": "registrar", "args": ["--csi-address=/csi.sock"]}
    own = {"name": "own", "env": [{"name": "NO_PROXY", "value": "*"}]}
    objects = daemonset("csi", [{"name": "plugin"}, sidecar, own]), daemonset("other")
    release = overridden(*objects, clusterProxy="true", facts=BEHIND_PROXY)
    plugin, *others = pod_of(release, name="csi")["containers"]
    assert (env_of(plugin), others, pick(release, "DaemonSet", "other")) == (
        BEHIND_PROXY.proxy,
        [sidecar, own],
        objects[1],
    )
    assert "keeps its own" in release.warnings[0]


def test_an_unknown_proxy_is_not_taken_for_none():
    assert "no effect" in overridden(daemonset(), clusterProxy="true").warnings[0]
    with pytest.raises(PlannerError, match=str(PROXY.ref)):
        overridden(daemonset(), clusterProxy="true", facts=Facts(openshift=True, unreadable=frozenset({"proxy"})))


def test_lists_merge_by_their_keys_and_an_env_var_is_replaced_in_place():
    change = {
        "name": "main",
        "args": ["--b"],
        "env": [{"name": "C", "value": "c"}, {"name": "A", "value": "a"}],
        "ports": [{"containerPort": 53, "protocol": "UDP", "$patch": "delete"}],
    }
    (container,) = pod_of(patched(of_pod(containers=[change])))["containers"]
    assert container == CONTAINER | {
        "args": ["--b"],
        "env": [{"name": name, "value": name.lower()} for name in "ABC"],
        "ports": [{"containerPort": 53}],
    }


def test_directives():
    base = {"a": {"b": 1, "c": 2}, "d": 1, "e": {}, "volumes": [{"name": "v", "emptyDir": {}}], "env": [{"name": "A"}]}
    patch = {
        "a": {"$patch": "replace", "b": 3},
        "d": None,
        "e": {"$patch": "delete"},
        "volumes": [{"name": "v", "hostPath": {"path": "/"}}],
        "env": [{"$patch": "replace"}, {"name": "B"}],
    }
    assert merge(base, patch) == {"a": {"b": 3}, "volumes": patch["volumes"], "env": [{"name": "B"}]}
    assert [each["kind"] for each in patched({"$patch": "delete"}).objects] == ["ConfigMap"]


VALUES = st.recursive(
    st.integers(0, 3)
    | st.lists(st.fixed_dictionaries({"name": st.sampled_from("ab"), "value": st.text("xy", max_size=1)})),
    lambda inner: st.dictionaries(st.sampled_from(["env", "spec", "args"]), inner),
)


@given(VALUES, VALUES)
def test_a_merge_changes_neither_side_and_a_second_changes_nothing(base, patch):
    before = deepcopy((base, patch))
    once = merge(base, patch)
    assert merge(once, patch) == once
    assert (base, patch) == before


@pytest.mark.parametrize(
    "patch",
    [
        [{"op": "add", "path": "/spec/minReadySeconds", "value": 5}],
        "spec: {minReadySeconds: 5}",
        "- {op: add, path: /spec/minReadySeconds, value: 5}",
    ],
)
def test_the_forms_of_a_patch(patch):
    assert pick(patched(patch, {"kind": "DaemonSet", "name": "ag*"}), "DaemonSet")["spec"]["minReadySeconds"] == 5


def test_an_annotation_that_a_json_patch_sets_to_null_is_removed():
    patch = [{"op": "add", "path": "/metadata/annotations", "value": {"helm.sh/hook": None, "a": "b"}}]
    release = patched(patch)
    assert pick(release, "DaemonSet")["metadata"]["annotations"] == {"a": "b"}
    assert images(release) == ["agent:1"]


UNFIT = {
    "did you mean DaemonSet/agent": ({}, {"kind": "DaemonSet", "name": "agnt"}),
    "none of the containers main": (of_pod(containers=[{"name": "mian", "args": []}]), None),
    "needs 'name'": (of_pod(containers=[{"image": "x"}]), None),
    "deletes an entry that is not there": (of_pod(containers=[{"name": "x", "$patch": "delete"}]), None),
    "into another object": ({"metadata": {"name": "x"}}, None),
    "metadata.name is missing": ({"metadata": None}, None),
    "'remove /spec/x' does not fit": ([{"op": "remove", "path": "/spec/x"}], None),
    "'add /spec/x' does not fit": ([{"op": "add", "path": "/spec/x"}], None),
    "not a patch": ("words", None),
}


@pytest.mark.parametrize("words", UNFIT)
def test_a_patch_that_does_not_fit_is_an_error(words):
    with pytest.raises(InputError, match=words):
        patched(*UNFIT[words])


def test_a_failed_patch_shows_no_secret():
    secret = manifest("v1", "Secret", "s", stringData={"a": "marker-one"})
    with pytest.raises(InputError) as caught:
        patched([{"op": "test", "path": "/stringData/a", "value": "marker-two"}], {"kind": "Secret"}, secret)
    assert "marker" not in str(caught.value)


def test_an_error_inside_a_block_has_the_files_line():
    head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x-planner}\ndata:\n  patches: |\n"
    entries = "    - target: {kind: DaemonSet}\n      patch: {}\n    - target: {kind: Job}\n"
    with pytest.raises(InputError, match=r"in.yaml:8: the patch for Job/\*"):
        rendered(f"{head}{entries}      patch: {{}}\n", daemonset(), release="x")
    with pytest.raises(InputError, match=r"in.yaml:9: in patches, unknown key 'pach'"):
        rendered(f"{head}{entries}      pach: {{}}\n", daemonset(), release="x")


def test_rendering_twice_gives_the_same():
    request = request_for(
        daemonset(), config_map("x-planner", imageRegistry="m.example", clusterProxy="true"), release="x"
    )
    first = deepcopy(render(request, BEHIND_PROXY))
    assert render(request, BEHIND_PROXY) == first
    assert request.documents[0].content == daemonset()


def test_the_hash_follows_config_maps_after_patches_and_never_secrets():
    def digest(*inputs):
        resource = ibm("2.10.0", clusters=[storage_cluster(secureSslMode=True, cacert="ca")])
        template = pick(rendered(resource, *inputs), "DaemonSet", NAME)["spec"]["template"]
        return template["metadata"]["annotations"][CONFIG_HASH]

    patches = [{"target": {"kind": "ConfigMap"}, "patch": {"data": {"more": "x"}}}]
    plain = digest()
    assert digest(manifest("v1", "Secret", "s", stringData={"password": "x"}), config_map("unread", a="b")) == plain
    changed = [digest(config_map("ca", ca=pem)) for pem in "ab"] + [
        digest(config_map(f"{NAME}-planner", patches=patches))
    ]
    assert len({plain, *changed}) == 4


def test_objects_that_the_user_gives_get_no_hash():
    reader = daemonset(containers=[{"name": "a", "envFrom": [{"configMapRef": {"name": "spectrum-scale-config"}}]}])
    assert CONFIG_HASH not in str(pick(rendered(ibm("2.10.0"), reader), "DaemonSet", "agent"))


def test_the_manuals_example(pytestconfig):
    example = (pytestconfig.rootpath / "docs/reference/overrides.md").read_text().split("```")[1].removeprefix("yaml\n")
    release = rendered(ibm("2.10.0"), example)
    assert env_of(pod_of(release)["containers"][0])["SHORTNAME_NODE_MAPPING"] == "yes"
    assert pick(release, "Deployment", f"{NAME}-attacher")["spec"]["replicas"] == 1
    assert all(image.startswith("mirror.example:5000/storage/") for image in images(release))


ROLLOUT_KEYS = {
    "none": ({}, RolloutKeys()),
    "a soak": ({"soak": "1m30s"}, RolloutKeys(soak=90)),
    "no soak": ({"soak": 0}, RolloutKeys(soak=0)),
    "labels": ({"canaryBy": "rack, example.test/os\n"}, RolloutKeys(canary_by=("rack", "example.test/os"))),
    "off": ({"volumeCheck": "off"}, RolloutKeys(volume_check="off")),
    "off, unquoted": ({"volumeCheck": False}, RolloutKeys(volume_check="off")),
    "a mirrored image": (
        {"volumeCheck": "image: busybox", "imageRegistry": "mirror.test"},
        RolloutKeys(volume_check={"image": "mirror.test/library/busybox"}),
    ),
}


@pytest.mark.parametrize(("data", "expected"), ROLLOUT_KEYS.values(), ids=ROLLOUT_KEYS)
def test_rollout_keys(data, expected):
    assert overridden(daemonset(), **data).rules.rollout == expected


@pytest.mark.parametrize(
    "data",
    [
        {"soak": "30"},
        {"canaryBy": "rack=1"},
        {"volumeCheck": "fast"},
        {"volumeCheck": "storageclass: fast"},
        {"volumeCheck": "{storageClass: fast, claim: data}"},
        {"volumeCheck": "size: 1GB"},
        {"checkCommand": "true"},
    ],
    ids=str,
)
def test_a_bad_rollout_key_is_an_input_error(data):
    with pytest.raises(InputError, match=next(iter(data))):
        overridden(daemonset(), **data)
