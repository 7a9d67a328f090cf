"""With no flag, no command loses data, takes away what something needs, or brings back a retired value."""

import base64

import pytest

from planner.documents.write import to_yaml_stream
from planner.kube.objects import Address, dig, uid_of
from planner.sandbox.behaviour import Behaviour
from tests.support.app import QUICK, checked, ending, reasons, succeeded
from tests.support.following import following, results
from tests.support.manifests import (
    V1,
    V2,
    bound_volume,
    config_map,
    csi_driver,
    daemonset,
    deployment,
    job,
    open_crd,
    role_binding,
    secret,
    template,
    thing,
    widget,
    widget_crd,
    workload,
)
from tests.support.observer import Observer, is_up
from tests.support.stories import actions, no_writes, refusal, remove, tainted, waivable
from tests.support.waiting import eventually

READS_PASSWORD = {"env": [{"name": "P", "valueFrom": {"secretKeyRef": {"name": "credentials", "key": "password"}}}]}


def values(app):
    return {
        key: base64.b64decode(text).decode() for key, text in app.get("Secret", "credentials", "v1")["data"].items()
    }


def owned_by(owner, manifest):
    reference = {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": uid_of(owner),
    }
    return manifest | {"metadata": manifest["metadata"] | {"ownerReferences": [reference | {"controller": True}]}}


def pod(app, name="theirs", **options):
    spec = template(name, V1, **options)["spec"]
    return app.cluster.create(thing("v1", "Pod", name, namespace=app.namespace, spec=spec))


def test_a_resource_that_owns_claims_at_any_depth_is_kept(app, group, tidied):
    crd = tidied(widget_crd(group))
    app.install([crd, widget(group, "database"), widget(group, "empty")])
    app.cluster.refresh_discovery()
    between = thing("v1", "ConfigMap", "between", namespace=app.namespace)
    between = app.cluster.create(owned_by(app.get("Widget", "database", f"{group}/v1"), between))
    app.cluster.create(owned_by(between, bound_volume("data", group, app.namespace)[1]))

    plan = app.plan([crd])
    assert (actions(plan), reasons(plan)) == ({"Widget/empty": "delete"}, {"Retained"})
    assert actions(app.plan([crd], "--accept", "delete:Widget/database")).keys() == {"Widget/empty", "Widget/database"}


def test_an_uninstall_keeps_a_ceph_cluster_and_runs_no_delete_hook_beside_it_unasked(app, tidied):
    app.cluster.create(tidied(open_crd("ceph.rook.io", "CephCluster")))
    eventually(lambda: app.cluster.refresh_discovery() or app.cluster.preferred("ceph.rook.io", "CephCluster"))
    app.install(
        [
            thing("ceph.rook.io/v1", "CephCluster", "ceph"),
            config_map(),
            job("wipe", annotations={"helm.sh/hook": "pre-delete"}),
        ]
    )
    assert "--accept run-hook:Job/wipe" in refusal(app.run("uninstall"))
    succeeded(app.run("uninstall", "--accept", "run-hook:*"))
    assert app.get("CephCluster", "ceph", "ceph.rook.io/v1")
    assert app.get("ConfigMap", "settings", "v1") is None


def test_what_is_in_use_is_kept_and_pruned_by_the_first_run_that_finds_it_free(sandbox, app, group, tidied):
    named = "csi.storage.k8s.io/provisioner-secret-name"
    parameters = {named: "for-the-class", f"{named}space": app.namespace}
    fast = tidied(thing("storage.k8s.io/v1", "StorageClass", group, provisioner=group, parameters=parameters))
    reader = daemonset(V1, container=READS_PASSWORD)
    app.install([reader, secret(password="one"), fast, secret("for-the-class", a="1"), config_map("unused")])
    volume = tidied(bound_volume(group, group, app.namespace)[0])
    volume = app.cluster.create(volume | {"spec": volume["spec"] | {"storageClassName": group}})

    assert actions(app.plan([reader])) == {"ConfigMap/unused": "delete"}
    app.install([reader])
    with no_writes(sandbox):
        app.install([reader])
    remove(app.cluster, volume)
    assert actions(app.plan([daemonset(V1)])) == {
        "DaemonSet/agent": "update",
        f"StorageClass/{group}": "delete",
        "Secret/for-the-class": "delete",
        "Secret/credentials": "delete",
    }


def test_pods_that_their_workload_does_not_replace_keep_what_they_read(app):
    staged = {"updateStrategy": {"type": "OnDelete"}}
    app.install([daemonset(V1, spec=staged, reads="settings"), config_map()])
    assert actions(app.plan([daemonset(V1, spec=staged)])) == {"DaemonSet/agent": "update"}


def test_what_cannot_be_seen_to_be_free_is_kept(sandbox, app):
    app.install([config_map(), secret(password="one"), config_map("unused")])
    app.cluster.create(
        role_binding("admin", "cluster-admin")
        | {
            "metadata": {"name": "admin", "namespace": app.namespace},
            "subjects": [{"kind": "User", "name": "local", "apiGroup": "rbac.authorization.k8s.io"}],
        }
    )
    local = sandbox.kubeconfig_for("local")
    result = app.apply([config_map()], kubeconfig=local)
    assert (
        result.code,
        "credentials has left the input, and is kept: these credentials may not list" in result.err,
    ) == (
        0,
        True,
    )
    assert (values(app), app.get("ConfigMap", "unused", "v1")) == ({"password": "one"}, None)


def test_a_rollback_past_an_adoption_disowns_the_secret(app, kubectl):
    kubectl("create", "secret", "generic", "credentials", "--from-literal=password=theirs")
    app.install([deployment(V1)])
    app.install([deployment(V1), secret(password="theirs")], "--accept", "adopt:*")
    succeeded(app.run("rollback"))
    succeeded(app.run("uninstall"))
    assert values(app) == {"password": "theirs"}


def test_one_file_of_a_release_does_not_remove_the_rest(sandbox, app):
    app.install([daemonset(V1), deployment(V1), secret(password="one")])
    assert waivable(app.plan([deployment(V1)])) == {}
    with no_writes(sandbox):
        assert "--accept prune-workloads" in refusal(app.apply([secret(password="two")]))
    app.install([secret(password="two")], "--accept", "prune-workloads")
    assert app.get("DaemonSet", "agent") is None


def test_what_helm_or_a_controller_has_taken_back_is_neither_deleted_nor_written_unasked(app, kubectl):
    objects = [config_map(name) for name in ("helms", "controlled", "ours")]
    app.install(objects)
    kubectl("annotate", "configmap", "helms", "meta.helm.sh/release-name=chart")
    owner = app.cluster.create(thing("v1", "ConfigMap", "owner", namespace=app.namespace))
    references = owned_by(owner, config_map())["metadata"]["ownerReferences"]
    app.cluster.patch(
        Address("v1", "ConfigMap", app.namespace, "controlled"),
        {"metadata": {"ownerReferences": references}},
        manager="operator",
    )
    assert waivable(app.plan(objects)).keys() == {"adopt:ConfigMap/helms"}
    assert actions(app.plan([config_map("new")])) == {"ConfigMap/new": "create", "ConfigMap/ours": "delete"}

    app.install(objects, "--accept", "adopt:*")
    assert app.diff(objects).code == 0
    kubectl("annotate", "configmap", "ours", "meta.helm.sh/release-name=chart")
    succeeded(app.run("uninstall"))
    assert [bool(app.get("ConfigMap", name, "v1")) for name in ("helms", "controlled", "ours")] == [False, True, True]


def test_a_rollback_of_several_revisions_brings_back_no_password_unasked(app):
    app.install([config_map(v="1"), secret(password="retired")])
    app.install([config_map(v="2"), secret(password="current", added="later")])
    app.install([config_map(v="3"), secret(password="current", added="later")])
    assert "--accept revert:Secret/credentials" in refusal(app.run("rollback", "--to", "1"))
    succeeded(app.run("rollback", "--to", "1", "--keep-secrets"))
    assert (values(app), app.get("ConfigMap", "settings", "v1")["data"]) == (
        {"password": "current", "added": "later"},
        {"v": "1"},
    )

    app.install([config_map(v="1"), secret(password="mistyped")])
    succeeded(app.run("rollback"))
    assert values(app)["password"] == "current"


@pytest.mark.parametrize("annotations", [None, {"helm.sh/hook": "pre-install,pre-upgrade"}], ids=["plain", "hook"])
def test_a_key_that_a_chart_generates_is_not_overwritten(planner, app, annotations):
    def piped(level, *flags, **data):
        generated = thing("v1", "Secret", "credentials", annotations=annotations, stringData=data)
        text = "---\n# Source: chart/templates/all.yaml\n" + to_yaml_stream(
            [generated, config_map(level=level)]
        ).removeprefix("---\n")
        given = ("-f", "-", "--release", app.name, "-n", app.namespace)
        return checked(
            planner("apply", *given, "--yes", "-o", "json", *QUICK, *flags, kubeconfig=app.kubeconfig, stdin=text)
        )

    succeeded(piped("1", key="first"))
    assert "--accept rotate:Secret/credentials" in refusal(piped("2", key="second"))
    succeeded(piped("2", key="first", added="new"))
    assert values(app)["key"] == "first"


def test_a_key_that_a_pod_requires_cannot_go(app):
    reader = daemonset(V1, container=READS_PASSWORD)
    app.install([reader, secret(password="one", spare="x")])

    def blockers(*objects):
        return reasons(app.plan(list(objects)), "blockers")

    assert blockers(reader, secret(password="one")) == set()
    assert blockers(reader, secret(renamed="one")) == {"KeyRequired"}
    assert blockers(daemonset(V1), secret(renamed="one")) == set()
    with tainted(app.cluster, "node-03"):
        assert blockers(daemonset(V1), secret(renamed="one")) == {"KeyRequired"}
    pod(app, container=READS_PASSWORD)
    assert blockers(daemonset(V1), secret(renamed="one")) == {"KeyRequired"}


def test_a_selector_takes_no_more_pods_away_than_the_budget_allows(app):
    app.install([daemonset(V1)])
    narrow = {"nodeSelector": {"kubernetes.io/hostname": "node-01"}}
    assert waivable(app.plan([daemonset(V1, 1, **narrow)])).keys() == {"vacate:DaemonSet/agent"}
    assert waivable(app.plan([daemonset(V1, 2, **narrow)])) == {}


def test_a_driver_that_only_an_inline_volume_uses_is_guarded_everywhere(app, group, tidied):
    driver = tidied(csi_driver(group, attachRequired=False, volumeLifecycleModes=["Ephemeral"]))

    def plugin(image, **options):
        return daemonset(image, driver=group, volumes=[{"name": "fuse", "hostPath": {"path": "/dev/fuse"}}], **options)

    app.install([driver, plugin(V1)])
    reserved = tidied(bound_volume(group, group, app.namespace)[0])
    reserved = app.cluster.create(reserved | {"spec": reserved["spec"] | {"claimRef": {"name": "nowhere"}}})
    assert waivable(app.plan([driver, plugin(V2)])) == {}
    pod(app, nodeName="node-03", volumes=[{"name": "data", "csi": {"driver": group}}])

    assert waivable(app.plan([driver, plugin(V2)])).keys() == {"breaks-mounts:DaemonSet/agent"}
    lasting, draining = ({"annotations": {"planner.dev/drain": word}} for word in ("false", "true"))
    assert (
        waivable(app.plan([driver, plugin(V2, **lasting)]))
        == waivable(app.plan([driver, plugin(V2, **draining)]))
        == {}
    )
    assert reasons(app.plan([driver, plugin(V2, **draining)], "--rollout", "native"), "blockers") == {"BreaksMounts"}
    elsewhere = {"key": "kubernetes.io/hostname", "operator": "NotIn", "values": ["node-03"]}
    affinity = {
        "nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [elsewhere]}]}
        }
    }
    assert waivable(app.plan([driver, plugin(V1, affinity=affinity, **lasting)])).keys() == {"vacate:DaemonSet/agent"}
    remove(app.cluster, reserved)
    assert "/theirs still uses" in refusal(app.run("uninstall"))


def test_watch_restarts_the_readers_of_an_outside_secret_and_halts_at_the_canary_for_a_bad_value(sandbox, planner, app):
    def rotate(value):
        return app.cluster.apply(
            secret(password=value) | {"metadata": {"name": "credentials", "namespace": app.namespace}}, manager="vault"
        )

    rotate("one")
    sandbox.behave(Behaviour(bad_value="wrong"), namespace=app.namespace)
    objects = [daemonset(V1, container=READS_PASSWORD), deployment(V1)]
    with following(planner, app.kubeconfig, *app.given(objects), "--grace", "1s") as events:
        eventually(lambda: results(events) == ["Ready"])
        with Observer(app.cluster, app.namespace) as observer:
            rotate("two")
            eventually(lambda: results(events) == ["Ready"] * 2)
        assert (observer.peak, len(observer.restarts)) == (1, 3)

        written = rotate("wrong")
        eventually(lambda: results(events)[-1] == "Failed")
        assert sum(map(is_up, app.pods())) == 2
        assert app.get("Secret", "credentials", "v1") == written
        rotate("three")
        eventually(lambda: results(events)[-1] == "Ready" and app.status()["state"] == "Ready")
    assert dig(app.get("Deployment", "web"), "metadata", "generation") == 1
    assert ending(app.apply(objects))[0] == 0


def test_an_input_without_its_workloads_account_is_blocked_and_a_kept_account_keeps_its_rights(app):
    binding = role_binding("rights", "view") | {"subjects": [{"kind": "ServiceAccount", "name": "worker"}]}
    worker = deployment(V1, serviceAccountName="worker")
    app.install([worker, thing("v1", "ServiceAccount", "worker"), binding, config_map()])
    plan = app.plan([worker])
    assert (waivable(plan).keys(), actions(plan)) == ({"prune-workloads"}, {"ConfigMap/settings": "delete"})


def test_the_pods_below_a_partition_and_another_releases_hook_keep_what_they_read(app):
    def database(reads, **rolling):
        return workload(
            "StatefulSet",
            "db",
            V1,
            {"replicas": 2, "updateStrategy": {"rollingUpdate": rolling}},
            None,
            {"reads": reads},
        )

    app.install([database("old", partition=0), config_map("old"), config_map("shared")])
    hook = thing("v1", "Pod", "theirs", namespace=app.namespace, annotations={"helm.sh/hook": "post-install"})
    app.cluster.create(hook | {"spec": template("theirs", V1, reads="shared")["spec"]})
    assert "delete" not in actions(app.plan([database("new", partition=1), config_map("new")])).values()
    assert actions(app.plan([database("new", partition=0), config_map("new")]))["ConfigMap/old"] == "delete"


def test_a_delete_hook_is_blocked_for_a_statefulsets_claims_and_not_for_a_crd_with_no_resources(app, group, tidied):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    spec = {"replicas": 0, "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}]}
    rest = [tidied(widget_crd(group)), deployment(V1), job("wipe", annotations={"helm.sh/hook": "pre-delete"})]
    app.install([*rest, workload("StatefulSet", "db", V1, spec, None, {})])
    assert "--accept run-hook:Job/wipe" in refusal(app.run("uninstall"))
    app.install(rest)
    succeeded(app.run("uninstall"))


def test_a_service_that_a_kept_object_names_goes_with_its_pods(app):
    service = thing("v1", "Service", "web", spec={"selector": {"app": "web"}, "ports": [{"port": 80}]})
    app.install([service, deployment(V1), daemonset(V1)])
    backend = {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}
    app.cluster.create(thing("networking.k8s.io/v1", "Ingress", "theirs", namespace=app.namespace, spec=backend))
    assert actions(app.plan([deployment(V1), daemonset(V1)])) == {}
    assert actions(app.plan([daemonset(V1)])).keys() == {"Service/web", "Deployment/web"}


def test_a_restart_for_an_outside_secret_that_is_blocked_does_not_hold_up_the_input_that_frees_it(planner, app):
    def guard(allowed):
        spec = {"selector": {"matchLabels": {"app": "agent"}}, "maxUnavailable": allowed}
        return thing("policy/v1", "PodDisruptionBudget", "guard", spec=spec)

    outside = secret(password="one") | {"metadata": {"name": "credentials", "namespace": app.namespace}}
    app.cluster.apply(outside, manager="vault")
    reader = daemonset(V1, container=READS_PASSWORD)
    with following(planner, app.kubeconfig, *app.given([reader, guard(0)])) as events:
        eventually(lambda: results(events) == ["Ready"])
        before = set(map(uid_of, app.pods()))
        app.cluster.apply(outside | {"stringData": {"password": "two"}}, manager="vault")
        eventually(lambda: any(event["reason"] == "PodsNotRestarted" for event in events))
        app.given([reader, guard(1)])
        eventually(lambda: not before & set(map(uid_of, app.pods())))
