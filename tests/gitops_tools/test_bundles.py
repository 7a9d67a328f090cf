"""The first sync of every built-in bundle's examples, in each way that a tool can get them."""

import shutil

import pytest

from planner.documents.write import to_yaml_stream
from planner.kube.node_rollout import API_VERSION, KIND
from planner.kube.objects import Address, Ref
from planner.render.gitops.argocd import CREATE_ONLY_LABEL
from tests.gitops_tools.delivery import FAILED
from tests.support.admin import kubectl, load, remove
from tests.support.prerequisites import prerequisites
from tests.support.programs import ROOT

EXAMPLES = {
    "-".join(part for part in folder.relative_to(ROOT / "templates").parts if part != "examples"): folder
    for folder in sorted({file.parent for file in ROOT.glob("templates/*/examples/**/*.yaml")})
}
every_example = pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
gated_or_not = pytest.mark.parametrize("flags", [(), ("--gated",)], ids=["ungated", "gated"])


@pytest.fixture
def objects(tool, repository, example, flags):
    """What the example renders to. Its input is in the repository's folder `driver`."""
    shutil.copytree(example, repository.folder / "driver")
    rendered = load(repository.render("-f", "driver", "--for", tool.name, *flags))
    with prerequisites(tool.sandbox):
        yield rendered
    remove(tool.sandbox.cluster, *rendered)


def sync(tool, repository, path, objects, flags, **options):
    cluster = tool.sandbox.cluster
    daemonsets = [each for each in objects if each["kind"] == "DaemonSet"]
    namespace = Ref.of(daemonsets[0]).namespace
    repository.commit()
    with tool.deliver(repository, path, namespace, **options) as delivery:
        delivery.wait_until_healthy()
        assert [each.message for each in delivery.history if each.state == FAILED] == []
        for live in map(cluster.get, map(Address.of, daemonsets)):
            assert live["status"]["numberReady"] == 20
            assert (live["spec"]["updateStrategy"]["type"] == "OnDelete") == bool(flags)
        assert len(cluster.list(API_VERSION, KIND, namespace)) == (len(daemonsets) if flags else 0)
        if tool.name == "argocd" and CREATE_ONLY_LABEL in str(objects):
            kubectl(tool.sandbox, "create", "-l", CREATE_ONLY_LABEL, "-f", "-", stdin=to_yaml_stream(objects))
        assert [Ref.of(each) for each in objects if not cluster.get(Address.of(each))] == []

        def writes():
            entries = tool.sandbox.writes(user=tool.name)
            return [each for each in entries if each.name in names and each.resource != "events"]

        names = {Ref.of(each).name for each in objects}
        before = writes()
        delivery.reconcile()
        delivery.wait_until_healthy()
        assert writes() == before


@gated_or_not
@every_example
def test_a_rendered_folder(tool, repository, objects, flags):
    repository.render("-f", "driver", "--for", tool.name, *flags, "--out-dir", "rendered", "--include-secrets")
    sync(tool, repository, "rendered", objects, flags)


@gated_or_not
@every_example
@pytest.mark.parametrize("running_tool", ["argocd"], indirect=True, scope="session")
def test_the_plugin(tool, repository, objects, flags):
    sync(tool, repository, "driver", objects, flags, plugin={"gated": "true"} if flags else {})
