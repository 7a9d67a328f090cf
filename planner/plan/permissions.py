"""Every verb that running a plan needs."""

from collections.abc import Iterator
from typing import NamedTuple

from planner.diff.change import Action
from planner.health.revisions import REVISION_KINDS
from planner.kube.objects import Ref
from planner.kube.pods import is_workload
from planner.plan.plan import Plan
from planner.plan.steps import Gate, RunHook, Step
from planner.release.names import lock_address, record_address
from planner.release.state import why_no_restore

_STORAGE = "storage.k8s.io"


class Permission(NamedTuple):
    verb: str
    ref: Ref  # With no name for a whole collection.
    subresource: str = ""


class Right(NamedTuple):
    verb: str
    group: str
    plural: str


# In the plugin's namespace. A plan that lacks one of these goes on without the check, and says so.
VOLUME_CHECK_RIGHTS = [
    *(Right(verb, "batch", "jobs") for verb in ("get", "list", "create", "delete")),
    *(Right("list", "", plural) for plural in ("pods", "persistentvolumeclaims", "events")),
]


def needed_permissions(plan: Plan) -> set[Permission]:
    name, namespace = plan.release.name, plan.release.namespace
    may_restore = plan.settings.restore and why_no_restore(plan.basis.transaction) is None
    needed = {
        *_verbs(
            "get create patch" + " delete" * plan.basis.intent.removes_release, record_address(name, namespace).ref
        ),
        *_verbs("get create update delete", lock_address(name, namespace).ref),
        *_verbs("get list create patch delete", Ref("", "Secret", namespace, "")),
        *(Permission("get", ref) for ref in plan.diff.unreadable),
    }
    for step in plan.steps():
        needed.update(_verbs(_writing(step, may_restore=may_restore), step.ref))
        if step.gate:
            needed.update(_waiting(step.ref, step.gate, plan))
    return needed


def _writing(step: Step, *, may_restore: bool) -> str:
    if isinstance(step, RunHook) or step.action is Action.REPLACE:
        return "get create patch delete"
    if step.action is Action.CREATE:
        return "get create patch" + " delete" * may_restore
    return {Action.UPDATE: "get patch", Action.DELETE: "get delete", None: ""}[step.action]


def _waiting(ref: Ref, gate: Gate, plan: Plan) -> Iterator[Permission]:
    """Yields what a gate needs. The right to list is enough: without `watch`, planner polls."""
    pods, related = Ref("", "Pod", ref.namespace, ""), plan.basis.related.get(ref)
    yield Permission("list", ref._replace(name=""))
    if is_workload(ref):
        yield Permission("list", pods)
    if ref.group == "apps" and ref.kind in REVISION_KINDS:
        yield Permission("list", Ref("apps", REVISION_KINDS[ref.kind], ref.namespace, ""))
    if related and related.driver:
        yield Permission("list", Ref(_STORAGE, "CSINode", "", ""))
    if (
        gate.policy.replaces_pods
        or gate.replaceable
        or (ref.kind == "StatefulSet" and related and related.pods and gate.has_new_pods)
    ):
        yield Permission("delete", pods)
    if gate.policy.replaces_pods:
        yield Permission("list", Ref("", "Node", "", ""))
        yield Permission("list", Ref("policy", "PodDisruptionBudget", ref.namespace, ""))
        if related and related.driver:
            yield Permission("list", Ref(_STORAGE, "VolumeAttachment", "", ""))
    if gate.policy.drain_driver:
        yield from _verbs("get patch", Ref("", "Node", "", ""))
        yield from (Permission("list", Ref("", kind, "", "")) for kind in ("Pod", "PersistentVolume"))
        yield Permission("create", Ref("", "Pod", "", ""), "eviction")


def _verbs(verbs: str, ref: Ref) -> Iterator[Permission]:
    return (Permission(verb, ref) for verb in verbs.split())
