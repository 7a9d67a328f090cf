"""Deployments, StatefulSets, Jobs and Pods."""

from dataclasses import replace

from planner.health.pods import container_statuses, pod_sign
from planner.health.revisions import REVISION_LABEL, new_pods
from planner.health.scene import Scene
from planner.health.verdict import (
    Sign,
    Verdict,
    conditions,
    explain,
    holds,
    is_observed,
    moment,
    ready,
    staged,
    waiting,
)
from planner.model import Manifest, State, counted, dig, is_deleting, labels_of, name_of


def deployment_health(deployment: Manifest, scene: Scene) -> Verdict:
    """ProgressDeadlineExceeded is not read: it may belong to an earlier rollout. The pods tell the present."""
    if not is_observed(deployment):
        return waiting("the controller has not seen the change yet")
    status, wanted = deployment.get("status", {}), dig(deployment, "spec", "replicas", default=1)
    updated, total = status.get("updatedReplicas", 0), status.get("replicas", 0)
    pods, signs = _staying(deployment, scene)
    done = len(pods) - len(signs)
    refusal = conditions(deployment).get("ReplicaFailure")
    if refusal and holds(refusal):
        since = moment(refusal.get("lastTransitionTime"), scene.now)
        signs += (Sign(key="refused", message=explain(refusal), since=since, own=True),)

    summary = f"{min(done, wanted)} of {counted(wanted, 'replica')} updated and available"
    if dig(deployment, "spec", "paused") and updated < wanted:
        return staged(f"it is paused; {summary}", signs, done)
    if total > updated and done >= wanted:
        return waiting(f"{counted(total - updated, 'old replica')} still to stop", signs, done + updated)
    if done < wanted or status.get("availableReplicas", 0) < wanted or updated < wanted or total > updated:
        return waiting(summary, signs, done + updated)
    return ready(summary)


def statefulset_health(statefulset: Manifest, scene: Scene) -> Verdict:
    if not is_observed(statefulset):
        return waiting("the controller has not seen the change yet")
    status, wanted = statefulset.get("status", {}), dig(statefulset, "spec", "replicas", default=1)
    strategy = dig(statefulset, "spec", "updateStrategy", default={})
    due = max(wanted - dig(strategy, "rollingUpdate", "partition", default=0), 0)
    pods, signs = _staying(statefulset, scene)
    done = len(pods) - len(signs)
    old = [pod for pod in scene.pods if pod not in pods and not is_deleting(pod)]

    if strategy.get("type") == "OnDelete" and old:
        return staged(f"it declares OnDelete; {counted(len(old), 'pod')} still to restart", signs, done)
    # The controller replaces pods in order, and waits for ever on an old one that is not Ready.
    blocking = tuple(replace(sign, bad=False, own=False) for pod in old if (sign := pod_sign(pod, scene)))
    summary = f"{min(done, due)} of {counted(due, 'replica')} updated and available"
    if done < due or signs or status.get("availableReplicas", 0) < wanted or status.get("replicas", 0) > wanted:
        return waiting(summary, signs + blocking, done)
    return ready(summary if due == wanted else f"{summary}; its partition holds back {wanted - due}")


def stuck_pods(statefulset: Manifest, scene: Scene) -> list[Manifest]:
    """Pods that hold up the rollout: unready ones of an abandoned template, and old ones that crash."""
    if is_staged(statefulset) or not is_observed(statefulset):
        return []
    status, spec = statefulset["status"], statefulset["spec"]
    first = dig(spec, "ordinals", "start", default=0) + dig(
        spec, "updateStrategy", "rollingUpdate", "partition", default=0
    )
    return [
        pod
        for pod in scene.pods
        if (revision := labels_of(pod).get(REVISION_LABEL)) != status.get("updateRevision")
        and int(name_of(pod).rpartition("-")[2]) >= first
        and (sign := pod_sign(pod, scene))
        and sign.down
        and sign.own
        and (sign.bad or revision != status.get("currentRevision"))
    ]


def is_staged(workload: Manifest) -> bool:
    """Whether the workload itself says that a new template must not restart its pods."""
    spec = workload.get("spec")
    return dig(spec, "updateStrategy", "type") == "OnDelete" or bool(dig(spec, "paused"))


def job_health(job: Manifest, scene: Scene) -> Verdict:
    """Ready means finished: later steps may depend on what the Job did."""
    found, status = conditions(job), job.get("status", {})
    if holds(found.get("Complete")):
        return ready("completed")
    signs = tuple(sign for pod in scene.pods if not _has_succeeded(pod) and (sign := pod_sign(pod, scene)))
    if holds(found.get("Failed")):
        return Verdict(State.FAILED, explain(found["Failed"]), signs[-1:])
    if dig(job, "spec", "suspend"):
        return ready("suspended")
    # A run that fails is for the Job's own backoffLimit to judge. One that cannot even start is not.
    signs = tuple(replace(sign, bad=sign.bad and not _has_run(sign.pod)) for sign in signs)
    message = f"running: {counted(active, 'active pod')}" if (active := status.get("active")) else "not complete yet"
    return waiting(message, signs, status.get("succeeded", 0))


def pod_health(pod: Manifest, scene: Scene) -> Verdict:
    if _has_succeeded(pod):
        return ready("completed")
    sign = pod_sign(pod, scene)
    signs = (sign,) if sign else ()
    if dig(pod, "status", "phase") == "Failed":
        return Verdict(State.FAILED, sign.message if sign else "failed", signs)
    if dig(pod, "spec", "restartPolicy", default="Always") != "Always":
        return waiting("not finished", signs)
    return waiting("not ready", signs) if signs else ready("running and ready")


def _staying(workload: Manifest, scene: Scene) -> tuple[list[Manifest], tuple[Sign, ...]]:
    """The new pods and their signs. An evicted pod lingers as Failed long after its controller has replaced it."""
    pods = [pod for pod in new_pods(workload, scene) if not is_deleting(pod) and not _has_ended(pod)]
    min_ready = dig(workload, "spec", "minReadySeconds", default=0)
    return pods, tuple(sign for pod in pods if (sign := pod_sign(pod, scene, min_ready)))


def _has_ended(pod: Manifest) -> bool:
    return dig(pod, "status", "phase") in ("Succeeded", "Failed")


def _has_succeeded(pod: Manifest) -> bool:
    return bool(dig(pod, "status", "phase") == "Succeeded")


def _has_run(pod: Manifest | None) -> bool:
    return any(
        dig(status, state, "terminated", "exitCode")
        for status in container_statuses(pod or {})
        for state in ("state", "lastState")
    )
