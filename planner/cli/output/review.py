"""What a reviewer wants to know first about a plan, whatever the format."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from planner.findings import Blocker
from planner.kube.objects import Ref
from planner.plan.plan import Plan
from planner.plan.risks.risk import RiskKind
from planner.plan.steps import Mode, Rollout
from planner.plan.summary import is_offline, rollouts, version_before
from planner.wording import counted

_WORTH_GROUPING = 3


@dataclass(frozen=True, slots=True)
class BlockerGroup:
    message: str
    subjects: tuple[str, ...] = ()  # Where the message speaks of several.
    waiver: str | None = None  # The arguments that waive exactly these.


@dataclass(frozen=True, slots=True)
class RiskGroup:
    kind: RiskKind
    subjects: tuple[Ref, ...]
    details: tuple[str, ...]


def version_move(plan: Plan) -> str | None:
    before, after = version_before(plan), plan.release.version
    return f"{before} -> {after}" if before and after and before != after else after


def whereabouts(plan: Plan) -> list[tuple[str, str]]:
    """Returns the labels and values that say where the plan applies."""
    parts = {
        "namespace": plan.release.namespace,
        "offline against" if is_offline(plan) else "context": plan.basis.cluster.name,
        "to revision": str(plan.basis.transaction.from_revision or ""),
        "applied by": plan.diff.reconciler.tool if plan.diff.reconciler else "",
    }
    return [(label, value) for label, value in parts.items() if value]


def risk_groups(plan: Plan) -> list[RiskGroup]:
    """Joins the risks that say the same of different objects, and keeps the verdict's order."""
    alike = defaultdict(list)
    for risk in plan.risks:
        alike[risk.kind, risk.details].append(risk.subject)
    return [RiskGroup(kind, tuple(subjects), details) for (kind, details), subjects in alike.items()]


def restart_groups(plan: Plan) -> dict[str, list[Ref]]:
    """Returns the workloads by what is to be said of their restart."""
    alike = defaultdict(list)
    for ref, rollout in rollouts(plan):
        alike[f"{restart_text(ref, rollout, plan)}, because {rollout.cause}"].append(ref)
    return alike


def pods_restarted(plan: Plan) -> int:
    return sum(rollout.pods for _, rollout in rollouts(plan) if rollout.mode is not Mode.STAGED)


def restart_text(ref: Ref, rollout: Rollout, plan: Plan) -> str:
    """Returns how many pods restart, and how fast."""
    if rollout.mode is Mode.STAGED:
        return "no pod restarts: its update strategy keeps the old ones until they are deleted"
    who = f", by planner's controller for NodeRollout {rollout.node_rollout.name}" if rollout.node_rollout else ""
    if is_offline(plan) and ref.kind == "DaemonSet":
        return f"its pod restarts on every node ({rollout.budget}){who}"
    if not rollout.pods:
        return "no pod restarts in this run" if rollout.left else "it has no pod to restart"
    pods = f"{rollout.pods:,} pods restart" if rollout.pods > 1 else "1 pod restarts"
    pace = f"at most {rollout.at_once:,} at a time" if rollout.at_once else "with no healthy pod down"
    return f"{pods}{' node by node' * (rollout.mode is not Mode.NATIVE)}, {pace} ({rollout.budget}){who}"


def unchecked_groups(plan: Plan) -> dict[str, list[Ref]]:
    groups = defaultdict(list)
    for change in plan.changes:
        if change.unchecked:
            groups[change.unchecked].append(change.ref)
    return groups


def unchecked_lines(plan: Plan) -> Iterator[str]:
    for reason, refs in unchecked_groups(plan).items():
        subject = str(refs[0]) if len(refs) == 1 else f"each of {counted(len(refs), 'object')}"
        yield f"{subject} is unchecked by the server: {reason}"


def blockers_mean(plan: Plan) -> str:
    reconciler = plan.diff.reconciler
    return f"{reconciler.tool} will try to sync all the same" if reconciler else "an apply would write nothing"


def blocker_groups(blockers: Sequence[Blocker]) -> list[BlockerGroup]:
    """Groups the blockers that say the same of different objects. Those that cannot be waived come first."""
    alike: dict[tuple[str, ...], list[Blocker]] = defaultdict(list)
    for blocker in sorted(blockers, key=lambda blocker: blocker.id is not None):
        alike[_shape(blocker)].append(blocker)
    families = Counter(str(blocker.id).partition(":")[0] for blocker in blockers)
    groups = []
    for (family, *around), members in alike.items():
        if len(members) < _WORTH_GROUPING or len(around) != 2:
            groups += [BlockerGroup(each.message, waiver=each.id and _waiver([each.id])) for each in members]
            continue
        ids = [str(member.id) for member in members]
        noun = "object" if "/" in ids[0] else "node"
        groups.append(
            BlockerGroup(
                f"each of these {counted(len(members), noun)}".join(around),
                tuple(each.partition(":")[2] for each in ids),
                _waiver([f"{family}:*"] if len(members) == families[family] else ids),
            )
        )
    return groups


def _shape(blocker: Blocker) -> tuple[str, ...]:
    """Returns the id's prefix, and the message on either side of the object that the id names."""
    family, _, subject = (blocker.id or "").partition(":")
    if not subject:
        return family, blocker.message
    kind, slash, name = subject.partition("/")
    mention = rf"{re.escape(kind)} (?:[^\s/]+/)?{re.escape(name)}" if slash else re.escape(subject)
    return family, *re.split(rf"(?<![\w-]){mention}(?![\w-])", blocker.message, maxsplit=1)


def _waiver(ids: Sequence[str]) -> str:
    return " ".join(f"--accept {shlex.quote(each)}" for each in dict.fromkeys(ids))
