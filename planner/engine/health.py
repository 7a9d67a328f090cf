"""The health of each object of a release, worked out from the cluster as it is now."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from planner.cluster.client import Cluster
from planner.cluster.reads import ListCache, find_live, look_up_configuration, served_address, trimmed
from planner.cluster.related import RelatedObjectsReader, shipped_drivers
from planner.diff.release_diff import LiveObjects
from planner.engine.node_rollouts import read_node_rollouts
from planner.health.assess import assess, has_health
from planner.health.node_rollout import under_node_rollout
from planner.health.rules import HealthRule
from planner.health.verdict import DEFAULT_GRACE, DEFAULT_TIMEOUT, Health, is_overdue
from planner.kube.objects import Address
from planner.kube.pods import is_workload
from planner.kube.scope import is_built_in
from planner.kube.strategy import is_held, is_on_delete
from planner.reasons import Reason
from planner.redact import Redactor
from planner.release.model import Halted, ReleaseState, in_force, transaction_of
from planner.release.names import set_id
from planner.release.state import is_removal


@dataclass(frozen=True, slots=True)
class ObjectStatus:
    address: Address
    state: Health
    reason: Reason
    message: str
    has_symptoms: bool = False  # Something is wrong with it, as against its not being there yet.


@dataclass(frozen=True, slots=True)
class Thresholds:
    """How long an error, and any other symptom, may last before it is a failure. None means the default."""

    grace: float | None = None
    timeout: float | None = None


def read_members(cluster: Cluster, state: ReleaseState, known: LiveObjects | None = None) -> LiveObjects:
    """Returns the inventory's live objects. One that is `known` is read again only if it has a health."""
    record = state.record
    settled = {ref: live for ref, live in (known or {}).items() if not has_health(ref)}
    addresses = [served_address(cluster, e.address) for ref, e in record.inventory.items() if ref not in settled]
    return settled | find_live(cluster, addresses, set_id(record.name, record.namespace))


def judge_release(
    cluster: Cluster, state: ReleaseState, live: LiveObjects, thresholds: Thresholds
) -> list[ObjectStatus]:
    record, info, transaction = state.record, in_force(state), transaction_of(state)
    if isinstance(state, Halted):  # What that run called a failure stays one for as long as it lasts.
        grace = state.transaction.grace if thresholds.grace is None else thresholds.grace
        thresholds = Thresholds(grace, thresholds.timeout or state.transaction.timeout)
    may_be_gone = {
        *(record.current.ttl_jobs if record.current else ()),
        *(transaction.progress.completed_ttl_jobs if transaction else ()),
    }
    unwanted = info.retained | info.pending_prune
    addresses = [
        served_address(cluster, entry.address)
        for ref, entry in record.inventory.items()
        if ref not in unwanted and (live.get(ref) or ref not in may_be_gone)
    ]
    if transaction is None:
        missing = Health.FAILED, "it has been deleted; `planner apply` creates it again"
    else:
        missing = Health.PROGRESSING, "removed" if is_removal(transaction) else "not created yet"
    present = [address for address in addresses if live.get(address.ref, True)]
    found = judge_objects(cluster, present, live, info.rules.health, thresholds, info.rules.secret_env)
    judged = {each.address: each for each in found}
    return [
        judged.get(address) or ObjectStatus(address, missing[0], Reason.MISSING, missing[1], not transaction)
        for address in addresses
    ]


def judge_objects(
    cluster: Cluster,
    addresses: Sequence[Address],
    live: LiveObjects,
    rules: Sequence[HealthRule],
    thresholds: Thresholds,
    secret_env: Collection[str] = (),
) -> list[ObjectStatus]:
    """Judges objects that exist, or that may not be read and so are not in `live`."""
    with_health = [found for address in addresses if has_health(address.ref) and (found := live.get(address.ref))]
    lists = ListCache(cluster, trimmed)
    reader = RelatedObjectsReader(cluster, lists, with_health, shipped_drivers(live))
    node_rollouts, _ = read_node_rollouts(
        cluster, lists, (m for m in with_health if is_on_delete(m) and not is_held(m))
    )
    grace = DEFAULT_GRACE if thresholds.grace is None else thresholds.grace

    def judge(address: Address) -> ObjectStatus:
        ref, manifest = address.ref, live.get(address.ref)
        if not has_health(ref):
            reason, message = (
                (Reason.EXISTS, "exists") if manifest else (Reason.UNREADABLE, "not checked: it cannot be read")
            )
            return ObjectStatus(address, Health.READY, reason, message)
        if manifest is None or (is_workload(ref) and reader.is_blind_to(ref)):
            message = "its pods and revisions cannot be listed with these credentials" if manifest else "cannot be read"
            return ObjectStatus(address, Health.PROGRESSING, Reason.UNREADABLE, message)
        related = reader.read(manifest)
        verdict = assess(manifest, related, rules)
        if ref in node_rollouts:
            verdict = under_node_rollout(verdict, node_rollouts[ref])
        is_late = is_overdue(verdict, related.now, grace=grace, timeout=thresholds.timeout or DEFAULT_TIMEOUT)
        if is_late or verdict.state is Health.FAILED:
            return ObjectStatus(address, Health.FAILED, Reason.UNHEALTHY, verdict.message, has_symptoms=True)
        reason = Reason.NODES_LEFT if is_held(manifest) else Reason.NOT_READY
        if verdict.state is Health.READY:
            reason = Reason.EXISTS if verdict.only_exists else Reason.HEALTHY
        return ObjectStatus(address, verdict.state, reason, verdict.message, bool(verdict.symptoms))

    judged = list(map(judge, addresses))
    failing = (found for each in judged if each.has_symptoms and (found := live.get(each.address.ref)))
    redactor = Redactor([*live.values(), *look_up_configuration(cluster, failing, live)], secret_env)
    # What is said of a healthy built-in object is in planner's own words, so a healthy release is not searched.
    return [
        each if each.state is Health.READY and is_built_in(each.address.ref.group) else redactor.message(each)
        for each in judged
    ]
