"""Tests of the suite's own fixtures and options, partly through a nested pytest run."""

import os
import subprocess
import sys

import pytest

from planner.cluster.connect import connect
from planner.errors import PlannerError
from tests.sandbox.objects import create


def run_pytest(config, *arguments, **env):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, *arguments]
    return subprocess.run(command, cwd=config.rootpath, env=os.environ | env, capture_output=True, text=True)


@pytest.mark.real_kubelets
def test_a_namespace_is_ready_for_use(cluster, namespace):
    assert create(cluster, "v1", "ConfigMap", namespace, "proof")["metadata"]["namespace"] == namespace


@pytest.mark.real_kubelets
def test_no_cluster_is_found_unless_it_is_given():
    assert "KUBERNETES_SERVICE_HOST" not in os.environ
    with pytest.raises(PlannerError):
        connect()


def test_a_given_cluster_gets_only_the_tests_that_suit_it(pytestconfig, sandbox):
    given = str(sandbox.kubeconfig_for("visitor", ["system:masters"]))
    ran = run_pytest(pytestconfig, f"--cluster={given}", KUBECONFIG=given, KUBERNETES_SERVICE_HOST="127.0.0.1")
    assert "2 passed, 2 deselected" in ran.stdout, ran.stdout
    assert "proof" in [write.name for write in sandbox.writes(user="visitor")]


def test_kind_without_docker_says_so(pytestconfig, tmp_path):
    ran = run_pytest(pytestconfig, "--cluster=kind", PATH=str(tmp_path))
    assert ran.returncode == pytest.ExitCode.USAGE_ERROR
    assert "needs Docker" in ran.stderr
