"""Runs pytest again in a network that has only loopback, for tests that start other projects' programs.

Argo CD's application controller listens on every interface, and an operator dials whatever host its resource names.
"""

import os
import shutil
import subprocess
import sys

import pytest

from planner.errors import PlannerError
from planner.sandbox.programs import control_plane_programs
from tests.support.tools import Tools

_INSIDE = "PLANNER_LOOPBACK_ONLY"


def run_again_inside(config):
    """Returns the exit code of the inner run, or None if this process is to run the tests itself."""
    if _INSIDE in os.environ or config.option.collectonly or config.option.help:
        return None
    if missing := [name for name in ("git", "ip", "setpriv", "unshare") if not shutil.which(name)]:
        raise pytest.UsageError(f"these tests need {', '.join(missing)} on the PATH")
    try:  # Nothing can be downloaded inside.
        control_plane_programs(config.getoption("--kubernetes"))
        _ = Tools().kubectl, Tools().kustomize, Tools().sops, Tools().age
    except PlannerError as error:
        raise pytest.UsageError(str(error)) from error
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    with_loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    tied = ["setpriv", "--pdeathsig=KILL", sys.executable, "-m", "pytest", *config.invocation_params.args]
    env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    command = [*unshare, *with_loopback, *tied]
    return subprocess.run(command, env=env | {_INSIDE: "1"}, cwd=config.invocation_params.dir).returncode
