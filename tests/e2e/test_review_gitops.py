"""`diff` and `status` where Argo CD or Flux applies. kubectl stands in for both, under their field managers."""

import json
import subprocess
from pathlib import Path

import pytest

from planner.kube.objects import Ref
from tests.support.waiting import eventually

EXAMPLES = Path(__file__).parents[2] / "templates/ibm-spectrum-scale/examples"
RELEASE, NAMESPACE = "ibm-spectrum-scale-csi", "ibm-spectrum-scale-csi-driver"
DRIVER = f"spec.template.spec.containers[{RELEASE}]"
EXTRA = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "extra"}, "data": {"a": "1", "b": "2"}}
CLAIM = {
    "apiVersion": "v1",
    "kind": "PersistentVolumeClaim",
    "metadata": {"name": "data"},
    "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}},
}
SERVER_SIDE = ["--server-side", "--field-manager=kustomize-controller"]
CLIENT_SIDE = ["--field-manager=argocd-controller"]


def as_flux(manifest, source):
    labels = {"kustomize.toolkit.fluxcd.io/name": source, "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}
    manifest["metadata"].setdefault("labels", {}).update(labels)


def as_argocd(manifest, source):
    ref = Ref.of(manifest)
    tracking = f"{source}:{ref.group}/{ref.kind}:{ref.namespace or NAMESPACE}/{ref.name}"
    manifest["metadata"].setdefault("annotations", {})["argocd.argoproj.io/tracking-id"] = tracking


WAYS = {
    "flux": (["--for", "flux"], SERVER_SIDE, as_flux, "storage"),
    "argocd": (["--for", "argocd"], CLIENT_SIDE, as_argocd, "storage"),
    "argocd with no tracking": (["--for", "argocd"], [], None, None),
    "plain output under flux": ([], SERVER_SIDE, as_flux, RELEASE),
    "plain output under argocd": ([], CLIENT_SIDE, as_argocd, RELEASE),
}


@pytest.fixture(scope="module")
def own_sandbox(pytestconfig):
    """The driver's cluster-scoped objects have fixed names."""
    from planner.sandbox.sandbox import Sandbox

    with Sandbox(2, kubernetes=pytestconfig.getoption("--kubernetes")) as sandbox:
        sandbox.cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
        yield sandbox


@pytest.fixture
def sync(own_sandbox, planner, tools):
    applied = []

    def kubectl(*arguments, objects):
        command = [tools.kubectl, f"--kubeconfig={own_sandbox.kubeconfig}", *arguments, "-f", "-"]
        given = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        subprocess.run(command, input=given, text=True, check=True, stdout=subprocess.DEVNULL)

    def apply(inputs, rendering, flags, mark, source):
        objects = planner("render", *inputs, *rendering, "-o", "json").json()["items"]
        for manifest in objects if mark else ():
            mark(manifest, source)
        applied.extend(objects)
        kubectl("apply", *flags, objects=objects)

    yield apply
    kubectl("delete", "--ignore-not-found", objects=applied)


def summary(result):
    return [(c["action"], c["name"], [field["path"] for field in c["fields"]]) for c in result.json()["changes"]]


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_the_diff_shows_what_the_tool_will_do(way, own_sandbox, sync, planner, tmp_path):
    def run(*arguments):
        return planner(*arguments, "-o", "json", kubeconfig=own_sandbox.kubeconfig)

    overrides, extra = tmp_path / "overrides.yaml", tmp_path / "extra.json"
    overrides.write_text((EXAMPLES / "overrides.yaml").read_text())
    extra.write_text(json.dumps(EXTRA))
    driver = ["-f", EXAMPLES / "driver.yaml", "-f", EXAMPLES / "secret.yaml"]
    inputs = [*driver, "-f", overrides, "-f", extra]
    sync(inputs, *way)

    in_sync = run("diff", *inputs)
    assert (in_sync.code, in_sync.json()["blockers"], in_sync.json()["warnings"]) == (0, [], []), in_sync
    eventually(lambda: run("status", RELEASE, "-n", NAMESPACE).json()["state"] == "Ready")

    overrides.write_text(overrides.read_text().replace("TRACE", "DEBUG"))
    extra.write_text(json.dumps({**EXTRA, "data": {"a": "1"}}))
    changed = run("diff", *inputs)
    assert (changed.code, changed.json()["blockers"]) == (1, [])
    assert summary(changed) == [
        ("update", "extra", ["data.b"]),
        ("update", RELEASE, [f"{DRIVER}.env[LOGLEVEL].value"]),
    ]
    assert not any("changedBy" in field for change in changed.json()["changes"] for field in change["fields"])
    assert changed.json()["changes"][1]["rollout"]["mode"] == "native"

    removed = summary(run("diff", *driver))
    assert [change[:2] for change in removed] == [("update", RELEASE), ("delete", "extra")]
    assert "spec.updateStrategy.rollingUpdate.maxUnavailable" in removed[0][2]


def test_what_the_tool_is_told_to_keep_is_not_shown_as_deleted(own_sandbox, sync, planner, tmp_path):
    (tmp_path / "claim.json").write_text(json.dumps(CLAIM))
    (tmp_path / "extra.json").write_text(json.dumps(EXTRA))
    release = ["--release", "app", "-n", NAMESPACE]
    sync(["-f", tmp_path, *release], *WAYS["flux"])

    result = planner("diff", "-f", tmp_path / "extra.json", *release, kubeconfig=own_sandbox.kubeconfig)

    assert result.code == 0
    assert "applied by Flux" in result.out
    assert f"PersistentVolumeClaim {NAMESPACE}/data has left the input, and is kept" in result.err


def test_another_releases_objects_in_a_shared_application_are_not_called_deleted(own_sandbox, sync, planner, tmp_path):
    (tmp_path / "claim.json").write_text(json.dumps(CLAIM))
    (tmp_path / "extra.json").write_text(json.dumps(EXTRA))
    release = ["--release", "app", "-n", NAMESPACE]
    sync(["-f", tmp_path, *release], [], CLIENT_SIDE, as_argocd, "everything")

    result = planner("diff", "-f", tmp_path / "extra.json", *release, kubeconfig=own_sandbox.kubeconfig)

    assert result.code == 0
    assert f"Argo CD (Application everything) also applies PersistentVolumeClaim {NAMESPACE}/data" in result.err


def test_flux_undoes_a_field_added_by_hand_unless_told_to_ignore_the_object(app, kubeconfig, tools):
    def kubectl(*arguments):
        subprocess.run([tools.kubectl, f"--kubeconfig={kubeconfig}", "-n", app.namespace, *arguments], check=True)

    live = {**EXTRA, "metadata": {"name": "extra", "namespace": app.namespace}}
    as_flux(live, "app")
    app.cluster.apply(live, manager="kustomize-controller")
    kubectl("patch", "configmap/extra", "-p", '{"data": {"c": "3"}}')
    assert summary(app.diff([EXTRA])) == [("update", "extra", ["data.c"])]

    kubectl("annotate", "configmap/extra", "kustomize.toolkit.fluxcd.io/reconcile=disabled")
    assert summary(app.diff([{**EXTRA, "data": {}}])) == []


def test_a_change_that_renames_every_object_still_shows_the_deletions(app):
    [rendered] = app.planner("render", *app.given([EXTRA]), "--for", "flux", "-o", "json").json()["items"]
    app.cluster.apply(rendered, manager="kustomize-controller")
    changes = summary(app.diff([{**EXTRA, "metadata": {"name": "renamed"}}]))
    assert [change[:2] for change in changes] == [("create", "renamed"), ("delete", "extra")]


def test_flux_heeds_if_not_present_in_the_input_and_not_on_the_live_object(app):
    once = {"annotations": {"kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent"}}
    wanted = []
    for name, had, has in (("freed", once, {}), ("frozen", {}, once)):
        live = {**EXTRA, "metadata": {"name": name, "namespace": app.namespace, **had}}
        as_flux(live, "app")
        app.cluster.apply(live, manager="kustomize-controller")
        wanted.append({**EXTRA, "metadata": {"name": name, **has}, "data": {"a": "1"}})
    [(action, name, paths)] = summary(app.diff(wanted))
    assert (action, name, paths[0]) == ("update", "freed", "data.b")


@pytest.mark.parametrize("output", ["text", "markdown"])
def test_a_blocker_is_not_said_to_stop_the_tool(app, output):
    live = {**EXTRA, "metadata": {"name": "extra", "namespace": app.namespace}, "immutable": True}
    app.cluster.apply(live, manager="kustomize-controller")
    result = app.diff([{**live, "data": {"a": "1"}}], "-o", output)
    assert ": Flux will try to sync all the same" in result.out
    assert "--accept" not in result.out
    assert "only if it is told to use force" in result.out + result.err
