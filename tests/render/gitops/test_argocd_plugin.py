"""The documented plugin, run as Argo CD's sidecar runs it: in the Application's folder, with no kubeconfig or home."""

import json
import os
import shutil
import subprocess

import pytest

from planner.documents.write import to_yaml
from planner.errors import PlannerError
from planner.kube.objects import Ref, name_of
from planner.reasons import Reason
from planner.render.gitops.argocd_plugin import PARAMETERS, read_call
from tests.render.gitops.samples import DOCS, DRIVER, OVERRIDES, PATH_WITH_PLANNER, load, output_of, thing, yaml_blocks

INTEGRATION = DOCS / "integrations" / "argocd"
[PLUGIN] = load((INTEGRATION / "plugin.yaml").read_text())
ENVIRONMENT = {
    "PATH": PATH_WITH_PLANNER,
    "PYTHONPATH": str(DOCS.parent),
    "HOME": "/nonexistent",
    "ARGOCD_APP_NAME": "team_storage",
    "ARGOCD_APP_NAMESPACE": "destination",
    "ARGOCD_APP_SOURCE_PATH": "driver",
    "ARGOCD_APP_PARAMETERS": "null",
    "KUBE_VERSION": "1.33.2",
    "KUBE_API_VERSIONS": "apps/v1,apps/v1/Deployment,v1,v1/Pod",
}
FACTS = {"apiVersion": "planner.dev/v1", "kind": "Facts", "kubernetesVersion": "1.33.2", "clusterId": "one"}


@pytest.fixture
def app(tmp_path):
    folder = tmp_path / "repository" / "driver"
    folder.mkdir(parents=True)
    return folder


def generate(app, *parameters):
    environment = ENVIRONMENT | ({"ARGOCD_APP_PARAMETERS": json.dumps(parameters)} if parameters else {})
    command = PLUGIN["spec"]["generate"]["command"]
    return subprocess.run(command, cwd=app, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def test_the_guides_application_gives_what_render_gives(app, planner):
    shutil.copy(DRIVER, app)
    shutil.copy(OVERRIDES, app)
    (app / "unlisted.yaml").write_text("not: read")
    facts = app.parent / "clusters" / "production.facts.yaml"
    facts.parent.mkdir()
    facts.write_text(to_yaml(FACTS))
    parameters = load(yaml_blocks("reference/gitops.md")[0])[0]["spec"]["source"]["plugin"]["parameters"]
    done = generate(app, *parameters, {"name": "version", "string": "2.9.0"})
    options = ("--for", "argocd", "--facts", facts, "--version", "2.9.0", "-n", "destination")
    assert (done.returncode, done.stdout) == (0, planner("render", "-f", DRIVER, "-f", OVERRIDES, *options).out)
    assert "DaemonSet" in {manifest["kind"] for manifest in load(done.stdout)}


def test_plain_manifests_take_the_applications_name_and_namespace(app):
    overrides = thing("ConfigMap", "storage-planner", namespace=None, data={"maxUnavailable": "2"})
    (app / "overrides.yaml").write_text(to_yaml(overrides))
    (app / "config.yaml").write_text(to_yaml(thing("ConfigMap", "config", namespace=None)))
    [config] = load(generate(app).stdout)
    assert (name_of(config), config["metadata"]["namespace"]) == ("config", "destination")


FAILURES = {
    "no file": (None, [], "has no manifests"),
    "no object": ("# nothing\n", [], "holds no objects"),
    "bad YAML after good": (DRIVER.read_text() + "---\na: [", [], "invalid YAML"),
    "a bad resource": (DRIVER.read_text().replace("clusters:", "clustres:"), [], "clustres"),
    "a misspelt parameter": (DRIVER.read_text(), [{"name": "verison", "string": "2.9.0"}], "rename it to 'version'"),
    "a parameter's type": (DRIVER.read_text(), [{"name": "files", "string": "driver.yaml"}], "give it as `array`"),
    "no path": (DRIVER.read_text(), [{"name": "files", "array": ["a\0"]}], "is not a path"),
    "another repository": (DRIVER.read_text(), [{"name": "files", "array": ["../../other"]}], "outside the repository"),
}


@pytest.mark.parametrize(("text", "parameters", "words"), FAILURES.values(), ids=FAILURES)
def test_a_failure_prints_nothing(app, text, parameters, words):
    if text is not None:
        (app / "driver.yaml").write_text(text)
    done = generate(app, *parameters)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_what_argo_cd_knows_of_the_cluster_updates_the_facts(app, monkeypatch):
    shutil.copy(DRIVER, app)
    (app / ".facts.yaml").write_text(to_yaml(FACTS))
    monkeypatch.chdir(app)
    environment = ENVIRONMENT | {
        "ARGOCD_APP_PARAMETERS": '[{"name": "facts", "string": ".facts.yaml"}]',
        "KUBE_VERSION": "1.34",
        "KUBE_API_VERSIONS": "v1,v1/Pod,config.openshift.io/v1,config.openshift.io/v1/Proxy",
    }
    facts = read_call(environment).facts
    assert (facts.kubernetes_version, facts.openshift, facts.cluster_id) == ("1.34", True, "one")
    assert facts.api_versions == {"v1", "config.openshift.io/v1"}


def test_the_announced_parameters_are_those_that_are_read():
    announced = {
        entry["name"]: entry.get("collectionType", "string") for entry in PLUGIN["spec"]["parameters"]["static"]
    }
    assert announced == {name: schema["type"] for name, schema in PARAMETERS.items()}


def test_the_patch_adds_a_sidecar_whose_volumes_exist(tools):
    pod = {"containers": [{"name": "argocd-repo-server"}], "volumes": [{"name": "var-files"}, {"name": "plugins"}]}
    server = thing("Deployment", "argocd-repo-server", api="apps/v1", spec={"template": {"spec": pod}})
    arguments = ("--local", "-f", "-", "-o", "json", "--patch-file", INTEGRATION / "repo-server-patch.yaml")
    patched = load(output_of(tools.kubectl, "patch", *arguments, input=to_yaml(server)))[0]["spec"]["template"]["spec"]
    containers = {container["name"]: container for container in patched["containers"]}
    assert containers.keys() == {"argocd-repo-server", "planner"}
    mounted = {mount["name"] for mount in containers["planner"]["volumeMounts"]}
    assert mounted == {volume["name"] for volume in patched["volumes"]}


@pytest.fixture
def checkouts(tmp_path):
    """The sidecar's folder, with another Application's checkout in it."""
    (tmp_path / "other").mkdir()
    (tmp_path / "other/theirs.yaml").write_text(to_yaml(thing("ConfigMap", "theirs")))
    return tmp_path


def call_in(folder, monkeypatch, source_path, **parameters):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ours.yaml").write_text(to_yaml(thing("ConfigMap", "ours")))
    monkeypatch.chdir(folder)
    listed = [{"name": name, "array" if name == "files" else "string": value} for name, value in parameters.items()]
    return read_call(ENVIRONMENT | {"ARGOCD_APP_SOURCE_PATH": source_path, "ARGOCD_APP_PARAMETERS": json.dumps(listed)})


@pytest.mark.parametrize("parameter", ["files", "facts", "bundle"])
@pytest.mark.parametrize(
    ("source_path", "in_checkout"),
    [("apps/driver", "apps/driver"), ("apps/driver", "driver"), ("apps/driver", "."), ("a/../b/../driver/", "driver")],
)
def test_a_checkout_of_part_of_the_repository_ends_at_its_own_folder(
    checkouts, monkeypatch, source_path, in_checkout, parameter
):
    folder = checkouts / "3f2a" / in_checkout
    outside = os.path.relpath(checkouts / "other", folder)
    with pytest.raises(PlannerError) as caught:
        call_in(folder, monkeypatch, source_path, **{parameter: [outside] if parameter == "files" else outside})
    assert (caught.value.reason, "outside the repository" in caught.value.problem) == (Reason.INVALID_INPUT, True)


def test_all_of_a_partial_checkout_can_be_read(checkouts, monkeypatch):
    call = call_in(checkouts / "3f2a/driver", monkeypatch, "apps/storage/driver", files=[".."])
    assert [name_of(document.content) for document in call.documents] == ["ours"]


@pytest.mark.parametrize("target", ["other", "other/theirs.yaml"])
def test_a_link_in_a_folder_does_not_lead_out_of_the_checkout(checkouts, monkeypatch, target):
    (checkouts / "3f2a").mkdir()
    (checkouts / "3f2a/link.yaml").symlink_to(checkouts / target)
    with pytest.raises(PlannerError) as caught:
        call_in(checkouts / "3f2a", monkeypatch, "apps/driver")
    assert caught.value.reason is Reason.INVALID_INPUT


def test_a_blocker_fails_the_plugin_until_it_is_accepted(app):
    shutil.copy(DRIVER, app)
    installed = {"resource": str(Ref.of(load(DRIVER.read_text())[0])), "values": {"running": False}}
    (app / ".facts.yaml").write_text(to_yaml(FACTS | {"installed": installed}))
    given = ({"name": "facts", "string": ".facts.yaml"}, {"name": "version", "string": "2.10.0"})
    refused = generate(app, *given)
    assert (refused.returncode, refused.stdout, "primary-fileset" in refused.stderr) == (2, "", True)
    assert generate(app, *given, {"name": "accept", "array": ["primary-fileset"]}).returncode == 0
