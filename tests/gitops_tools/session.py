"""The options that give the tests the real Argo CD and Flux."""

from pathlib import Path

import pytest

_HOW = "docs/contributing.md says what `make test-gitops` needs"


def add_options(parser):
    for name, content in (("programs", "programs"), ("sources", "checkouts, for their CRDs")):
        parser.addoption(f"--gitops-{name}", metavar="DIR", type=Path, help=f"Argo CD's and Flux's {content}")


def is_asked_for(config):
    if config.getoption("--gitops-programs") and not config.getoption("--gitops-sources"):
        raise pytest.UsageError(f"--gitops-programs needs --gitops-sources too: {_HOW}")
    return bool(config.getoption("--gitops-programs"))


def skip_without_programs(config, items):
    for item in items:
        if item.nodeid.startswith("tests/gitops_tools/") and not is_asked_for(config):
            item.add_marker(pytest.mark.skip(f"it needs the real Argo CD or Flux: {_HOW}"))


def given(config, option, name):
    """Returns the path of a program or a checkout, or skips the test."""
    path = config.getoption(option).resolve() / name
    return path if path.exists() else pytest.skip(f"{option} has no {name}")
