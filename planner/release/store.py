"""Reads and writes a release's record, a ConfigMap that is also the parent of the release's ApplySet."""

import base64
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from planner import __version__
from planner.cluster.client import Cluster
from planner.cluster.errors import AlreadyExists, Conflict, Forbidden, NotFound
from planner.cluster.reads import gather
from planner.errors import PlannerError
from planner.kube.applyset import SET_ID
from planner.kube.objects import Address, Manifest, Ref, dig, name_of, stub, uid_of
from planner.reasons import Reason
from planner.release import format_1, formats
from planner.release.archive import Archive, history_in
from planner.release.model import Absent, ReleaseState, transactions_of
from planner.release.names import RECORD_PREFIX, record_address, revision_name, set_id
from planner.release.rebuild import rebuild
from planner.release.record import Record

_KEY = "record.json.gz"


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredRelease:
    """A release's state as it was last read or written."""

    state: ReleaseState
    config_map: Manifest | None = None  # None if the cluster has no record.
    revisions: frozenset[int] = frozenset()  # The revisions whose Secrets were there when it was read.
    undo_logs: frozenset[str] = frozenset()  # The names of the undo logs' Secrets, likewise.

    @property
    def has_unused_undo_log(self) -> bool:
        """Whether a kill has left one behind. It may hold the values of Secrets that have since been rotated."""
        return bool(self.undo_logs - {each.undo.secret for each in transactions_of(self.state)})

    @property
    def is_rebuilt(self) -> bool:
        return self.config_map is None and self.exists

    @property
    def exists(self) -> bool:
        return self.config_map is not None or bool(self.state.record.history)


def load(cluster: Cluster, name: str, namespace: str) -> StoredRelease:
    """Returns the stored state: migrated if it is in an older format, and rebuilt if the record is lost."""
    archive = Archive(cluster, name, namespace)
    answers: list[Any] = gather(cluster, lambda: cluster.get(record_address(name, namespace)), archive.index)
    config_map, index = answers
    history, state = history_in(index), Absent(Record(name=name, namespace=namespace))
    stored = StoredRelease(
        state=state,
        config_map=config_map,
        revisions=frozenset(e.revision for e in history),
        undo_logs=frozenset(archive.undo_logs_in(index)),
    )
    if config_map is None:
        with suppress(Forbidden):  # Credentials that may not read the Secrets cannot apply either.
            return replace(stored, state=rebuild(cluster, name, namespace, index) if index else state)
        return stored
    content = formats.unpack(base64.b64decode(_data(config_map)), Ref.of(config_map))
    if content["format"] > 1:
        return replace(stored, state=formats.load_state(content, name, namespace))
    unfinished = None
    with suppress(Forbidden):
        if number := format_1.unfinished_revision(content):
            unfinished = archive.content(revision_name(name, number))
    return replace(stored, state=format_1.migrate(content, name, namespace, history, unfinished))


def save(cluster: Cluster, stored: StoredRelease, state: ReleaseState) -> StoredRelease:
    """Writes the record, on condition that nobody else has written it since `stored` was read.

    This is the release's one commit point. The lock is only a promise between clients, and the server checks this.
    """
    seen = stored.config_map
    state = replace(state, record=replace(state.record, uid=uid_of(seen) if seen else None))
    wanted = _config_map(state)
    while True:
        try:
            if seen is None:
                return replace(stored, state=state, config_map=cluster.create(wanted))
            version = {"resourceVersion": seen["metadata"]["resourceVersion"]}
            written = cluster.patch(Address.of(wanted), wanted | {"metadata": wanted["metadata"] | version})
            return replace(stored, state=state, config_map=written)
        except (AlreadyExists, Conflict, NotFound):
            now = cluster.get(Address.of(wanted))
            if now and _data(now) == _data(wanted):  # The write was made, and only its answer was lost.
                return replace(stored, state=state, config_map=now)
            if not (now and seen and (uid_of(now), _data(now)) == (uid_of(seen), _data(seen))):
                raise PlannerError(
                    f"someone else has changed the record of {state.record.name}; nothing more was written",
                    remedy=f"see `planner status {state.record.name}`, then run the command again",
                    reason=Reason.RECORD_CHANGED,
                ) from None
            seen = now  # Only its labels or annotations were changed.


def delete(cluster: Cluster, stored: StoredRelease) -> None:
    if stored.config_map:
        cluster.delete(Address.of(stored.config_map), uid=uid_of(stored.config_map))


def list_releases(cluster: Cluster) -> list[tuple[str, str]]:
    """Returns the name and namespace of every release that these credentials can see across the cluster."""
    try:
        return releases_in(cluster, "")
    except Forbidden:
        return []


def releases_in(cluster: Cluster, namespace: str) -> list[tuple[str, str]]:
    parents = cluster.list("v1", "ConfigMap", namespace, labels=SET_ID, metadata_only=True)
    records = (parent for parent in parents if name_of(parent).startswith(RECORD_PREFIX))
    return sorted((name_of(each).removeprefix(RECORD_PREFIX), each["metadata"]["namespace"]) for each in records)


def _config_map(state: ReleaseState) -> Manifest:
    record = state.record
    kinds = {f"{ref.kind}.{ref.group}".rstrip(".") for ref in record.inventory}
    namespaces = {ref.namespace for ref in record.inventory} - {"", record.namespace}
    parent = stub(
        record_address(record.name, record.namespace),
        labels={SET_ID: set_id(record.name, record.namespace)},
        annotations={
            "applyset.kubernetes.io/tooling": f"planner/v{__version__}",
            "applyset.kubernetes.io/contains-group-kinds": ",".join(sorted(kinds)),
            "applyset.kubernetes.io/additional-namespaces": ",".join(sorted(namespaces)),
        },
    )
    return parent | {"binaryData": {_KEY: base64.b64encode(formats.pack(formats.dump_state(state))).decode()}}


def _data(config_map: Manifest) -> str:
    return str(dig(config_map, "binaryData", _KEY, default=""))
