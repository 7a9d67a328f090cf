"""A gated release on a cluster that lacks the controller, or under an Argo CD that lacks the health script."""

import pytest

from planner.sandbox.behaviour import Behaviour
from tests.gitops_tools.controller import install_controller
from tests.gitops_tools.driver import Driver
from tests.support.namespaces import temporary_namespace


@pytest.fixture(params=["argocd", "flux"])
def tool(request, start_tool):
    with start_tool(request.param, 3) as started:
        yield started


def test_the_sync_fails_and_names_the_kind_before_any_daemonset_is_written(tool, repository):
    cluster = tool.sandbox.cluster
    with temporary_namespace(cluster) as namespace, (driver := Driver(tool, repository, namespace)).delivered():
        # Argo CD's message has only the API's name. It gives the kind beside that, in its list of resources.
        assert {"argocd": "planner.dev/v1", "flux": "NodeRollout"}[tool.name] in driver.delivery.wait_until_failed()
        assert cluster.list("apps/v1", "DaemonSet", namespace) == []

        install_controller(tool.programs, tool.sandbox)
        driver.push("v2")
        driver.delivery.wait_until_healthy()
        driver.delivery.wait_for(lambda: len(driver.nodes_up_with("v2")) == 3)


@pytest.mark.parametrize("tool", ["argocd"], indirect=True)
def test_without_the_health_script_the_gate_holds_but_argo_cd_shows_no_failure_and_prunes(tool, repository):
    install_controller(tool.programs, tool.sandbox)
    tool.sandbox.behave(Behaviour(crash_after=1), image="plugin:v2")
    cluster = tool.sandbox.cluster
    with temporary_namespace(cluster) as namespace, (driver := Driver(tool, repository, namespace)).delivered():
        driver.delivery.wait_for(lambda: len(driver.nodes_up_with("v1")) == 3)
        driver.push("v2", settings="settings-2", soak="30s")
        driver.delivery.wait_for(lambda: driver.condition("Stalled")["status"] == "True")
        driver.delivery.wait_until_healthy()
        assert (driver.versions(), driver.config_maps()) == ({"v1": 2, "v2": 1}, {"settings-2"})
