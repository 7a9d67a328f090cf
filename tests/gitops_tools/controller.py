"""Planner's controller, installed as the guides say, and run with only the rights that it is given there."""

import subprocess

from planner.kube.node_rollout import CONTROLLER_ACCOUNT
from tests.support.admin import kubectl, wait_for_crds


def install_controller(programs, sandbox, name="planner-controller"):
    """The Deployment's pod is only simulated, so a local process does its work."""
    manifests = output_of(programs, "controller", "manifests", "--image", "registry.example.com/planner:1")
    kubectl(sandbox, "apply", "--server-side", "-f", "-", stdin=manifests)
    wait_for_crds(sandbox)
    account = f"system:serviceaccount:{CONTROLLER_ACCOUNT.namespace}:{CONTROLLER_ACCOUNT.name}"
    flags = {"kubeconfig": sandbox.kubeconfig_for(account)}
    programs.start(name, "planner", "controller", "run", flags=flags)


def output_of(programs, *arguments):
    done = subprocess.run([programs.folder / "bin/planner", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout
