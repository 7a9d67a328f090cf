"""The diff shows all that an apply will change, and is empty after it."""

import base64
import json
import threading

from planner.cluster.informer import Informer
from planner.documents.write import to_yaml_stream
from planner.kube.objects import Address, uid_of
from tests.render.helpers import write_bundle
from tests.support.app import reasons
from tests.support.manifests import (
    V1,
    V2,
    autoscaler,
    config_map,
    csi_driver,
    daemonset,
    deployment,
    role_binding,
    secret,
    thing,
    widget,
    widget_crd,
)
from tests.support.proxy import FaultProxy
from tests.support.stories import actions, change_of, fields, no_writes, refusal, running_pods, waivable
from tests.support.waiting import eventually

MAIN = "spec.template.spec.containers[main]"


def storage_class(name, **parameters):
    return thing("storage.k8s.io/v1", "StorageClass", name, provisioner="example.test", parameters=parameters)


def test_quantities_that_the_server_rewrites_are_no_change_and_a_hand_edit_is(app, sandbox, kubectl):
    objects = [deployment(container={"resources": {"limits": {"cpu": "1000m", "memory": "1000M"}}})]
    app.install(objects)
    with no_writes(sandbox):
        assert app.diff(objects).code == 0
        app.install(objects)

    kubectl("set", "image", "deployment/web", f"main={V2}")
    drift = app.diff(objects)
    assert drift.code == 1
    assert change_of(drift.json(), "Deployment")["fields"] == [
        {"path": f"{MAIN}.image", "before": V2, "after": V1, "changedBy": "kubectl-set"}
    ]
    app.install(objects)
    assert app.get("Deployment", "web")["spec"]["template"]["spec"]["containers"][0]["image"] == V1


def test_true_is_not_one(app, group, tidied):
    crd = tidied(widget_crd(group))
    app.install([crd, widget(group, on=True, many=[False])])
    changed = [crd, widget(group, on=1, many=[0])]
    assert sorted(fields(app.diff(changed).json(), "Widget")) == ["spec.many", "spec.on"]
    app.install(changed)
    assert json.dumps(app.get("Widget", "one", f"{group}/v1")["spec"]) == '{"many": [0], "on": 1}'


def test_the_default_strategy_becomes_recreate_in_place(app):
    app.install([deployment()])
    uid, recreating = uid_of(app.get("Deployment", "web")), [deployment(spec={"strategy": {"type": "Recreate"}})]
    assert actions(app.diff(recreating).json()) == {"Deployment/web": "update"}
    app.install(recreating)
    live = app.get("Deployment", "web")
    assert (uid_of(live), live["spec"]["strategy"]) == (uid, {"type": "Recreate"})


def test_a_service_account_that_is_left_out_goes(app):
    app.install([deployment(replicas=0, serviceAccountName="special")])
    without = [deployment(replicas=0)]
    assert fields(app.diff(without).json(), "Deployment")["spec.template.spec.serviceAccountName"] == ("special", None)
    app.install(without)
    assert "serviceAccountName" not in app.get("Deployment", "web")["spec"]["template"]["spec"]


def test_an_address_that_a_dry_run_makes_up_is_not_shown(app):
    app.install([thing("v1", "Service", "db", spec={"type": "ExternalName", "externalName": "db.example.test"})])
    shown = fields(app.diff([thing("v1", "Service", "db", spec={"ports": [{"port": 80}]})]).json(), "Service")
    assert shown["spec.clusterIP"] == (None, "(chosen by the server)")


def test_a_service_that_stops_being_headless_is_replaced(app):
    plain = thing("v1", "Service", "db", spec={"ports": [{"port": 80}]})
    app.install([plain | {"spec": plain["spec"] | {"clusterIP": "None"}}])
    assert fields(app.plan([plain]), "Service")["spec.clusterIP"] == ("None", "(chosen by the server)")
    app.install([plain], "--accept", "replace:Service/db")
    assert app.get("Service", "db", "v1")["spec"]["clusterIP"] != "None"


def test_the_count_never_dips_when_an_autoscaler_takes_over(app):
    app.install([deployment(replicas=3)])
    counts, scaled = set(), [deployment(replicas=None), autoscaler()]
    mirror = Informer(
        app.cluster, "apps/v1", "Deployment", app.namespace, on_change=lambda _, d: counts.add(d["spec"]["replicas"])
    )
    mirror.start()
    try:
        assert actions(app.diff(scaled).json()) == {"HorizontalPodAutoscaler/web": "create"}
        app.install(scaled)
        app.install([deployment(V2, replicas=None), autoscaler()])
    finally:
        mirror.stop()
    assert counts == {3}


def test_a_replacement_keeps_the_autoscalers_count(app):
    app.install([deployment(replicas=0, name="old") | {"metadata": {"name": "web"}}])
    replaced = [deployment(replicas=None), autoscaler()]
    app.install(replaced, "--accept", "replace:*")
    assert app.get("Deployment", "web")["spec"]["replicas"] == 0
    assert app.diff(replaced).code == 0


def test_no_secret_value_is_shown(app, kubectl):
    old, new = "old-hunter2-value", "new-hunter2-value"
    kubectl("apply", "-f", "-", objects=[secret(password=old)])
    rejected = {**secret("certificate", **{"bad key!": new}), "type": "kubernetes.io/tls"}
    given = app.given([secret(password=new), rejected])
    results = [app.planner("plan", *given, "-o", form, kubeconfig=app.kubeconfig) for form in ("json", "markdown")]
    results += [app.apply([secret(password=new), rejected], "--accept", "adopt:*")]
    results += [app.install([secret(password=new)], "--accept", "adopt:*")]

    assert "the server rejects Secret" in refusal(results[2])
    assert any(f["path"] == "data.password" for change in results[0].json()["changes"] for f in change["fields"])
    said = "".join(result.out + result.err for result in results)
    assert not [form for value in (old, new) for form in (value, encoded(value)) if form in said]
    live = app.get("Secret", "credentials", "v1")
    assert live["data"] == {"password": encoded(new)}
    assert old not in json.dumps(live), "the last-applied annotation has gone"


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def test_a_key_that_was_applied_server_side_as_string_data_goes_on_adoption(app, kubectl):
    kubectl("apply", "--server-side", "-f", "-", objects=[secret(kept="one", dropped="two")])
    assert fields(app.diff([secret(kept="one")]).json(), "Secret")["data.dropped"] == ("(hidden)", None)
    app.install([secret(kept="one")], "--accept", "adopt:*")
    assert app.get("Secret", "credentials", "v1")["data"].keys() == {"kept"}


def test_an_override_replaces_an_env_var_in_place_and_text_stays_text(app, kubectl):
    def agent(**env):
        return daemonset(container={"env": [{"name": name, "value": value} for name, value in env.items()]})

    container = {"name": "main", "env": [{"name": "ANSWER", "value": "Y"}]}
    patch = {"target": {"kind": "DaemonSet"}, "patch": {"spec": {"template": {"spec": {"containers": [container]}}}}}
    objects = [agent(ANSWER="no", ACCOUNT="03788745"), config_map("app-planner", patches=json.dumps([patch]))]
    expected = [{"name": "ANSWER", "value": "Y"}, {"name": "ACCOUNT", "value": "03788745"}]

    app.file.write_text(app.planner("render", *app.given(objects)).out)
    read_by_kubectl = json.loads(kubectl("create", "--dry-run=server", "-o", "json", "-f", app.file))
    app.install(objects)
    for daemon in (read_by_kubectl, app.get("DaemonSet", "agent")):
        assert daemon["spec"]["template"]["spec"]["containers"][0]["env"] == expected


def test_immutable_fields_are_replacements_and_a_typo_never_causes_one(app, sandbox, group, tidied):
    before = [csi_driver(group, attachRequired=True), storage_class(group, tier="a"), role_binding("reader", "view")]
    after = [csi_driver(group, attachRequired=False), storage_class(group, tier="b"), role_binding("reader", "edit")]
    app.install([tidied(before[0]), tidied(before[1]), before[2]])
    app.cluster.patch(Address.of(before[1]), {"metadata": {"annotations": {"by-hand": "yes"}}}, manager="kubectl-edit")
    ids = [f"CSIDriver/{group}", f"StorageClass/{group}", "RoleBinding/reader"]

    with no_writes(sandbox):
        plan = app.plan(after)
        assert "3 blockers" in refusal(app.apply(after))
        mistyped = [after[0], {**after[1], "reclaimPolicy": "Retian"}, after[2]]
        assert "Retian" in refusal(app.apply(mistyped, "--accept", "*"))
    assert actions(plan) == dict.fromkeys(ids, "replace")
    assert waivable(plan).keys() == {f"replace:{each}" for each in ids}
    assert "attachRequired" in waivable(plan)[f"replace:{ids[0]}"]
    assert fields(plan, "StorageClass") == {
        "parameters.tier": ("a", "b"),
        "metadata.annotations.by-hand": ("yes", None),
    }

    app.install(after, "--accept", "replace:*")
    assert app.diff(after).code == 0


def test_a_replacement_that_is_killed_half_way_is_finished_by_the_next_run(app, group, tidied):
    app.install([tidied(storage_class(group, tier="a"))])
    wanted, has_deleted = [storage_class(group, tier="b")], threading.Event()

    def cut_off_after_the_delete(method, path):
        if method == "DELETE" and group in path:
            proxy.outage = True
            has_deleted.set()

    with FaultProxy(app.kubeconfig, after=cut_off_after_the_delete) as proxy:
        run = app.start(wanted, "--accept", "replace:*", kubeconfig=proxy.kubeconfig)
        eventually(has_deleted.is_set)
        run.kill()
        run.wait()
    assert app.cluster.get(Address.of(wanted[0])) is None

    app.install(wanted, "--accept", "replace:*")
    assert app.cluster.get(Address.of(wanted[0]))["parameters"] == {"tier": "b"}
    app.install([config_map()])
    assert app.cluster.get(Address.of(wanted[0])) is None, "the new object is the release's own"


def test_a_daemonsets_selector_cannot_change(app):
    app.install([daemonset()])
    relabelled = daemonset()
    relabelled["spec"]["selector"]["matchLabels"]["tier"] = "node"
    relabelled["spec"]["template"]["metadata"]["labels"]["tier"] = "node"
    assert "CannotReplace" in reasons(app.plan([relabelled], "--accept", "*"), "blockers")


def test_a_changed_configmap_restarts_the_pods_that_would_never_see_it_and_warns_of_the_others(app):
    mounting = deployment(name="mounting", volumes=[{"name": "settings", "configMap": {"name": "settings"}}])
    workloads = [deployment(reads="settings"), mounting, deployment(name="other")]
    app.install([config_map(level="info"), *workloads])
    plan = app.plan([config_map(level="debug"), *workloads])
    assert [change["name"] for change in plan["changes"] if "rollout" in change] == ["web"]
    assert [(each["reason"], "/mounting" in each["message"]) for each in plan["warnings"]] == [
        ("PodsNotRestarted", True)
    ]


def test_an_override_of_a_configmap_restarts_just_the_workloads_that_read_it(app, tmp_path):
    objects = [config_map(level="info"), deployment(reads="settings"), deployment(name="other")]
    bundle = ("--bundle", write_bundle(tmp_path / "bundle", to_yaml_stream(objects)))
    resource = thing("example.com/v1", "Thing", "app", spec={"version": "1.0.0"})
    patch = {"target": {"kind": "ConfigMap"}, "patch": {"data": {"level": "debug"}}}
    overridden = [resource, config_map("app-planner", patches=json.dumps([patch]))]
    app.install([resource], *bundle)
    before = {name: uid_of(app.pods(name)[0]) for name in ("web", "other")}

    plan = app.plan(overridden, *bundle)
    assert actions(plan) == {"ConfigMap/settings": "update", "Deployment/web": "update"}
    assert change_of(plan, "Deployment")["rollout"]["cause"] == "it reads settings, which changes"
    app.install(overridden, *bundle)
    assert running_pods(app.cluster, app.namespace, 2) & set(before.values()) == {before["other"]}
