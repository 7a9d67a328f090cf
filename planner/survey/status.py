"""A release's state, worked out from the cluster as it is now."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from planner.cluster.client import Cluster
from planner.cluster.errors import Forbidden
from planner.cluster.reads import ListCache, find_live, served_address
from planner.cluster.related import RelatedObjectsReader, shipped_drivers
from planner.diff.reconciler_inventory import find_release, usual_reconciler
from planner.errors import PlannerError
from planner.health.assess import assess, has_health
from planner.health.rules import HealthRule
from planner.health.verdict import DEFAULT_GRACE, DEFAULT_TIMEOUT, Health, Verdict, is_overdue, ready, waiting, worst_of
from planner.kube.objects import Address, Manifest, Ref, annotations_of
from planner.kube.pods import is_workload
from planner.release.lock import current_holder
from planner.release.names import set_id
from planner.release.record import Attempt, Operation, Outcome, Record
from planner.release.store import list_releases, read_record
from planner.render.gitops.marks import VERSION_MARK
from planner.survey.digests import pods_digest
from planner.wording import counted

Found = Mapping[Ref, Manifest | None]


@dataclass(frozen=True, slots=True)
class ObjectStatus:
    address: Address
    state: Health
    message: str
    is_troubled: bool = False  # Failed, or waiting on some sign, as against just not there yet.


@dataclass(frozen=True, slots=True, kw_only=True)
class Status:
    release: str
    namespace: str
    state: Health
    message: str
    version: str | None
    revision: int | None
    objects: tuple[ObjectStatus, ...]
    targets: tuple[str, ...] = ()  # The release's further clusters, which this says nothing about.
    is_edited: bool = False  # Someone has changed a workload since an attempt stopped.


@dataclass(frozen=True, slots=True)
class Patience:
    """How long a bad sign, and any other, may last before it is a failure. None: the default."""

    grace: float | None = None
    timeout: float | None = None


def locate(cluster: Cluster, name: str, namespace: str | None) -> Record | None:
    """With no namespace given, the context's is tried first and then every other."""
    if record := read_record(cluster, name, namespace or cluster.default_namespace):
        return record
    homes = [] if namespace else homes_of(cluster, name)
    if len(homes) > 1:
        raise PlannerError(f"there is a release {name} in each of {', '.join(homes)}", remedy="choose one with -n")
    return read_record(cluster, name, homes[0]) if homes else None


def homes_of(cluster: Cluster, name: str) -> list[str]:
    return [namespace for release, namespace in list_releases(cluster) if release == name]


def no_such_release(cluster: Cluster, name: str, namespace: str | None) -> PlannerError:
    others = [f"{release} (-n {home})" for release, home in list_releases(cluster)]
    remedy = f"the releases here are {', '.join(others[:10])}" if others else "install it with `planner apply`"
    return PlannerError(
        f"there is no release {name}" + (f" in namespace {namespace}" if namespace else ""), remedy=remedy
    )


def read_status(cluster: Cluster, name: str, namespace: str | None, patience: Patience) -> Status:
    if record := locate(cluster, name, namespace):
        return recorded_status(cluster, record, patience)
    found = find_release(cluster, name, namespace)
    if not found:
        raise no_such_release(cluster, name, namespace)
    live = {Ref.of(manifest): manifest for manifest in found}
    objects = _judge(cluster, [Address.of(manifest) for manifest in found], live, (), patience, None)
    state, message = _sum_up(objects)
    reconciler = usual_reconciler(found)
    versions = sorted({annotations_of(manifest).get(VERSION_MARK, "") for manifest in found} - {""})
    return Status(
        release=name,
        namespace=namespace or next((ref.namespace for ref in live if ref.namespace), ""),
        state=state,
        message=f"{message} (applied by {reconciler.tool})" if reconciler else message,
        version=", ".join(versions) or None,
        revision=None,
        objects=objects,
    )


def recorded_status(cluster: Cluster, record: Record, patience: Patience, known: Found | None = None) -> Status:
    """`known` has objects that were read a moment ago. Only those with a health of their own are read again."""
    attempt = record.attempt
    if attempt and attempt.outcome is Outcome.HALTED:
        # What that run called a failure stays one for as long as it lasts.
        patience = Patience(
            attempt.grace if patience.grace is None else patience.grace, patience.timeout or attempt.timeout
        )
    addresses = [served_address(cluster, m.address) for ref, m in record.members.items() if ref not in record.kept]
    settled = {ref: manifest for ref, manifest in (known or {}).items() if not has_health(ref)}
    unknown = [address for address in addresses if address.ref not in settled]
    live = settled | find_live(cluster, unknown, set_id(record.name, record.namespace))
    expiring = {*record.expiring, *(attempt.expiring if attempt else ())}
    addresses = [address for address in addresses if live.get(address.ref) or address.ref not in expiring]
    objects = _judge(cluster, addresses, live, record.rules.health, patience, attempt, shipped_drivers(record.members))
    state, message = _sum_up(objects)
    holder = _holder(cluster, record) if attempt and attempt.outcome is Outcome.UNFINISHED else None
    edited = _edited(record, attempt, live) if attempt else None
    if attempt and (note := _unfinished(record, attempt, state, holder, edited)):
        message = note if state is Health.READY else f"{message}. {note[0].upper()}{note[1:]}"
        # While a run holds the lock, the verdict is its to give.
        state = Health.FAILED if state is Health.FAILED and not holder else Health.PROGRESSING
    has_arrived = attempt is not None and (state is Health.READY or not record.revision)
    return Status(
        release=record.name,
        namespace=record.namespace,
        state=state,
        message=message,
        version=attempt.version if attempt and has_arrived else record.version,
        revision=attempt.revision if attempt and has_arrived else record.revision,
        objects=objects,
        targets=record.rules.targets,
        is_edited=edited is not None,
    )


def _judge(
    cluster: Cluster,
    addresses: Sequence[Address],
    live: Found,
    rules: Sequence[HealthRule],
    patience: Patience,
    attempt: Attempt | None,
    shipped: Sequence[str] = (),
) -> tuple[ObjectStatus, ...]:
    lists = ListCache(cluster)
    judged = [manifest for address in addresses if has_health(address.ref) and (manifest := live.get(address.ref))]
    related_reader = RelatedObjectsReader(cluster, lists, judged, shipped or shipped_drivers(live))
    grace = DEFAULT_GRACE if patience.grace is None else patience.grace

    def verdict_on(ref: Ref) -> Verdict:
        if ref not in live:
            return waiting("cannot be read") if has_health(ref) else ready("not checked: it cannot be read")
        if (manifest := live[ref]) is None:
            if attempt:
                return waiting("removed" if attempt.operation is Operation.UNINSTALL else "not created yet")
            return Verdict(Health.FAILED, "it has been deleted; `planner apply` creates it again")
        if not has_health(ref):
            return ready("exists")
        if is_workload(ref) and related_reader.is_blind_to(ref):
            return waiting("its pods and revisions cannot be listed with these credentials")
        related = related_reader.read(manifest)
        verdict = assess(manifest, related, rules)
        is_failed = is_overdue(verdict, related.now, grace=grace, timeout=patience.timeout or DEFAULT_TIMEOUT)
        return Verdict(Health.FAILED, verdict.message) if is_failed else verdict

    verdicts = ((address, verdict_on(address.ref)) for address in addresses)
    return tuple(
        ObjectStatus(address, v.state, v.message, bool(v.symptoms) or v.state is Health.FAILED)
        for address, v in verdicts
    )


def _sum_up(objects: Sequence[ObjectStatus]) -> tuple[Health, str]:
    state = worst_of({o.state for o in objects})
    if state is Health.READY:
        return state, f"{counted(len(objects), 'object')}, all ready"
    worst = sorted((o for o in objects if o.state is state), key=lambda o: o.message == "not created yet")
    more = f" (and {counted(len(worst) - 1, 'other object')})" if len(worst) > 1 else ""
    return state, f"{worst[0].address.ref}: {worst[0].message}{more}"


def _holder(cluster: Cluster, record: Record) -> str | None:
    try:
        return current_holder(cluster, record.name, record.namespace)
    except Forbidden:
        return "a run whose lock these credentials cannot read"


def _edited(record: Record, attempt: Attempt, live: Found) -> Ref | None:
    """A workload that is no longer as the attempt left it, as after `kubectl rollout undo`."""
    secret_env = record.rules.secret_env
    found = ((ref, digest, live.get(ref)) for ref, digest in attempt.pods_left.items())
    return next((ref for ref, digest, now in found if now and pods_digest(now, secret_env) != digest), None)


def _unfinished(record: Record, attempt: Attempt, state: Health, holder: str | None, edited: Ref | None) -> str | None:
    """What keeps the attempt from being complete, and how to go on."""
    what = f"the {attempt.operation}" + (
        f" to {attempt.version}" if attempt.version not in (None, record.version) else ""
    )
    what = what.replace("install to", "install of")
    is_apply = attempt.operation in (Operation.INSTALL, Operation.UPGRADE)
    again = f"run `planner {'apply' if is_apply else attempt.operation}` again to go on"
    if attempt.outcome is Outcome.PAUSED:
        return f"{what} is paused on request; {again}"
    if attempt.outcome is Outcome.HALTED:
        if edited:
            return f"{what} halted, and someone has since changed {edited}; `planner apply` what should run"
        return f"{what} halted; {again}" if attempt.unwritten or state is not Health.READY else None
    if holder:
        return f"{what} is under way, by {holder}; if that has stopped, {again}"
    return f"{what} was interrupted; {again}"
