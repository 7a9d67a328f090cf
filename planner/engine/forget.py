"""`forget`: planner lets go of a release, and everything keeps running."""

from collections.abc import Callable

from planner.cluster.client import Cluster
from planner.cluster.errors import Conflict, NotFound
from planner.cluster.lock import Lock
from planner.diff.normalize import CONFIG_BASELINE
from planner.diff.ownership import managers
from planner.engine.health import read_members
from planner.engine.load import load
from planner.engine.ways_out import way_back
from planner.errors import PlannerError
from planner.kube.applyset import PART_OF, is_applier, is_member
from planner.kube.objects import Address, Manifest, uid_of
from planner.kube.strategy import is_held
from planner.reasons import Reason
from planner.release import store
from planner.release.archive import Archive
from planner.release.model import Absent, Halted, Open, ReleaseState
from planner.release.names import lock_address, set_id
from planner.release.record import Record
from planner.release.state import command_for

_PATIENCE = 60.0
# An object with no managers at all gets one from its next server-side apply, `before-first-apply`, which owns every
# field, and with which that very apply conflicts. This entry prevents that. The annotation that it names is never set.
_NOBODY = {
    "manager": "forgotten-by-planner",
    "operation": "Update",
    "fieldsType": "FieldsV1",
    "fieldsV1": {"f:metadata": {"f:annotations": {"f:planner.dev/forgotten": {}}}},
}


def objects_to_let_go(cluster: Cluster, state: ReleaseState) -> list[Manifest]:
    """Returns the release's live objects. Raises if another tool could not go on from the state that they are in."""
    record, live = state.record, read_members(cluster, state)
    if hidden := sorted(record.inventory.keys() - live.keys()):
        problem = f"these credentials cannot read {hidden[0]}, which is part of {record.name}"
        raise PlannerError(problem, remedy="use those that apply the release", reason=Reason.FORBIDDEN)
    members = [each for each in live.values() if each and is_member(each, set_id(record.name, record.namespace))]
    held = next((Address.of(each).ref for each in members if is_held(each)), None)
    if isinstance(state, Open) and (held or not isinstance(state, Halted)):
        remedy = f"finish it with `planner {command_for(state.transaction)}`, or give it up: {way_back(cluster, state)}"
        problem = f"the {state.transaction.operation} of {record.name} is not finished"
        raise PlannerError(problem, remedy=remedy, reason=Reason.OPERATION_UNFINISHED)
    if held:
        problem = f"{held} has nodes left on an old pod, and is held at OnDelete; no other tool would roll them"
        raise PlannerError(problem, remedy="`planner apply` once they can be reached", reason=Reason.NODES_LEFT)
    return members


def forget(cluster: Cluster, record: Record, on_wait: Callable[[str], None]) -> int:
    """Returns how many objects it let go of. The record goes last, so after a kill the same command does the rest."""
    lock = Lock(cluster, lock_address(record.name, record.namespace), record.name, retry_timeout=_PATIENCE)
    try:
        lock.acquire(on_wait)
        writer = cluster.with_policy(retry_timeout=_PATIENCE, before_write=lock.check)
        stored, state = load(writer, record.name, record.namespace)
        members = objects_to_let_go(writer, state)
        writer.map(lambda live: _let_go(writer, live), members)
        archive = Archive(writer, record.name, record.namespace)
        archive.delete_unused(archive.index(), Absent(Record(name=record.name, namespace=record.namespace)))
        store.delete(writer, stored)
    finally:
        lock.release()
    return len(members)


def _let_go(cluster: Cluster, seen: Manifest) -> None:
    address = Address.of(seen)
    while (live := cluster.get(address)) and uid_of(live) == uid_of(seen):
        others = [entry for entry in managers(live) if not is_applier(entry)]
        metadata = {
            "resourceVersion": live["metadata"]["resourceVersion"],
            "labels": {PART_OF: None},
            "annotations": {CONFIG_BASELINE: None},
            "managedFields": others or [_NOBODY | {"apiVersion": live["apiVersion"]}],
        }
        try:
            cluster.patch(address, {"metadata": metadata})
            return
        except (Conflict, NotFound):
            continue
