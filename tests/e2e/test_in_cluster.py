"""The manifests that the manual gives for running planner in a cluster."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from planner.documents.package_data import package_folder
from planner.kube.conditions import conditions
from planner.render.sources.files import read_paths
from planner.sandbox.behaviour import Behaviour
from tests.support.app import QUICK, checked, succeeded
from tests.support.manifests import thing
from tests.support.waiting import eventually

FOLDER = Path(__file__).parents[2] / "docs/integrations/in-cluster"
EXAMPLES = package_folder("templates") / "ibm-spectrum-scale/examples"
HOME = "ibm-spectrum-scale-csi-driver"


def test_the_documented_rights_are_enough_to_install_and_upgrade(new_sandbox, planner):
    sandbox = new_sandbox(2)
    sandbox.cluster.create(thing("v1", "Namespace", HOME))
    for document in read_paths([str(FOLDER), str(EXAMPLES / "secret.yaml")]):
        sandbox.cluster.apply(
            document.content, manager="admin", dry_run=document.content["kind"] in ("Job", "Deployment")
        )
    account = sandbox.kubeconfig_for(f"system:serviceaccount:{HOME}:planner")

    for version in ("2.9.0", "2.10.0"):
        given = ("-f", EXAMPLES / "driver.yaml", "--version", version, "--accept", "primary-fileset")
        result = succeeded(checked(planner("apply", *given, "--yes", "-o", "json", *QUICK, kubeconfig=account)))
        # No volume is bound here, so storage is not proved. It must not be for want of a right.
        assert [line for line in result.err.splitlines() if "a bound volume" not in line] == []
    assert sum(event["event"] == "nodes" for event in result.events()) == 2


@pytest.mark.parametrize("code", [143, 3])
def test_the_job_resumes_after_sigterm_and_not_after_a_failure(sandbox, app, code):
    (job,) = (document.content for document in read_paths([str(FOLDER / "job.yaml")]))
    job["metadata"]["namespace"], job["spec"]["backoffLimit"] = app.namespace, 0
    pod = job["spec"]["template"]["spec"]
    pod["serviceAccountName"] = "default"
    app.cluster.create(thing("v1", "ConfigMap", "planner-input", namespace=app.namespace))
    sandbox.behave(Behaviour(crash_after=0, exit_code=code), namespace=app.namespace)
    eventually(lambda: app.get("ServiceAccount", "default", "v1"))
    app.cluster.create(job)

    def outcome():
        if "Failed" in conditions(app.get("Job", "planner-apply", "batch/v1")):
            return "final"
        return len(app.cluster.list("v1", "Pod", app.namespace)) > 1 and "started again"

    assert eventually(outcome, timeout=60) == ("started again" if code == 143 else "final")


def test_sigterm_ends_planner_as_a_containers_first_process(tmp_path):
    as_pid_1 = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child"]
    if subprocess.run([*as_pid_1, "true"], capture_output=True).returncode:
        pytest.skip("the kernel forbids user namespaces")
    os.mkfifo(pipe := tmp_path / "input.yaml")
    command = [*as_pid_1, sys.executable, "-m", "planner", "render", "-f", pipe, "--release", "app"]
    with subprocess.Popen(command) as parent, pipe.open("w"):  # It opens once planner has come as far as its input.
        child = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text()
        os.kill(int(child), signal.SIGTERM)
        assert parent.wait(timeout=30) == 143
