from contextlib import ExitStack

import pytest

from tests.released import namespaces
from tests.released.app import App
from tests.released.files import read


@pytest.fixture
def revive(planner, sandbox):
    """Loads the fixture with this name into the shared sandbox, for the length of the test."""
    with ExitStack() as stack:

        def load(name):
            fixture = read(f"namespaces/{name}")
            stack.callback(namespaces.empty, sandbox, fixture["namespace"])
            namespaces.load(sandbox, fixture)
            return App(planner, sandbox, fixture["namespace"], fixture["release"])

        yield load
