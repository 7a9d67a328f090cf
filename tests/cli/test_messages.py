"""Messages that once sent their readers the wrong way, and answers that need no cluster."""

import pytest

from planner.documents.write import to_yaml_stream
from tests.render.helpers import ibm
from tests.support.admin import load
from tests.support.manifests import thing


def test_a_charts_folder_is_named_as_one(planner, tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("name: app\n")
    (tmp_path / "templates/all.yaml").write_text("{{ range .Values }}\n")
    result = planner("render", "-f", tmp_path, "--release", "app")
    assert (result.code, result.err.splitlines()[1:]) == (2, [f"  fix: give it as --chart {tmp_path}"])


def test_a_restart_is_put_down_to_the_image_before_the_configuration(planner, tmp_path):
    (file := tmp_path / "driver.yaml").write_text(to_yaml_stream([ibm("3.0.0")]))
    report = planner("diff", "-f", file, "--base", file, "--base-version", "2.11.1", "-o", "json").json()
    causes = [change["rollout"]["cause"] for change in report["changes"] if change["kind"] == "DaemonSet"]
    assert [cause.partition("reads")[0].count("image") for cause in causes] == [1]


@pytest.mark.parametrize(
    ("api_version", "kind", "namespace"),
    [
        ("scheduling.k8s.io/v1alpha1", "Workload", "app"),
        ("scheduling.k8s.io/v1alpha2", "PodGroup", "app"),
        ("resource.k8s.io/v1alpha3", "DeviceTaintRule", None),
    ],
)
def test_a_new_kind_has_its_scope_with_no_cluster(planner, api_version, kind, namespace):
    given = to_yaml_stream([thing(api_version, kind, "one")])
    (rendered,) = load(planner("render", "-f", "-", "--release", "app", "-n", "app", stdin=given).out)
    assert rendered["metadata"].get("namespace") == namespace
