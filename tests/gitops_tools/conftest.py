import secrets
import shutil
from contextlib import ExitStack, contextmanager

import pytest

from tests.gitops_tools.argocd import ArgoCD
from tests.gitops_tools.controller import install_controller, output_of
from tests.gitops_tools.driver import Driver
from tests.gitops_tools.flux import Flux
from tests.gitops_tools.git_server import serving
from tests.gitops_tools.repository import Repository
from tests.gitops_tools.session import given
from tests.support.namespaces import temporary_namespace
from tests.support.programs import Programs


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Adds the end of each program's log to a failure."""
    report = yield
    if report.failed and (tool := item.funcargs.get("tool")):
        report.sections += tool.programs.logs().items()
    return report


@pytest.fixture(scope="session")
def start_tool(pytestconfig):
    """Gives a context manager that runs the tool of this name against a new sandbox."""
    from planner.sandbox.sandbox import Sandbox  # Slow to import, and these tests are mostly skipped.

    def program(name):
        return given(pytestconfig, "--gitops-programs", name)

    def source(name):
        return given(pytestconfig, "--gitops-sources", name)

    def kind_and_paths(name):
        if name == "flux":
            parts = ("source-controller", "kustomize-controller")
            paths = {part.replace("-", "_"): program(part) for part in parts}
            return Flux, paths | {"sources": [source(part) for part in parts]}
        if not shutil.which("redis-server"):
            pytest.skip("Argo CD needs redis-server on the PATH")
        return ArgoCD, {"argocd": program("argocd"), "source": source("argo-cd")}

    @contextmanager
    def start(name, nodes):
        kind, paths = kind_and_paths(name)
        kubernetes = pytestconfig.getoption("--kubernetes")
        with Sandbox(nodes, kubernetes=kubernetes, quick_crashes=True) as sandbox, Programs() as programs:
            yield kind(programs, sandbox, **paths)

    return start


@pytest.fixture(scope="session", params=["argocd", "flux"])
def running_tool(request, start_tool):
    """One tool at a time, on 20 nodes with planner's controller."""
    with start_tool(request.param, 20) as tool:
        install_controller(tool.programs, tool.sandbox)
        if tool.name == "argocd":
            tool.install_health_script(output_of(tool.programs, "controller", "argocd-health"))
        yield tool


@pytest.fixture
def tool(running_tool):
    yield running_tool
    running_tool.sandbox.clear_behaviours()


@pytest.fixture
def repository(tmp_path, planner):
    name = f"repo-{secrets.token_hex(4)}"
    with serving(tmp_path) as url:
        yield Repository(tmp_path / name, f"{url}/{name}", planner)


@pytest.fixture
def stack(tool, repository):
    """For what must end before the tool and the Git server do."""
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def driver(tool, repository):
    """A driver at v1 on every node, which the tool calls healthy."""
    with temporary_namespace(tool.sandbox.cluster) as namespace:
        found = Driver(tool, repository, namespace)
        with found.delivered():
            found.delivery.wait_until_healthy()
            yield found
