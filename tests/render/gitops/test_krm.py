"""The guide's kustomization, under real kustomize."""

import shutil
import subprocess

import pytest

from planner.documents.write import to_yaml
from planner.kube.objects import name_of
from tests.render.gitops.samples import (
    DOCS,
    DRIVER,
    OVERRIDES,
    PATH_WITH_PLANNER,
    by_ref,
    deployment,
    load,
    yaml_blocks,
)

_, KUSTOMIZATION, FUNCTION = yaml_blocks("reference/gitops.md")


@pytest.fixture
def build(tmp_path, tools):
    shutil.copy(DRIVER, tmp_path)
    shutil.copy(OVERRIDES, tmp_path)

    def run(spec="{}", kustomization=KUSTOMIZATION):
        (tmp_path / "kustomization.yaml").write_text(kustomization)
        (tmp_path / "planner.yaml").write_text(FUNCTION.replace("spec: {}", f"spec: {spec}"))
        command = [tools.kustomize, "build", "--enable-alpha-plugins", "--enable-exec", tmp_path]
        return subprocess.run(
            command, env={"PATH": PATH_WITH_PLANNER, "PYTHONPATH": str(DOCS.parent)}, capture_output=True, text=True
        )

    return run


@pytest.mark.parametrize(
    ("spec", "options"), [("{}", ()), ("{version: 2.9.0, for: argocd}", ("--version", "2.9.0", "--for", "argocd"))]
)
def test_the_function_gives_what_render_gives(build, planner, spec, options):
    done = build(spec)
    assert done.returncode == 0, done.stderr
    assert by_ref(load(done.stdout)) == by_ref(load(planner("render", "-f", DRIVER, "-f", OVERRIDES, *options).out))


def test_generated_names_still_reach_their_users(build, tmp_path):
    app = deployment("app", volumes=[{"name": "a", "configMap": {"name": "config"}}])
    (tmp_path / "app.yaml").write_text(to_yaml(app))
    generator = "configMapGenerator: [{name: config, namespace: store, literals: [a=b]}]"
    done = build(kustomization=f"resources: [app.yaml]\ntransformers: [planner.yaml]\n{generator}")
    config, built = load(done.stdout)
    assert name_of(config).startswith("config-")
    assert built["spec"]["template"]["spec"]["volumes"][0]["configMap"]["name"] == name_of(config)


@pytest.mark.parametrize(("spec", "words"), [("{version: 2.10}", "quote it"), ("{version: 9.9.9}", "9.9.9")])
def test_bad_input_fails_the_build(build, spec, words):
    done = build(spec)
    assert (done.returncode != 0, done.stdout) == (True, "")
    assert words in done.stderr


@pytest.mark.parametrize(
    "text", ["", "kind: ResourceList", DRIVER.read_text()], ids=["empty", "no config", "a resource"]
)
def test_input_that_is_not_from_kustomize(planner, text):
    result = planner("plugin", "kustomize", stdin=text)
    assert (result.code, result.out) == (2, "")
    assert "fix:" in result.err
