"""`planner images`, and the overrides for a cluster that pulls from a mirror only."""

import pytest

from planner.documents.write import to_yaml_stream
from planner.kube.images import images_in
from tests.support.admin import load
from tests.support.manifests import config_map, deployment, job, thing

NAMED = {
    "args": ["--helper-image=quay.io/a/flag:1", "--engine-image", "quay.io/a/word:1", "--endpoint=cache:6379"],
    "env": [{"name": "RELATED_IMAGE", "value": "quay.io/a/env:1"}, {"name": "IMAGE_SERVER", "value": "a.test:5000"}],
}
OBJECTS = [
    deployment("quay.io/a/main:1", container=NAMED, volumes=[{"name": "v", "image": {"reference": "quay.io/a/vol:1"}}]),
    config_map(**{"pod.yaml": "containers:\n  - image: quay.io/a/text:1\n"}),
    thing("example.test/v1", "Engine", "one", spec={"image": "quay.io/a/custom:1"}),
    thing("v1", "ServiceAccount", "web"),
    job("smoke", "quay.io/a/test:1", annotations={"helm.sh/hook": "test"}),
]
PULLED = [f"a/{name}:1" for name in ("custom", "env", "flag", "main", "text", "vol", "word")]
MIRROR = config_map("app-planner", imageRegistry="mirror.test/x", imagePullSecrets="one, two")


@pytest.fixture
def run(planner, tmp_path):
    def on(objects, *arguments):
        (tmp_path / "all.yaml").write_text(to_yaml_stream(objects))
        return planner(*arguments, "-f", tmp_path / "all.yaml")

    return on


def test_every_image_that_is_pulled_is_listed_with_no_release(run):
    assert run(OBJECTS, "images").out.split() == [f"quay.io/{each}" for each in PULLED]


def test_pairs_have_the_source_and_the_mirror(run):
    pairs = run([*OBJECTS, MIRROR], "images", "--pairs", "--release", "app").out.splitlines()
    assert pairs == [f"quay.io/{each} mirror.test/x/{each}" for each in PULLED]
    assert run(OBJECTS, "images", "--pairs").code == 2


def test_the_overrides_reach_every_image_and_every_puller(run):
    text = run([*OBJECTS, MIRROR], "render", "--release", "app", "-n", "app").out
    assert ("quay.io" in text, "--endpoint=cache:6379" in text, "value: a.test:5000" in text) == (False, True, True)
    by_kind = {each["kind"]: each for each in load(text)}
    holders = by_kind["ServiceAccount"], by_kind["Deployment"]["spec"]["template"]["spec"]
    assert [each["imagePullSecrets"] for each in holders] == [[{"name": "one"}, {"name": "two"}]] * 2


@pytest.mark.parametrize("value", ["IfNotPresent", "/var/lib/images", "https://a.test/b:1", "cache:6379", "true"])
def test_a_setting_that_only_mentions_images_is_no_image(value):
    assert images_in(config_map(imageSetting=value)) == []


def test_what_helm_prints_before_a_pulled_chart_is_passed_over(run):
    pulled = {"Pulled": "example.test/charts/a:1", "Digest": "sha256:0"}
    assert run([pulled, OBJECTS[2]], "images").out == "quay.io/a/custom:1\n"
