"""The plan that leads back to the state stored before the first write."""

from collections.abc import Collection
from dataclasses import replace

from planner.cluster.client import Cluster
from planner.cluster.reads import ListCache, find_live
from planner.diff import fieldsets
from planner.diff.change import Action
from planner.diff.compare import PendingDependencies, compare
from planner.diff.normalize import normalised
from planner.diff.ownership import OwnershipPolicy, fields_of, managers, our_fields, owned_part, previous_managers
from planner.health.daemonset import is_on_delete
from planner.kube.applyset import PART_OF, is_member
from planner.kube.hooks import hook_of
from planner.kube.objects import FIELD_MANAGER, Address, Manifest, Ref, dig, is_deleting
from planner.kube.order import Tier
from planner.kube.pods import is_rolling
from planner.kube.retention import claims_scaled_away, deletes_its_claims, stores_data
from planner.plan.checks.dry_run import keeps_its_pods
from planner.plan.phases import deleting_steps, writing_phases
from planner.plan.plan import Mode, Phase, Plan, Step, Task
from planner.plan.pruning import sort_leftovers
from planner.plan.rollouts import asks_for_draining, plan_rollout
from planner.plan.settings import Settings
from planner.release.names import set_id
from planner.release.record import Member, Record
from planner.rollout.strategy import with_original_strategy
from planner.survey.status import Found
from planner.survey.survey import read_scenes


def restoring_plan(
    cluster: Cluster, failed: Plan, record: Record, before: Found, applied: Collection[Ref], culprit: Ref
) -> Plan:
    """It never reverts a CRD, deletes data, or runs a Job or hook again. Its `kept` is what it leaves behind.

    `applied` is what the last revision that was applied in full consists of.
    """
    applyset = set_id(record.name, record.namespace)
    addresses = [_address(ref, old, record) for ref, old in before.items() if old or ref in record.members]
    live = find_live(cluster, addresses, applyset)
    ours = {ref: now for ref, now in live.items() if now and ref in record.members and is_member(now, applyset)}
    # Configuration that someone had deleted, and the attempt brought back, is needed by the earlier pods too.
    needed = {ref for ref in applied if not is_rolling(ref) and ref != culprit}
    created = [now for ref, now in ours.items() if before[ref] is None and ref not in needed]
    hooks = {ref: now for ref, now in live.items() if now and hook_of(now)}
    # What pruning would keep unasked, a restore keeps whatever was accepted.
    new = replace(
        failed.snapshot, leftovers=created, comparisons=(), record=replace(record, rules=failed.release.rules)
    )
    doomed, kept = sort_leftovers(new, Settings())

    claims = {comparison.ref: comparison.ownership for comparison in failed.snapshot.comparisons}
    comparisons = []
    for ref, now in (ours | hooks).items():
        if (old := before[ref]) and _is_restorable(ref) and not is_deleting(now):
            ownership = replace(claims.get(ref, OwnershipPolicy()), adopting=False)
            desired = _as_it_was(old, now, ownership, applyset)
            comparisons.append(compare(cluster, desired, now, ownership, PendingDependencies()))
    members = {ref: member for ref, member in record.members.items() if ref in ours or ref not in before}
    members |= {c.ref: Member(Address.of(c.desired), None) for c in comparisons if c.ref in hooks and c.ref in applied}
    # An unfinished attempt before this one may have pruned what the earlier pods need.
    for ref in (ref for ref, now in live.items() if now is None and _is_restorable(ref)):
        if (old := before[ref]) and is_member(old, applyset) and cluster.resource(old["apiVersion"], ref.kind):
            comparisons.append(
                compare(
                    cluster,
                    _as_it_was(old, old, OwnershipPolicy(), applyset),
                    None,
                    OwnershipPolicy(),
                    PendingDependencies(),
                )
            )
            members[ref] = Member(Address.of(old), None)

    settings = replace(failed.settings, pause_after_canary=False, nodes=None)
    snapshot = replace(failed.snapshot, record=record, comparisons=comparisons, hooks=(), chosen_nodes=None)
    # The failed change may be what first asked for draining. Its cordons must be undone, and its mounts spared.
    drain = {ref for ref, now in ours.items() if asks_for_draining(now, failed.release.rules)}
    rules = replace(failed.release.rules, drain=failed.release.rules.drain | drain)
    snapshot = replace(snapshot, release=replace(failed.release, rules=rules))
    snapshot = replace(snapshot, scenes=read_scenes(cluster, snapshot, ListCache(cluster)))
    rollouts = {c.ref: rollout for c in comparisons if (rollout := plan_rollout(c, snapshot, settings)[0])}
    writes = (
        Phase(phase.name, tuple(_gated(step) for step in phase.steps if step.task is Task.WRITE))
        for phase in writing_phases(snapshot, rollouts, with_hooks=False)
    )
    ordered = [
        *sorted(writes, key=lambda phase: _turn(phase, culprit)),
        Phase("remove-new", tuple(step for _, step in deleting_steps(doomed, snapshot))),
    ]
    return replace(
        failed,
        snapshot=snapshot,
        settings=settings,
        phases=tuple(Phase(f"restore-{phase.name}", phase.steps) for phase in ordered if phase.steps),
        kept=tuple(kept),
        members=members,
    )


def adopted_in_vain(record: Record, before: Found, applied: Collection[Ref]) -> dict[Ref, Manifest]:
    """As they were. Left in the release, they would be pruned by its earlier input. A first adoption has none."""
    applyset = set_id(record.name, record.namespace)
    strangers = {ref: old for ref, old in before.items() if old and not is_member(old, applyset)}
    return {ref: old for ref, old in strangers.items() if applied and ref in record.members and ref not in applied}


def claims_at_risk(back: Plan) -> list[Ref]:
    """The StatefulSets whose controller would delete PersistentVolumeClaims if this plan ran."""
    return [
        step.ref for step in back.steps() if step.task is Task.WRITE and step.live and _costs_claims(step, step.live)
    ]


def _costs_claims(step: Step, live: Manifest) -> bool:
    if step.action is Action.REPLACE and deletes_its_claims(live) and not keeps_its_pods(live, step.desired):
        return True
    replicas = dig(step.desired, "spec", "replicas", default=dig(live, "spec", "replicas", default=1))
    return bool(claims_scaled_away(live, step.desired, replicas))


def _is_restorable(ref: Ref) -> bool:
    return not stores_data(ref) and ref.kind not in ("Job", "Pod")


def _gated(step: Step) -> Step:
    """Back at OnDelete, no controller replaces the pods that the failed change has rolled and broken."""
    is_staged = step.rollout is not None and step.rollout.mode is Mode.STAGED and is_on_delete(step.desired)
    has_rolled = is_staged and not is_on_delete(with_original_strategy(step.live or {}))
    return replace(step, gate="its broken pods replaced") if has_rolled else step


def _turn(phase: Phase, culprit: Ref) -> int:
    """Configuration first, since the pods read it. Then the bad workload, which the others may depend on."""
    if any(step.ref == culprit for step in phase.steps):
        return 1
    return 0 if phase.name in (Tier.IDENTITY.name.lower(), Tier.CONFIGURATION.name.lower()) else 2


def _address(ref: Ref, old: Manifest | None, record: Record) -> Address:
    return Address.of(old) if old else record.members[ref].address


def _as_it_was(old: Manifest, now: Manifest, ownership: OwnershipPolicy, applyset: str) -> Manifest:
    """Every field that we own now or did then, at its old value: so hotfixes return, and others' fields stay."""
    previous = set() if is_member(old, applyset) else previous_managers(old, old, ownership.managers)
    then = [e for e in managers(old) if e["manager"] in (FIELD_MANAGER, *previous) and not e.get("subresource")]
    fields = fieldsets.union([our_fields(now), fields_of(then)])
    # An owner that has been deleted since would take the object with it.
    for path in (("metadata", "ownerReferences"), ("metadata", "finalizers"), *ownership.left_alone):
        fields = fieldsets.without(fields, *path)
    # Owning a null, such as an empty projected volume's sources, would make the next apply drop the whole parent.
    desired = with_original_strategy(normalised(owned_part(old, fields)))
    if is_member(old, applyset) or not hook_of(now):
        desired["metadata"]["labels"] = {**dig(desired, "metadata", "labels", default={}), PART_OF: applyset}
    return desired
