"""The volume check's Job, and how its progress is read."""

import subprocess

import pytest

from planner.health.canary import Canary
from planner.plan.checks.pod_security import violations
from planner.rollout.policy import VolumeCheck
from planner.rollout.volume_check import CheckResult, Proof, judged
from planner.rollout.volume_check_job import Purpose, check_job
from planner.rollout.volume_check_status import Stage, check_status
from tests.health.objects import ago, pod, thing
from tests.support.manifests import daemonset

JOB = thing("batch/v1", "Job", uid="job")
WAITING, BOUND = (thing("v1", "PersistentVolumeClaim", status={"phase": p}, uid="claim") for p in ("Pending", "Bound"))
PENDING = thing("v1", "PersistentVolumeClaim", uid="claim", annotations={"volume.kubernetes.io/selected-node": "a"})
UNSCHEDULED = thing("v1", "Pod", uid="pod")
RPC = "rpc error: code = Internal desc = no"


def waiting(reason):
    return pod(container={"state": {"waiting": {"reason": reason}}}, phase="Pending", uid="pod")


def exited(code):
    return pod(container={"lastState": {"terminated": {"exitCode": code}}, "state": {"waiting": {}}}, uid="pod")


def event(uid, reason, message="", age=0):
    return uid, {"reason": reason, "message": message, "lastTimestamp": ago(age), "metadata": {}}


# The pod, its claim and the events; then the stage, and whether being stuck there is the driver's fault.
CASES = {
    "a quota on pods": (None, None, [event("job", "FailedCreate")], Stage.POD, False),
    "no provisioner": (UNSCHEDULED, PENDING, [], Stage.VOLUME, True),
    "no topology": (
        UNSCHEDULED,
        PENDING,
        [event("claim", "ProvisioningFailed", "no topology key")],
        Stage.VOLUME,
        True,
    ),
    "no room for the first consumer": (
        UNSCHEDULED,
        WAITING,
        [event("pod", "FailedScheduling")],
        Stage.SCHEDULING,
        False,
    ),
    "the driver cannot provision": (
        UNSCHEDULED,
        PENDING,
        [event("claim", "ProvisioningFailed", RPC)],
        Stage.VOLUME,
        True,
    ),
    "the backend is full": (
        UNSCHEDULED,
        PENDING,
        [event("claim", "ProvisioningFailed", "rpc error: code = ResourceExhausted")],
        Stage.VOLUME,
        False,
    ),
    "another zone": (UNSCHEDULED, BOUND, [event("pod", "FailedScheduling")], Stage.SCHEDULING, False),
    "a full node": (pod(phase="Failed", uid="pod"), BOUND, [], Stage.SCHEDULING, False),
    "mounting": (waiting("ContainerCreating"), BOUND, [], Stage.MOUNT, True),
    "a start was attempted": (waiting("CreateContainerConfigError"), BOUND, [], Stage.DONE, False),
    "a pull was attempted": (waiting("ErrImagePull"), BOUND, [], Stage.DONE, False),
    "no pod network": (
        waiting("ContainerCreating"),
        BOUND,
        [event("pod", "FailedCreatePodSandBox")],
        Stage.DONE,
        False,
    ),
}


@pytest.mark.parametrize(("checker", "claim", "events", "stage", "is_fault"), CASES.values(), ids=CASES)
def test_status(checker, claim, events, stage, is_fault):
    status = check_status(JOB, checker, claim, {uid: [each] for uid, each in events}, runs_shell=False)
    assert (status.stage, status.is_drivers_fault) == (stage, is_fault)


def test_the_drivers_error_comes_before_the_kubelets_time_out():
    events = [event("pod", "FailedMount", RPC, age=60)[1], event("pod", "FailedMount", "timed out waiting")[1]]
    assert RPC in check_status(JOB, waiting("ContainerCreating"), BOUND, {"pod": events}, runs_shell=False).error


@pytest.mark.parametrize(
    ("checker", "stage"),
    [(pod(), Stage.DONE), (pod(ready=False), Stage.DATA), (exited(1), Stage.DATA), (exited(128), Stage.START)],
)
def test_with_a_shell_the_volume_must_be_usable(checker, stage):
    assert check_status(JOB, checker, BOUND, {}, runs_shell=True).stage is stage


def job_for(**check):
    plugin = daemonset(driver="csi.test", container={"securityContext": {"privileged": True}})
    return check_job(plugin, VolumeCheck(**check), "node-1", Purpose.CANARY, deadline=60)


def test_the_default_job_is_restricted_and_is_not_one_of_the_plugins_pods():
    job = job_for(storage_class="fast")
    assert violations(job, "restricted") == []
    assert "app" not in job["spec"]["template"]["metadata"]["labels"]


@pytest.mark.parametrize("source", [{"claim": "data"}, {"inline": {"driver": "csi.test"}}, {"storage_class": "fast"}])
def test_only_a_volume_of_its_own_is_written(source, tmp_path):
    (container,) = job_for(image="shell", **source)["spec"]["template"]["spec"]["containers"]
    is_own = "storage_class" in source
    script = container["readinessProbe"]["exec"]["command"][-1]
    subprocess.run(["sh", "-c", script.replace("/volume", ".").replace("sync", "true")], cwd=tmp_path, check=True)
    assert (bool(list(tmp_path.iterdir())), container["volumeMounts"][0]["readOnly"]) == (is_own, not is_own)


@pytest.mark.parametrize(("went_before", "finding"), [(True, Proof.BROKEN), (False, Proof.WORKS)])
def test_a_volume_that_stays_is_a_fault_if_the_baselines_went(went_before, finding):
    outcome = CheckResult(Proof.WORKS, lingering="it stays")
    assert judged(outcome, Canary(node="a", baseline=True, deletes=went_before)).proof is finding
