"""Takes the credentials out of a finished plan, so that every format may print what is left."""

from collections.abc import Iterable
from dataclasses import replace

from planner.diff.change import Change, FieldChange
from planner.kube.objects import Manifest
from planner.plan.plan import Plan
from planner.redact import Redactor


def redacted(plan: Plan, others: Iterable[Manifest | None] = ()) -> Plan:
    """Returns the plan with its changes and findings fit to show, and with the redactor for all that its run says.

    `others` are objects that were read for the plan and are not part of it, such as a Secret that a bundle looks up.
    """
    diff = plan.diff
    objects = [
        *plan.release.objects,
        *(each.live for each in (*diff.comparisons, *diff.hooks) if each.change or each.ref.kind == "Secret"),
        *(each.live for each in diff.hook_edits or ()),
        *diff.prune_candidates,
        *(each.live for each in diff.to_disown),
        *diff.dependencies.values(),
        *(entry.before for entry in (plan.basis.undo or {}).values()),
        *others,
    ]
    redactor = Redactor(objects, plan.basis.secret_env)
    return replace(
        plan,
        redactor=redactor,
        changes=tuple(_change(redactor, change) for change in plan.changes),
        renames=tuple(replace(rename, fields=_fields(redactor, rename.fields)) for rename in plan.renames),
        hook_edits=tuple(_change(redactor, change) for change in plan.hook_edits),
        risks=tuple(map(redactor.message, plan.risks)),
        blockers=tuple(map(redactor.message, plan.blockers)),
        accepted=tuple(map(redactor.message, plan.accepted)),
        unmet=tuple(map(redactor.message, plan.unmet)),
        warnings=tuple(map(redactor.message, plan.warnings)),
    )


def _change(redactor: Redactor, change: Change) -> Change:
    unchecked = change.unchecked and redactor.text(change.unchecked)
    return replace(change, fields=_fields(redactor, change.fields), unchecked=unchecked)


def _fields(redactor: Redactor, fields: Iterable[FieldChange]) -> tuple[FieldChange, ...]:
    return tuple(
        FieldChange(each.path, *redactor.field(each.path, each.before, each.after), each.changed_by, each.null)
        for each in fields
    )
