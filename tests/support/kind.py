"""A kind cluster for `pytest --cluster=kind`."""

import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from planner.errors import PlannerError
from planner.sandbox.programs import fetch

_CONFIG = """
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
- {role: control-plane}
- {role: worker, labels: {scale: "true"}}
- {role: worker, labels: {scale: "true"}}
- {role: worker, labels: {scale: "true"}}
"""


@contextmanager
def kind_cluster():
    """Yields the cluster's own kubeconfig, and deletes the cluster afterwards."""
    if not shutil.which("docker") or subprocess.run(["docker", "info"], capture_output=True).returncode:
        raise pytest.UsageError(
            "--cluster=kind needs Docker, and `docker info` does not succeed here. Start Docker, give "
            "--cluster=<kubeconfig>, or leave the option out to use the sandbox."
        )
    kind = _find_kind()
    with tempfile.TemporaryDirectory(prefix="planner-kind-") as folder:
        kubeconfig = Path(folder, "kubeconfig")
        which = ["cluster", "--name", f"planner-{secrets.token_hex(4)}", "--kubeconfig", kubeconfig]
        try:
            create = [kind, "create", *which, "--config", "-", "--wait", "5m"]
            if subprocess.run(create, input=_CONFIG, text=True).returncode:
                raise pytest.UsageError("kind could not create a cluster; its output is above")
            yield kubeconfig
        finally:
            subprocess.run([kind, "delete", *which])


def _find_kind():
    try:
        return fetch("kubernetes-kind") / "kind"
    except PlannerError as error:
        if found := shutil.which("kind"):
            return found
        raise pytest.UsageError(f"--cluster=kind needs kind, which is not on PATH, and {error.problem}") from error
