"""`diff` with credentials that can only get and list, held against the server's own dry run."""

import base64
import json
import subprocess
from pathlib import Path

import pytest

from tests.support.waiting import eventually

TEMPLATES = Path(__file__).parents[2] / "templates"
IBM = TEMPLATES / "ibm-spectrum-scale/examples"
MARKER = "s3cr3t-marker"
RBAC = "rbac.authorization.k8s.io"
ANYTHING = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
SNAPSHOT_CLASSES = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {
        "name": "volumesnapshotclasses.snapshot.storage.k8s.io",
        "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in"},
    },
    "spec": {
        "group": "snapshot.storage.k8s.io",
        "names": {"kind": "VolumeSnapshotClass", "plural": "volumesnapshotclasses"},
        "scope": "Cluster",
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": ANYTHING}],
    },
}


@pytest.fixture(scope="module")
def own_sandbox(pytestconfig):
    from planner.sandbox.sandbox import Sandbox

    with Sandbox(2, kubernetes=pytestconfig.getoption("--kubernetes")) as sandbox:
        yield sandbox


def reader(sandbox, name, resources):
    rules = [{"apiGroups": ["*"], "resources": resources, "verbs": ["get", "list"]}]
    common = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": name}}
    binding = {"roleRef": {"kind": "ClusterRole", "name": name}, "subjects": [{"kind": "User", "name": name}]}
    sandbox.cluster.apply({**common, "kind": "ClusterRole", "rules": rules})
    sandbox.cluster.apply({**common, "kind": "ClusterRoleBinding", **binding})
    return sandbox.kubeconfig_for(name)


@pytest.fixture
def both(own_sandbox, planner):
    """The administrator's diff, once the reader's estimate has proved to be the same."""
    limited = reader(own_sandbox, "reviewer", ["*"])

    def diff(*inputs):
        true, guess = (
            planner("diff", *inputs, "-o", "json", kubeconfig=each).json() for each in (own_sandbox.kubeconfig, limited)
        )
        assert outline(guess) == outline(true)
        assert not true["estimate"]
        assert guess["estimate"] or not true["changes"]
        return true

    return diff


def outline(document):
    """An estimate lacks the defaults inside a block that is new, so values are compared only where they are plain."""

    def plain(value):
        return type(value) if isinstance(value, dict | list) else value

    return [
        (change["action"], change["name"], [(f["path"], f["before"], plain(f["after"])) for f in change["fields"]])
        for change in document["changes"]
    ]


def apply(planner, sandbox, *inputs, **options):
    result = planner("apply", *inputs, "--yes", "--accept", "*", kubeconfig=sandbox.kubeconfig, **options)
    assert result.code == 0, result


def test_the_estimate_of_an_ibm_upgrade_is_the_dry_run(own_sandbox, planner, both):
    installed = ["-f", IBM / "driver.yaml", "-f", IBM / "secret.yaml", "--version", "2.9.0"]
    apply(planner, own_sandbox, *installed)

    assert both(*installed)["changes"] == []
    assert both("-f", IBM)["summary"]["update"] == 5


def test_the_estimate_of_a_digitalocean_upgrade_is_the_dry_run(own_sandbox, planner, both, tools):
    inputs = ["-f", TEMPLATES / "digitalocean/examples"]
    kubectl_apply(tools, own_sandbox, json.dumps(SNAPSHOT_CLASSES))
    kubectl = [tools.kubectl, f"--kubeconfig={own_sandbox.kubeconfig}"]
    eventually(lambda: subprocess.run([*kubectl, "get", "volumesnapshotclasses"], check=False).returncode == 0)
    kubectl_apply(tools, own_sandbox, planner("render", *inputs, "--for", "flux").out)

    assert both(*inputs)["changes"] == []
    assert both(*inputs, "--version", "v4.15.0")["changes"]


def test_the_estimate_for_fluxs_own_manifests_is_the_dry_run(own_sandbox, both, tools, tmp_path):
    def export(*flags):
        command = [tools.flux, "install", "--export", "--components=source-controller,kustomize-controller", *flags]
        (tmp_path / "flux.yaml").write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
        return "-f", tmp_path / "flux.yaml", "--release", "flux", "-n", "flux-system"

    inputs = export()
    kubectl_apply(tools, own_sandbox, (tmp_path / "flux.yaml").read_text())

    assert both(*inputs)["changes"] == []
    assert both(*export("--log-level=debug", "--toleration-keys=infra"))["summary"]["update"] == 2


def kubectl_apply(tools, sandbox, text):
    flags = ["--server-side", "--field-manager=kustomize-controller", f"--kubeconfig={sandbox.kubeconfig}"]
    subprocess.run([tools.kubectl, "apply", *flags, "-f", "-"], input=text, text=True, check=True)


def app(folder, *, cpu, surge=None, parameter="a", password=MARKER):
    container = {"name": "app", "image": "example.com/app:1", "resources": {"limits": {"cpu": cpu, "memory": "1000M"}}}
    template = {"metadata": {"labels": {"app": "app"}}, "spec": {"containers": [container]}}
    spec = {"selector": {"matchLabels": {"app": "app"}}, "template": template}
    spec |= {"strategy": {"rollingUpdate": {"maxSurge": surge}}} if surge is not None else {}
    common = {"metadata": {"name": folder.name.replace("_", "-")}}
    items = [
        {**common, "apiVersion": "apps/v1", "kind": "Deployment", "spec": spec},
        {**common, "apiVersion": "v1", "kind": "Secret", "stringData": {"password": password}},
        {
            **common,
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "provisioner": "example.com",
            "parameters": {"tier": parameter},
        },
    ]
    (folder / "app.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return "-f", folder / "app.json", "--release", "app", "-n", common["metadata"]["name"]


def test_spellings_are_no_change_but_values_and_immutable_fields_are(own_sandbox, planner, both, tmp_path):
    apply(planner, own_sandbox, *app(tmp_path, cpu="1000m", surge=0))

    assert both(*app(tmp_path, cpu=1, surge=0))["changes"] == []
    changes = both(*app(tmp_path, cpu="1000m", surge=2, parameter="b"))["changes"]
    assert [(change["action"], change["kind"]) for change in changes] == [
        ("replace", "StorageClass"),
        ("update", "Deployment"),
    ]


def test_an_unreadable_secret_is_unknown(own_sandbox, planner, tmp_path):
    apply(planner, own_sandbox, *app(tmp_path, cpu=1))
    limited = reader(own_sandbox, "no-secrets", ["configmaps", "namespaces", "deployments", "storageclasses"])

    result = planner("diff", *app(tmp_path, cpu=2, password="other"), kubeconfig=limited)

    assert result.code == 1
    assert result.out.endswith("1 to update; 1 unchanged; 1 unknown (an estimate).\n")
    assert "is unknown: these credentials cannot read it" in result.err


def test_a_secrets_value_is_in_no_review(own_sandbox, planner, tools, tmp_path):
    def review(*arguments):
        return planner(*arguments, kubeconfig=own_sandbox.kubeconfig)

    inputs = app(tmp_path, cpu=1)
    results = [review("plan", *inputs, "--full"), review("diff", *inputs, "-o", "markdown")]
    # A client-side apply leaves a copy of the value in an annotation.
    kubectl = [tools.kubectl, f"--kubeconfig={own_sandbox.kubeconfig}"]
    subprocess.run([*kubectl, "create", "namespace", inputs[-1]], check=True, capture_output=True)
    subprocess.run([*kubectl, "apply", "-n", inputs[-1], "-f", inputs[1]], check=True, capture_output=True)
    (base := tmp_path / "base.json").write_text(inputs[1].read_text())
    app(tmp_path, cpu=1, password=f"new-{MARKER}")
    changed = [review("plan", *inputs, "--full", "-o", output) for output in ("text", "markdown", "json")]
    changed.append(review("diff", *inputs, "--base", base, "-o", "json"))
    inputs[1].write_text(inputs[1].read_text().replace("stringData", "data"))
    rejected = review("diff", *inputs, "--full")

    assert all("(hidden, changed)" in result.out for result in changed)
    assert "the server rejects Secret" in rejected.out
    forms = [MARKER, *(base64.b64encode(value.encode()).decode() for value in (MARKER, f"new-{MARKER}"))]
    for result in (*results, *changed, rejected):
        assert result.out
        assert not any(form in result.out + result.err for form in forms)
