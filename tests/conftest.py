"""Fixtures for every test. They run with an empty home folder, and so reach only a cluster that they are given."""

import gc
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from planner.sandbox.programs import DEFAULT_KUBERNETES
from tests.gitops_tools import session as gitops_tools
from tests.real_nodes import session as real_nodes
from tests.support import loopback
from tests.support.command import Planner
from tests.support.forked import ForkServer
from tests.support.kind import kind_cluster
from tests.support.namespaces import temporary_namespace
from tests.support.tools import Tools

settings.register_profile(
    "planner", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("planner")

_GIVEN_CLUSTER = pytest.StashKey[Path | None]()
_HIDDEN = ("KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "KUBERNETES_MASTER", "FORCE_COLOR", "NO_COLOR")
# The real_kubelets tests pull public images, which real nodes cannot. The storage stories need images of their own.
_SUITED_MARKERS = {"kind": ["real_kubelets", "real_storage"], "real-nodes": ["real_storage"]}
# A test needs a cluster if it uses one of these fixtures, directly or through another fixture.
_CLUSTER_FIXTURES = {"cluster", "kubeconfig", "new_sandbox", "session_fleet", "session_sandbox"}
# These start a sandbox with no fixture, as with `planner sandbox up`. Each is the beginning of a test's id.
_START_THEIR_OWN = (
    "tests/controller/test_on_the_sandbox.py",
    "tests/e2e/",
    "tests/gitops_tools/",
    "tests/manual/test_transcripts.py::test_the_",
    "tests/operators/test_beside",
    "tests/sandbox/test_background.py::test_up_and_down",
    "tests/sandbox/test_sandbox.py",
)


def pytest_addoption(parser):
    parser.addoption("--cluster", metavar="KUBECONFIG|kind|real-nodes", help="run only the tests that suit it, on it")
    parser.addoption("--host-path-driver", metavar="DIR", type=Path, help="as docs/contributing.md describes")
    parser.addoption("--kubernetes", default=DEFAULT_KUBERNETES, help="the sandboxes' Kubernetes version")
    parser.addoption(
        "--operators", metavar="DIR", type=Path, help="Dell's and IBM's, laid out as docs/contributing.md says"
    )
    gitops_tools.add_options(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    if gitops_tools.is_asked_for(config) or config.getoption("--operators"):
        return loopback.run_again_inside(config)
    return real_nodes.run_again_inside(config) if config.getoption("--cluster") == "real-nodes" else None


def pytest_configure(config):
    gc.set_threshold(100_000, 5, 5)  # At its defaults, the collector takes a sixth of this process's time.
    config.addinivalue_line("markers", "needs_cluster: uses a sandbox, so `make quick` leaves it out")
    given = config.workerinput["cluster"] if hasattr(config, "workerinput") else config.getoption("--cluster")
    if given == "kind":
        stack = ExitStack()
        config.add_cleanup(stack.close)
        given = stack.enter_context(kind_cluster(lambda: real_nodes.all_archives(config)))
    elif given == "real-nodes":
        given = real_nodes.kubeconfig()
    if given and not Path(given).expanduser().is_file():
        raise pytest.UsageError(f"--cluster takes a kubeconfig file, `kind` or `real-nodes`, and {given} is no file")
    config.stash[_GIVEN_CLUSTER] = Path(given).expanduser().resolve() if given else None


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    """xdist's workers share the one cluster."""
    node.workerinput["cluster"] = str(node.config.stash[_GIVEN_CLUSTER] or "")


def pytest_itemcollected(item):
    if _CLUSTER_FIXTURES.intersection(item.fixturenames) or item.nodeid.startswith(_START_THEIR_OWN):
        item.add_marker("needs_cluster")


def pytest_collection_modifyitems(config, items):
    if given := config.getoption("--cluster"):
        suited = _SUITED_MARKERS.get(given, ["real_kubelets"])
        config.hook.pytest_deselected(items=[item for item in items if not any(map(item.get_closest_marker, suited))])
        items[:] = [item for item in items if any(map(item.get_closest_marker, suited))]
    real_nodes.skip_stories_that_cannot_run(config, items)
    gitops_tools.skip_without_programs(config, items)


def pytest_collection_finish():
    gc.freeze()  # The modules and the collected tests live until the end, so no collection need examine them.


@pytest.fixture(scope="session", autouse=True)
def _hide_the_developers_cluster():
    """No test, and no program that one starts, finds credentials that it was not given."""
    with tempfile.TemporaryDirectory(prefix="planner-home-") as home, pytest.MonkeyPatch.context() as patch:
        # Downloads stay cached, and pip keeps its settings.
        for variable, folder in (("XDG_CACHE_HOME", ".cache"), ("XDG_CONFIG_HOME", ".config")):
            patch.setenv(variable, os.environ.get(variable) or str(Path.home() / folder))
        patch.setenv("HOME", home)
        patch.setenv("XDG_STATE_HOME", f"{home}/state")
        patch.setenv("KUBECONFIG", f"{home}/no-kubeconfig")
        for variable in _HIDDEN:
            patch.delenv(variable, raising=False)
        yield


def _sandbox(config, *arguments, **options):
    from planner.sandbox.sandbox import Sandbox  # Slow to import, and most tests need none.

    # A real back-off would add ten seconds or more to every test of a crash.
    defaults = {"kubernetes": config.getoption("--kubernetes"), "quick_crashes": True}
    return Sandbox(*arguments, **defaults | options)


def _lend(sandbox):
    nodes = sandbox.nodes
    yield sandbox
    sandbox.clear_behaviours()
    for name in sandbox.nodes:
        if name in nodes:
            sandbox.set_node_ready(name, True)
        else:
            sandbox.remove_node(name)
    assert sandbox.nodes == nodes, "a test that removes a node needs a sandbox of its own: use new_sandbox"


@pytest.fixture(scope="session")
def session_sandbox(pytestconfig):
    """For fixtures that outlive one test. Tests take `sandbox`, which tidies up after them."""
    with _sandbox(pytestconfig, 3) as started:
        yield started


@pytest.fixture(scope="session")
def session_fleet(pytestconfig):
    with _sandbox(pytestconfig, 20) as started:
        yield started


@pytest.fixture
def sandbox(session_sandbox):
    """Three nodes that a worker's tests share. A test deletes the cluster-scoped objects that it makes."""
    yield from _lend(session_sandbox)


@pytest.fixture
def fleet(session_fleet):
    """The same with 20 nodes."""
    yield from _lend(session_fleet)


@pytest.fixture
def new_sandbox(pytestconfig):
    """Takes the arguments of `Sandbox`, and starts one for this test alone."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(_sandbox(pytestconfig, *arguments, **options))


@pytest.fixture
def kubeconfig(request):
    return request.config.stash[_GIVEN_CLUSTER] or request.getfixturevalue("sandbox").kubeconfig


@pytest.fixture
def cluster(request):
    from planner.cluster.connect import connect

    given = request.config.stash[_GIVEN_CLUSTER]
    return connect(str(given)) if given else request.getfixturevalue("sandbox").cluster


@pytest.fixture
def namespace(cluster):
    with temporary_namespace(cluster) as name:
        yield name


@pytest.fixture
def fleet_namespace(fleet):
    with temporary_namespace(fleet.cluster) as name:
        yield name


@pytest.fixture(scope="session")
def tools():
    return Tools()


@pytest.fixture(scope="session")
def shared(pytestconfig):
    folder = pytestconfig.rootpath.parent / "shared"
    if not (folder / "vendors").is_dir():
        pytest.skip("the vendors' own files, which are not ours to ship, are not in ../shared")
    return folder


@pytest.fixture(scope="session")
def fork_servers():
    """Two servers, which hash strings differently, so that a result that depends on a set's order still varies."""
    with ForkServer() as first, ForkServer() as second:
        yield first, second


@pytest.fixture
def planner(fork_servers):
    """Runs the real command, forked from a process that has imported it. With `env`, it gets a new interpreter."""
    with Planner(fork_servers) as run:
        yield run
