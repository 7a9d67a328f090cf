import shlex
from functools import partial
from pathlib import Path

import pytest

from planner.cluster.connect import connect
from planner.kube.objects import labels_of
from tests.sandbox.procfs import processes_in


@pytest.fixture
def run(planner, tmp_path):
    run = partial(planner, "sandbox", env={"XDG_STATE_HOME": tmp_path, "HOME": tmp_path})
    yield run
    run("down")


def test_up_and_down(run, tmp_path):
    up = run("up", "--nodes", "2", "--node-label", "rack=7")
    assert up.code == 0, up.err
    export, assignment = shlex.split(up.out)
    assert export == "export"
    kubeconfig = Path(assignment.removeprefix("KUBECONFIG="))
    with connect(str(kubeconfig)) as cluster:
        assert [(labels["rack"], labels["scale"]) for labels in map(labels_of, cluster.list("v1", "Node"))] == [
            ("7", "true")
        ] * 2

    again = run("up")
    assert (again.code, again.out) == (2, "")
    assert "already running" in again.err

    assert run("down").code == 0
    assert not kubeconfig.parent.exists()
    assert not processes_in(kubeconfig.parent)
    assert not (tmp_path / ".kube").exists()
    assert run("down").err == "No sandbox is running.\n"


@pytest.mark.parametrize(
    ("option", "value", "complaint"),
    [("--kubernetes", "latest", "not a Kubernetes version"), ("--node-label", "rack", "not KEY=VALUE")],
)
def test_a_bad_option_is_refused(run, option, value, complaint):
    refused = run("up", option, value)
    assert (refused.code, refused.out) == (2, "")
    assert complaint in refused.err
