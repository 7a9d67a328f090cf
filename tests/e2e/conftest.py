import pytest

from tests.support.app import App


@pytest.fixture
def app(planner, kubeconfig, cluster, namespace, tmp_path):
    return App(planner, kubeconfig, cluster, namespace, tmp_path)


@pytest.fixture
def fleet_app(planner, fleet, fleet_namespace, tmp_path):
    return App(planner, fleet.kubeconfig, fleet.cluster, fleet_namespace, tmp_path)


@pytest.fixture
def app_on(planner, tmp_path):
    """A release in the default namespace of a test's own sandbox."""
    return lambda sandbox: App(planner, sandbox.kubeconfig, sandbox.cluster, "default", tmp_path)
