"""The examples of docs/guides/gitops.md, on three clusters of 20 nodes."""

import time
from contextlib import ExitStack

import pytest

from planner.sandbox.behaviour import Behaviour
from tests.gitops_tools.controller import install_controller
from tests.gitops_tools.delivery import FAILED
from tests.gitops_tools.driver import BUDGET
from tests.gitops_tools.fleet import CLUSTERS, Fleet

UNTOUCHED = {"v1": 20}
# Nothing signals that a tool has decided not to go on, so a test gives it this long to do so.
CHANCE_SECONDS = 15


@pytest.fixture
def clusters(tool, repository, new_sandbox, planner, stack):
    others = {name: new_sandbox(20) for name in CLUSTERS[1:]}
    for name, sandbox in others.items():
        install_controller(tool.programs, sandbox, name)
        stack.callback(tool.programs.stop, name)
    fleet = Fleet(tool, repository, [tool.sandbox, *others.values()], planner)
    for sandbox in fleet.sandboxes.values():
        sandbox.behave(Behaviour(crash_after=4), image="disk-plugin:bad")
    with fleet.delivered():
        fleet.wait_until_healthy()
        yield fleet


def test_a_bad_commit_reaches_one_node_of_the_first_cluster_and_a_good_one_all(clusters):
    with ExitStack() as stack:
        observers = clusters.observers(stack)
        clusters.push("bad", soak="30s")
        assert "NodeRollout" in clusters.deliveries["staging"].wait_until_failed()
        time.sleep(CHANCE_SECONDS)
        assert clusters.versions() == [{"v1": 19, "bad": 1}, UNTOUCHED, UNTOUCHED]
        clusters.repository.revert()
        clusters.refresh()
        clusters.wait_until_healthy()
        assert clusters.versions() == [UNTOUCHED] * 3
    assert [list(observer.restarts.values()) for observer in observers] == [[2], [], []]

    def has_reached_all():
        # Read last to first, so that a cluster which has begun must have found the one before it done.
        america, europe, staging = (clusters.versions()[index] for index in (2, 1, 0))
        assert "v2" not in america or europe == {"v2": 20}
        assert "v2" not in europe or staging == {"v2": 20}
        return america == {"v2": 20}

    with ExitStack() as stack:
        observers = clusters.observers(stack)
        clusters.push("v2")
        clusters.deliveries["america"].wait_for(has_reached_all)
        clusters.wait_until_healthy()
    for observer, delivery in zip(observers, clusters.deliveries.values(), strict=True):
        assert observer.peak <= BUDGET
        assert list(observer.restarts.values()) == [1] * 20
        assert FAILED not in delivery.states()


@pytest.mark.parametrize("running_tool", ["argocd"], indirect=True, scope="session")
def test_rolling_sync_lets_a_later_cluster_go_first_if_it_notices_first(clusters):
    """This is Argo CD's own fault, which the guide warns of. That cluster's gate still holds."""
    clusters.push("bad", soak="30s", noticed_by=["america"])
    clusters.deliveries["america"].wait_until_failed()
    assert clusters.versions() == [UNTOUCHED, UNTOUCHED, {"v1": 19, "bad": 1}]
