"""The real command, and the real tools that take its output."""

import subprocess
import sys
from resource import RLIMIT_FSIZE, setrlimit

import pytest
from jsonschema import Draft202012Validator

from planner.documents.write import to_yaml
from planner.kube.objects import Ref
from tests.render.gitops.samples import DRIVER, OVERRIDES, SECRET, by_ref, files_in, hook, load, output_of, thing


def test_yaml_and_json_have_the_same_objects_and_never_vary(planner):
    first, second = (planner("render", "-f", DRIVER, env={"PYTHONHASHSEED": seed}) for seed in (1, 2))
    assert (first.code, first.out) == (0, second.out)
    as_list = planner("render", "-f", "-", "-o", "json", stdin=DRIVER.read_text().encode("utf-16")).json()
    assert as_list == {"apiVersion": "v1", "kind": "List", "items": load(first.out)}
    kinds = [manifest["kind"] for manifest in as_list["items"]]
    assert kinds.index("ServiceAccount") < kinds.index("ConfigMap") < kinds.index("DaemonSet")


REFUSALS = {
    "bad input": (["-f", "absent.yaml", "--out-dir", "out"], "absent.yaml: cannot read it"),
    "check with no folder": (["--check"], "--check needs --out-dir"),
    "accept with no folder": (["--accept", "a"], "--accept needs --out-dir"),
    "secrets with no folder": (["--include-secrets"], "--include-secrets needs --out-dir"),
    "JSON in a folder": (["-o", "json", "--out-dir", "out"], "--out-dir writes YAML"),
    "a Flux option alone": (["--flux-path", "a", "--out-dir", "out"], "needs --for flux"),
    "an unknown source": (["--flux-source", "Repo/a"], "KIND/NAME"),
    "a bad Flux namespace": (["--flux-namespace", "Bad NS"], "lower-case letters"),
    "output among the input": (["-f", ".", "--out-dir", "out"], "inside the input"),
}


@pytest.mark.parametrize(("arguments", "words"), REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_prints_and_writes_nothing(planner, tmp_path, arguments, words):
    result = planner("render", "-f", DRIVER, *arguments, cwd=tmp_path)
    assert (result.code, result.out, [*tmp_path.iterdir()]) == (2, "", [])
    assert words in result.err


def test_flux_needs_a_namespace_on_every_object(planner, tmp_path):
    text = to_yaml(thing("ConfigMap", "a", namespace=None))
    result = planner("render", "-f", "-", "--release", "a", "--for", "flux", "--out-dir", tmp_path, stdin=text)
    assert (result.code, "pass -n" in result.err) == (2, True)


def test_check_tells_whether_the_folder_is_up_to_date(planner, tmp_path):
    command = ("render", "-f", DRIVER, "--for", "flux", "--out-dir", tmp_path / "out")
    assert planner(*command, "--check").code == 1
    assert not (tmp_path / "out").exists()
    assert planner(*command).code == 0
    committed = files_in(tmp_path)
    assert planner(*command, "--check").code == 0
    result = planner(*command, "-f", OVERRIDES, "--check")
    assert (result.code, files_in(tmp_path)) == (1, committed)
    assert f"changed {tmp_path}/out/workloads/daemonset_ibm-spectrum-scale-csi.yaml" in result.out.splitlines()


def test_kustomize_builds_a_plain_folder_in_apply_order(planner, tools, tmp_path):
    inputs = ("render", "-f", DRIVER, "-f", SECRET)
    assert (planner(*inputs, "--out-dir", tmp_path).code, files_in(tmp_path)) == (2, {})
    result = planner(*inputs, "--out-dir", tmp_path, "--include-secrets")
    assert load(SECRET.read_text())[0]["stringData"]["password"] not in result.out + result.err
    printed = load(planner(*inputs).out)
    assert load(output_of(tools.kustomize, "build", tmp_path)) == printed
    assert by_ref(load(planner("render", "-f", tmp_path, "--release", "copy").out)) == by_ref(printed)


def closed(schema):
    """Returns the schema with unknown fields forbidden, since the API server would silently drop a misspelt one."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return (
        inner | {"additionalProperties": False} if schema.get("type") == "object" and "properties" in schema else inner
    )


def test_flux_takes_the_output(planner, tools, tmp_path):
    (tmp_path / ".git").mkdir()
    folder = tmp_path / "clusters" / "é b"
    assert planner("render", "-f", DRIVER, "--for", "flux", "--out-dir", folder).code == 0
    chain = load(output_of(tools.kustomize, "build", folder))

    installed = by_ref(load(output_of(tools.flux, "install", "--export")))
    crd = installed[
        Ref("apiextensions.k8s.io", "CustomResourceDefinition", "", "kustomizations.kustomize.toolkit.fluxcd.io")
    ]
    schemas = {f"{crd['spec']['group']}/{each['name']}": each["schema"] for each in crd["spec"]["versions"]}
    built, previous = [], None
    for resource in chain:
        Draft202012Validator(closed(schemas[resource["apiVersion"]]["openAPIV3Schema"])).validate(resource)
        name, spec = resource["metadata"]["name"], resource["spec"]
        assert (spec["wait"], spec["prune"], spec.get("dependsOn")) == (True, True, previous and [{"name": previous}])
        assert len(name) <= 63
        previous = name
        path = tmp_path / spec["path"]
        objects = load(output_of(tools.kustomize, "build", path))
        arguments = ("--path", path, "--kustomization-file", f"{path}.yaml", "--dry-run")
        by_flux = load(output_of(tools.flux, "build", "kustomization", name, *arguments))
        assert by_ref(by_flux).keys() == by_ref(objects).keys()
        built += objects
    assert len(chain) > 2
    assert built == load(planner("render", "-f", DRIVER, "--for", "flux").out)


def test_a_phase_is_not_written_into_an_input_folder(planner, tmp_path):
    (tmp_path / "workloads").mkdir()
    (tmp_path / "workloads/driver.yaml").write_text(DRIVER.read_text())
    result = planner("render", "-f", "workloads", "--for", "flux", "--out-dir", ".", cwd=tmp_path)
    assert (result.code, list(files_in(tmp_path))) == (2, ["workloads/driver.yaml"])
    assert "workloads is inside the input" in result.err


def test_printed_output_has_every_hook_for_planner_to_apply(planner):
    result = planner("render", "-f", "-", "--release", "a", stdin=to_yaml(hook("wipe", "pre-delete")))
    assert load(result.out) == [hook("wipe", "pre-delete")]
    assert "store/wipe" in result.err


def test_a_new_or_unchanged_folder_does_not_load_the_kubernetes_client(planner, tmp_path):
    for _ in range(2):
        done = planner("render", "-f", DRIVER, "--out-dir", tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"})
        imported = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
        assert (done.code, "click" in imported, "kubernetes" in imported) == (0, True, False)


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_disk_that_fills_part_way_through_the_output_is_an_error(tmp_path, unbuffered, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    with (tmp_path / "out.yaml").open("wb") as file:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "planner", "render", "-f", DRIVER],
            stdout=file,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: setrlimit(RLIMIT_FSIZE, (4096, 4096)),
        )
    assert (done.returncode, (tmp_path / "out.yaml").stat().st_size) == (2, 4096)
    assert done.stderr.endswith("error: cannot write to standard output: File too large\n")
