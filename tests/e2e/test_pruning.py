"""Only what the inventory lists, by UID, is deleted; and no data unless that is asked for."""

from planner.kube.objects import Address, uid_of
from tests.support.app import messages, reasons
from tests.support.manifests import V1, bound_volume, config_map, csi_driver, template, thing, widget, widget_crd
from tests.support.stories import actions, no_writes, refusal, waivable

KEEP = {
    "helm": {"helm.sh/resource-policy": "keep"},
    "argo": {"argocd.argoproj.io/sync-options": "ServerSideApply=true,Prune=false"},
    "flux": {"kustomize.toolkit.fluxcd.io/prune": "disabled"},
}


def config_maps(app):
    names = {manifest["metadata"]["name"] for manifest in app.cluster.list("v1", "ConfigMap", app.namespace)}
    return {name for name in names if not name.startswith(("planner.", "kube-"))}


def test_only_our_own_unmarked_objects_are_pruned(app, sandbox, kubectl):
    marked = [thing("v1", "ConfigMap", name, annotations=marks) for name, marks in KEEP.items()]
    app.install([*map(config_map, ("stays", "goes", "recreated", "moved")), *marked])
    labels = app.get("ConfigMap", "goes", "v1")["metadata"]["labels"]
    kubectl("delete", "configmap", "recreated")
    lookalikes = [thing("v1", "ConfigMap", name, labels=labels) for name in ("recreated", "copy")]
    kubectl("create", "-f", "-", objects=lookalikes)
    kubectl(
        "apply",
        "--server-side",
        "--force-conflicts",
        "--field-manager=kustomize-controller",
        "-f",
        "-",
        objects=[config_map("moved", a="1")],
    )

    plan = app.plan([config_map("stays")])
    assert actions(plan) == {"ConfigMap/goes": "delete"}
    assert messages(plan).count("is kept: it is marked") == 3
    assert "recreated is no longer this release's" in messages(plan)
    assert "moved has left the input, and is kept: Flux" in messages(plan)
    app.install([config_map("stays")])
    assert config_maps(app) == {"stays", "recreated", "copy", "moved", *KEEP}
    with no_writes(sandbox):
        app.install([config_map("stays")])
        assert "holds no objects" in refusal(app.apply([thing("v1", "List", "none", items=[])]))


def test_data_is_kept_until_its_deletion_is_accepted_by_name(app, group, tidied):
    volume, claim = bound_volume(group, group, app.namespace)
    holders = [tidied(widget_crd(group)), tidied(thing("v1", "Namespace", f"{app.namespace}-2")), tidied(volume), claim]
    driver = tidied(csi_driver(group))
    app.install([driver, *holders])

    result = app.install([driver], "--accept", "*")
    for holder in holders:
        assert f"--accept delete:{holder['kind']}/{holder['metadata']['name']}" in " ".join(result.err.split())
        assert "deletionTimestamp" not in app.cluster.get(Address.of(holder))["metadata"]
    assert actions(app.plan([config_map()])) == {"ConfigMap/settings": "create"}  # The volume needs the driver.

    app.install([driver], "--accept", "delete:PersistentVolume*", "--accept", "delete:CustomResourceDefinition/*")
    assert [holder["kind"] for holder in holders if app.cluster.get(Address.of(holder))] == ["Namespace"]


def test_a_statefulset_that_would_take_its_claims_with_it_stays(app):
    def database(label):
        claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        spec = {
            "replicas": 0,
            "selector": {"matchLabels": {"app": label}},
            "template": template(label, V1),
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
            "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"},
        }
        return thing("apps/v1", "StatefulSet", "db", spec=spec)

    app.install([database("db")])
    assert "CannotReplace" in reasons(app.plan([database("other")], "--accept", "*"), "blockers")
    plan = app.plan([config_map()])
    assert actions(plan) == {"ConfigMap/settings": "create"}
    assert "--accept delete:StatefulSet/db" in messages(plan)


def test_an_object_that_moves_to_another_api_version_is_the_same_object(app, group, tidied):
    crd = tidied(widget_crd(group, ("v1", "v2")))
    app.install([crd, widget(group, size=1, colour="red")])
    app.cluster.refresh_discovery()
    uid, moved = uid_of(app.get("Widget", "one", f"{group}/v1")), [crd, widget(group, version="v2", size=2)]

    assert actions(app.diff(moved).json()) == {"Widget/one": "update"}
    app.install(moved)
    live = app.get("Widget", "one", f"{group}/v2")
    assert (uid_of(live), live["spec"]) == (uid, {"size": 2})
    assert app.diff(moved).code == 0


def test_an_object_that_moves_to_a_version_which_the_same_plan_adds_is_not_new(app, group, tidied):
    app.install([tidied(widget_crd(group)), widget(group, size=1, colour="red")])
    app.cluster.refresh_discovery()
    app.cluster.create(thing(f"{group}/v1", "Widget", "theirs", namespace=app.namespace, spec={"size": 1}))
    moved = [
        widget_crd(group, ("v1", "v2")),
        *(widget(group, name, version="v2", size=2) for name in ("one", "theirs")),
    ]

    plan = app.plan(moved)
    assert waivable(plan).keys() == {"adopt:Widget/theirs"}
    (one,) = (change for change in plan["changes"] if change["name"] == "one")
    assert [field["path"] for field in one["fields"]] == ["apiVersion", "spec.colour", "spec.size"]
    app.install(moved, "--accept", "adopt:*")
    assert app.get("Widget", "one", f"{group}/v1")["spec"] == {"size": 2}
