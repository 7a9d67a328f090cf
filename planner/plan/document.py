"""A diff or a plan as JSON, for programs."""

from collections.abc import Callable, Iterable, Sequence

from planner.diff.change import Action, Change, FieldChange
from planner.diff.crd_schemas import schema_changes
from planner.diff.edits import Edit, edits_of
from planner.findings import Blocker, Notice
from planner.kube.objects import Address, Manifest
from planner.kube.scope import is_crd
from planner.plan import summary
from planner.plan.hops import Hop
from planner.plan.plan import Plan
from planner.plan.risks.risk import Risk
from planner.plan.steps import CheckVolume, Rollout, Step


def diff_document(plans: summary.Plans) -> Manifest:
    source = plans[0][1]
    release = source.release
    return {
        "release": {"name": release.name, "namespace": release.namespace or None, "bundle": release.bundle},
        "version": {"before": summary.version_before(source), "after": release.version},
        "estimate": any(plan.is_estimate for _, plan in plans),
        "summary": {action.value: sum(summary.counts(plan)[action] for _, plan in plans) for action in Action}
        | {"unchanged": sum(summary.unchanged(plan) for _, plan in plans)},
        "risks": _gathered(plans, lambda plan: map(_risk, plan.risks)),
        "changes": _gathered(plans, _changes),
        "renames": _gathered(plans, _renames),
        "hookEdits": _gathered(plans, lambda plan: map(_change, plan.hook_edits)),
        "warnings": _gathered(plans, lambda plan: map(_warning, plan.warnings)),
        "blockers": _gathered(plans, lambda plan: map(_blocker, plan.blockers)),
        "accepted": _gathered(plans, lambda plan: map(_blocker, plan.accepted)),
    }


def plan_document(plans: summary.Plans, later: Sequence[Hop] = ()) -> Manifest:
    doubts = [why for _, plan in plans for why in plan.storage_doubts]
    hops = [plan_document([(None, hop.plan)]) | {"pausesFor": list(map(_blocker, hop.pauses))} for hop in later]
    steps = {"phases": _gathered(plans, _phases), "storageNotProved": doubts}
    return diff_document(plans) | steps | _given(laterHops=hops or None)


def _gathered(plans: summary.Plans, items_of: Callable[[Plan], Iterable[Manifest]]) -> list[Manifest]:
    return [
        item | ({"cluster": target or plan.basis.cluster.name} if len(plans) > 1 else {})
        for target, plan in plans
        for item in items_of(plan)
    ]


def _changes(plan: Plan) -> Iterable[Manifest]:
    rollouts = dict(summary.rollouts(plan))
    for change in plan.changes:
        rollout = rollouts.get(change.ref)
        yield _change(change) | ({"rollout": _rollout(rollout, change.address, plan)} if rollout else {})


def _change(change: Change) -> Manifest:
    known = {"action": change.action.value, **_identity(change.address), "fields": list(map(_field, change.fields))}
    schema = [
        {"effect": each.effect.value, "field": each.subject, "keyword": each.keyword or None, "path": each.field.path}
        for each in (schema_changes(change.fields) if is_crd(change.ref) else ())
        if each.subject
    ]
    return known | _given(unchecked=change.unchecked, hook=change.hook, schemaChanges=schema or None)


def _renames(plan: Plan) -> Iterable[Manifest]:
    for rename in plan.renames:
        yield {"from": _identity(rename.old), "to": _identity(rename.new), "fields": list(map(_field, rename.fields))}


def _field(field: FieldChange) -> Manifest:
    edits = [_edit(edit) for edit in edits_of(field) if edit.path != field.path]
    known = {"path": field.path, "before": field.before, "after": field.after}
    return known | _given(changedBy=field.changed_by, storedNull=field.null, edits=edits or None)


def _edit(edit: Edit) -> Manifest:
    known = {"path": edit.path, "before": edit.before, "after": edit.after}
    return known | _given(storedNull=edit.null, movedFrom=edit.moved_from)


def _risk(risk: Risk) -> Manifest:
    return {"id": risk.id, "kind": risk.kind.value, "message": risk.summary}


def _phases(plan: Plan) -> Iterable[Manifest]:
    return ({"name": phase.name, "steps": [_step(step, plan) for step in phase.steps]} for phase in plan.phases)


def _step(step: Step, plan: Plan) -> Manifest:
    rollout = step.rollout
    return {
        "action": summary.step_action(step),
        **_identity(step.address),
        "waves": [list(wave.nodes) for wave in rollout.waves] if rollout else [],
        "gates": [step.gate.description] if step.gate else [],
    } | _given(
        rollout=rollout and _rollout(rollout, step.address, plan),
        node=step.node if isinstance(step, CheckVolume) else None,
    )


def _rollout(rollout: Rollout, address: Address, plan: Plan) -> Manifest:
    is_counted = not (summary.is_offline(plan) and address.kind == "DaemonSet")
    return {
        "mode": rollout.mode.value,
        "pods": rollout.pods if is_counted else None,
        "atOnce": rollout.at_once if is_counted else None,
        "budget": rollout.budget,
        "cause": rollout.cause,
        "soakSeconds": rollout.policy.canary_soak if rollout.has_canary else None,
        "canaries": [node for wave in rollout.waves if wave.is_canary for node in wave.nodes],
        "volumeCheck": rollout.policy.volume_check and rollout.policy.volume_check.subject,
        "nodesLeft": list(rollout.left),
    } | _given(
        nodeRollout=rollout.node_rollout and rollout.node_rollout.name,
        waves=[list(wave.nodes) for wave in rollout.waves] if rollout.node_rollout else None,
    )


def _identity(address: Address) -> Manifest:
    namespace = address.namespace or None
    return {"apiVersion": address.api_version, "kind": address.kind, "namespace": namespace, "name": address.name}


def _blocker(blocker: Blocker) -> Manifest:
    return {"id": blocker.id, "reason": blocker.reason.value, "message": blocker.message}


def _warning(warning: Notice) -> Manifest:
    return {"reason": warning.reason.value, "message": warning.message}


def _given(**values: object) -> Manifest:
    return {key: value for key, value in values.items() if value is not None}
