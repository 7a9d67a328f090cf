import pytest

from planner.health.assess import assess
from planner.health.pods import pod_symptom
from planner.health.verdict import is_overdue
from tests.health.objects import (
    CRASH_LOOP,
    NOW,
    PULL_ERROR,
    ago,
    condition,
    having,
    node,
    outcome,
    pod,
    related,
    thing,
    workload,
)


def replicated(kind, *conditions, total=2, updated=2, available=2, generation=1, **spec):
    status = having(*conditions, replicas=total, updatedReplicas=updated, availableReplicas=available)
    return workload(kind, {"replicas": 2, **spec}, status, generation=generation)


def job(*conditions, **spec):
    return thing("batch/v1", "Job", spec, having(*conditions, active=1))


def once(manifest):
    return {**manifest, "spec": {**manifest["spec"], "restartPolicy": "Never"}}


def restarted(*, ran, since, count=1):
    ended = {"exitCode": 1, "startedAt": ago(since + ran), "finishedAt": ago(since)}
    return {"state": {"running": {"startedAt": ago(since)}}, "lastState": {"terminated": ended}, "restartCount": count}


WELL = (pod("a"), pod("b"))
EXITED = {"state": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}}
D, S = "Deployment", "StatefulSet"

CASES = {
    "deployment: done": (replicated(D), WELL, "Ready", "2 of 2 replicas updated and available"),
    "deployment: stale status": (replicated(D, generation=2), WELL, "Progressing", "has not seen the change"),
    "deployment: counts that old pods meet": (
        replicated(D),
        (pod("a", "old"), pod("b", "old")),
        "Progressing",
        "0 of 2",
    ),
    "deployment: an old pod remains": (replicated(D, total=3), WELL, "Progressing", "1 old replica still to stop"),
    "deployment: no replicas": (replicated(D, total=0, updated=0, available=0, replicas=0), (), "Ready", "0 of 0"),
    "deployment: pull error": (
        replicated(D, available=1),
        (pod("a"), pod("b", container=PULL_ERROR)),
        "bad",
        "pod new-b on b: container main cannot start: ImagePullBackOff: no such image",
    ),
    "deployment: an old pod's crash is not blamed": (
        replicated(D, updated=1, available=1),
        (pod("a"), pod("b", "old", container=CRASH_LOOP)),
        "Progressing",
        "1 of 2",
    ),
    "deployment: an earlier rollout's deadline": (
        replicated(D, condition("Progressing", False, reason="ProgressDeadlineExceeded")),
        WELL,
        "Ready",
        "2 of 2",
    ),
    "deployment: an evicted pod lingers": (
        replicated(D),
        (*WELL, pod("c", ready=False, phase="Failed")),
        "Ready",
        "2 of",
    ),
    "deployment: quota": (
        replicated(D, condition("ReplicaFailure", message="exceeded quota"), total=0, updated=0, available=0),
        (),
        "Progressing",
        "exceeded quota",
    ),
    "deployment: paused": (replicated(D, updated=0, paused=True), (), "Progressing", "staged, as it is paused"),
    "deployment: minReadySeconds": (replicated(D, minReadySeconds=200), WELL, "Progressing", "minReadySeconds (200)"),
    "statefulset: done": (replicated(S), WELL, "Ready", "2 of 2"),
    "statefulset: stale status": (replicated(S, generation=2), WELL, "Progressing", "has not seen the change"),
    "statefulset: rolling": (replicated(S), (pod("a", "old"), pod("b")), "Progressing", "1 of 2"),
    "statefulset: scaling down": (replicated(S, total=3), WELL, "Progressing", "2 of 2"),
    "statefulset: partition": (
        replicated(S, updateStrategy={"rollingUpdate": {"partition": 1}}),
        (pod("a", "old"), pod("b")),
        "Ready",
        "its partition holds back 1",
    ),
    "statefulset: OnDelete": (
        replicated(S, updateStrategy={"type": "OnDelete"}),
        (pod("a", "old"), pod("b")),
        "Progressing",
        "1 pod still to restart",
    ),
    "statefulset: a broken old pod is named, not blamed": (
        replicated(S, available=1),
        (pod("a", "old", container=CRASH_LOOP), pod("b")),
        "Progressing",
        "pod old-a on a",
    ),
    "statefulset: crash": (replicated(S), (pod("a"), pod("b", container=CRASH_LOOP)), "bad", "exit code 1, 2 restarts"),
    "job: running is not done": (job(), (pod(),), "Progressing", "running: 1 active pod"),
    "job: complete": (job(condition("Complete")), (), "Ready", "completed"),
    "job: out of retries": (job(condition("Failed", reason="BackoffLimitExceeded")), (), "Failed", "BackoffLimit"),
    "job: a failed run is retried": (job(), (pod(container=EXITED, phase="Failed"),), "Progressing", "OOMKilled"),
    "job: cannot start": (job(), (pod(container=PULL_ERROR),), "bad", "ImagePullBackOff"),
    "job: suspended": (job(suspend=True), (), "Ready", "suspended"),
    "pod: ready": (pod(), (), "Ready", "running and ready"),
    "pod: fails its probe": (pod(ready=False), (), "Progressing", "container main is running but not ready"),
    "pod: creating": (
        pod(container={"state": {"waiting": {"reason": "ContainerCreating"}}}),
        (),
        "Progressing",
        "Creat",
    ),
    "pod: succeeded": (pod(ready=False, phase="Succeeded"), (), "Ready", "completed"),
    "pod: failed": (pod(container=EXITED, phase="Failed"), (), "Failed", "exit code 137, OOMKilled"),
    "pod: must finish": (once(pod()), (), "Progressing", "not finished"),
    "pod: being deleted": (pod(deletionTimestamp=ago(1)), (), "Progressing", "being deleted"),
    "pod: Ready between two crashes": (pod(container=restarted(ran=4, since=3)), (), "bad", "has just restarted"),
    "pod: outlived its last run": (pod(container=restarted(ran=4, since=20)), (), "Ready", "running"),
    "pod: one restart after a day": (pod(container=restarted(ran=86400, since=3)), (), "Ready", "running"),
}


@pytest.mark.parametrize(("manifest", "pods", "expected", "reason"), CASES.values(), ids=CASES)
def test_health(manifest, pods, expected, reason):
    verdict = assess(manifest, related(*pods))
    assert outcome(verdict) == expected
    assert reason in verdict.message


@pytest.mark.parametrize(("nodes", "reason"), [([node("a", alive=False)], "is NotReady"), ([], "is gone")])
def test_a_pod_is_not_to_blame_for_its_node(nodes, reason):
    symptom = pod_symptom(pod(container=CRASH_LOOP), related(nodes=nodes))
    assert (symptom.is_error, symptom.is_from_workload, symptom.message) == (
        False,
        False,
        f"pod new-a on a: the node {reason}",
    )


OVERDUE = {
    "a pull error within the grace period": (pod(container=PULL_ERROR, since=119), False),
    "a pull error after it": (pod(container=PULL_ERROR, since=121), True),
    "unready within the time-out": (pod(ready=False, since=599), False),
    "unready after it": (pod(ready=False, since=601), True),
    "a loop that keeps resetting the pod's clock": (pod(container={**CRASH_LOOP, "restartCount": 5}, since=2), True),
    "Ready again after a long loop": (pod(container=restarted(ran=4, since=1, count=5)), False),
}


@pytest.mark.parametrize(("manifest", "expected"), OVERDUE.values(), ids=OVERDUE)
def test_overdue(manifest, expected):
    assert is_overdue(assess(manifest, related()), NOW, grace=120, timeout=600) is expected


@pytest.mark.parametrize(
    "reason",
    [
        "ImageInspectError",
        "PostStartHookError",
        "PreCreateHookError",
        "PreStartHookError",
        "RegistryUnavailable",
        "SignatureValidationFailed",
    ],
)
def test_the_kubelets_rarer_errors_are_bad_signs_too(reason):
    assert outcome(assess(pod(container={"state": {"waiting": {"reason": reason}}}), related())) == "bad"
