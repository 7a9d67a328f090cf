"""Every verb that running a plan needs."""

from collections.abc import Iterator
from typing import NamedTuple

from planner.diff.change import Action
from planner.kube.objects import Ref
from planner.kube.pods import is_workload
from planner.plan.plan import Mode, Plan, Step, Task
from planner.release.names import lock_address, record_address
from planner.release.record import Operation

_STORAGE = "storage.k8s.io"
_REVISIONS = {"DaemonSet": "ControllerRevision", "Deployment": "ReplicaSet"}


class Permission(NamedTuple):
    verb: str
    ref: Ref  # With no name for a whole collection.
    subresource: str = ""


def needed_permissions(plan: Plan) -> set[Permission]:
    release = plan.release
    is_uninstall = plan.snapshot.operation is Operation.UNINSTALL
    needed = {
        *_verbs("get create patch" + " delete" * is_uninstall, record_address(release.name, release.namespace).ref),
        *_verbs("get create update delete", lock_address(release.name, release.namespace).ref),
        *_verbs("get list create patch delete", Ref("", "Secret", release.namespace, "")),
        *(Permission("get", ref) for ref in plan.snapshot.unreadable),
    }
    for step in plan.steps():
        needed.update(_verbs(_writing(step, plan.may_restore), step.ref))
        if step.gate:
            needed.update(_watching(step, plan))
    return needed


def _writing(step: Step, may_restore: bool) -> str:
    if step.task is Task.HOOK or step.action is Action.REPLACE:
        return "get create patch delete"
    if step.action is Action.CREATE:
        return "get create patch" + " delete" * may_restore
    return {Action.UPDATE: "get patch", Action.DELETE: "get delete", None: ""}[step.action]


def _watching(step: Step, plan: Plan) -> Iterator[Permission]:
    """Listing is enough: without `watch`, planner polls."""
    ref, namespace = step.ref, step.ref.namespace
    yield Permission("list", ref._replace(name=""))
    if is_workload(ref):
        yield Permission("list", Ref("", "Pod", namespace, ""))
    if ref.group == "apps" and ref.kind in _REVISIONS:
        yield Permission("list", Ref("apps", _REVISIONS[ref.kind], namespace, ""))
    related = plan.snapshot.scenes.get(ref)
    if related and related.driver:
        yield Permission("list", Ref(_STORAGE, "CSINode", "", ""))
    if step.rollout and ref.kind == "StatefulSet":
        yield Permission("delete", Ref("", "Pod", namespace, ""))
    if step.rollout and step.rollout.mode is Mode.NODES:
        yield Permission("list", Ref("", "Node", "", ""))
        yield Permission("list", Ref("policy", "PodDisruptionBudget", namespace, ""))
        yield Permission("delete", Ref("", "Pod", namespace, ""))
        if step.rollout.driver:
            yield Permission("list", Ref(_STORAGE, "VolumeAttachment", "", ""))
        if step.rollout.drain:
            yield from _verbs("get patch", Ref("", "Node", "", ""))
            yield from (Permission("list", Ref("", kind, "", "")) for kind in ("Pod", "PersistentVolume"))
            yield Permission("create", Ref("", "Pod", "", ""), "eviction")


def _verbs(verbs: str, ref: Ref) -> Iterator[Permission]:
    return (Permission(verb, ref) for verb in verbs.split())
