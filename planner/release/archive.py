"""A release's Secrets: its revisions and undo logs. Each is created once, whole, and its content never changes."""

import base64
import hashlib
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext, suppress

from planner.cluster.client import Cluster, Query
from planner.cluster.errors import AlreadyExists, NotFound
from planner.cluster.reads import try_list
from planner.kube.objects import Address, Manifest, Ref, annotations_of, dig, labels_of, name_of, stub, uid_of
from planner.release import format_1, formats
from planner.release.contents import Revision, UndoEntries
from planner.release.formats import DamagedError
from planner.release.model import Open, ReleaseState, transactions_of
from planner.release.names import REVISION_NUMBER, REVISION_OF, revision_name, set_id, undo_log_prefix
from planner.release.operations import OperationKind
from planner.release.record import Author, HistoryEntry, Outcome

_PART_SIZE = 900_000  # A Secret holds at most 1 MiB.
_PREFIX = "planner.dev/"
_PARTS = f"{_PREFIX}parts"
_OUTCOME = f"{_PREFIX}outcome"


class Archive:
    """Reads and writes the Secrets of one release.

    A revision's annotations repeat its line of history. The record alone is believed while it exists; the
    annotations are the evidence from which a lost record is rebuilt.
    """

    def __init__(self, cluster: Cluster, name: str, namespace: str) -> None:
        self._cluster, self._name, self._namespace = cluster, name, namespace
        self._applyset = set_id(name, namespace)

    def index(self) -> list[Manifest]:
        """Returns the metadata of the release's Secrets, or nothing if these credentials may not list them."""
        query = Query("v1", "Secret", self._namespace, labels=f"{REVISION_OF}={self._applyset}")
        return try_list(self._cluster, query, metadata_only=True) or []

    def revision(self, number: int) -> Revision | None:
        """Returns None if the revision is missing or damaged."""
        content = self.content(revision_name(self._name, number))
        if content is None or content["format"] > 1:
            return None if content is None else formats.load_revision(content)
        return None if format_1.is_partial(content) else format_1.revision(content, self._applyset)

    def undo_entries(self, state: Open) -> UndoEntries | None:
        """Returns the objects in the open transaction's undo log, or None if its Secret is missing or damaged."""
        if (name := state.transaction.undo.secret) is None:
            return {}
        if (content := self.content(name)) is None:
            return None
        if content["format"] > 1:
            return formats.load_undo_entries(content["entries"])
        current = self.revision(state.record.revision) if state.record.current else None
        return format_1.undo_entries(content, set(map(Ref.of, current.objects)) if current else ())

    def content(self, name: str) -> Manifest | None:
        address = Address("v1", "Secret", self._namespace, name)
        if (head := self._cluster.get(address)) is None:
            return None
        rest = [self._cluster.get(address._replace(name=part)) for part in _part_names(head)]
        try:
            data = b"".join(base64.b64decode(dig(part, "data", "part", default="")) for part in (head, *rest))
            return formats.unpack(data, address.ref)
        except DamagedError:
            return None

    def add_revision(self, entry: HistoryEntry, revision: Revision) -> None:
        """Stores a revision, unless an interrupted run of the same transaction has done so."""
        name = revision_name(self._name, entry.revision)
        with suppress(AlreadyExists):
            self._create(name, entry.revision, formats.dump_revision(revision), _annotations(entry))

    def add_undo_log(self, state: Open, entries: UndoEntries) -> None:
        """Stores the entries under the name that the state gives, with the state itself in case the record is lost."""
        transaction = state.transaction
        content = {"entries": formats.dump_undo_entries(entries), "record": formats.dump_state(state)}
        self._create(str(transaction.undo.secret), transaction.target.number, content, {})

    def copy_outcomes(self, index: Sequence[Manifest], history: Sequence[HistoryEntry]) -> None:
        """Brings the revisions' annotations into line with this history."""
        annotated = {entry.revision: entry for entry in history_in(index)}
        for entry in history:
            if entry.revision in annotated and annotated[entry.revision].outcome is not entry.outcome:
                address = Address("v1", "Secret", self._namespace, revision_name(self._name, entry.revision))
                with suppress(NotFound):
                    self._cluster.patch(address, {"metadata": {"annotations": _annotations(entry)}})

    def delete_unused(self, index: Sequence[Manifest], state: ReleaseState) -> None:
        """Deletes the revisions that have left the history, and the undo logs that no transaction refers to."""
        used = {revision_name(self._name, entry.revision) for entry in state.record.history}
        used.update(each.undo.secret for each in transactions_of(state) if each.undo.secret)
        # In order of name, a Secret goes before its further parts, so what is left is always whole.
        for secret in sorted(index, key=name_of):
            if not _belongs_to(name_of(secret), used):
                self._cluster.delete(Address.of(secret), uid=uid_of(secret))

    def delete_undo_log(self, name: str) -> None:
        for secret in sorted(self.index(), key=name_of):
            if _belongs_to(name_of(secret), [name]):
                self._cluster.delete(Address.of(secret), uid=uid_of(secret))

    def undo_logs_in(self, index: Sequence[Manifest]) -> list[str]:
        prefix = undo_log_prefix(self._name)
        return [name_of(each) for each in index if name_of(each).startswith(prefix) and _PARTS in annotations_of(each)]

    def _create(self, name: str, number: int, content: Manifest, annotations: Mapping[str, str]) -> None:
        """Further parts are named by their content and written first, so that a kill never leaves half of one."""
        data = formats.pack(content)
        first, *rest = (data[start : start + _PART_SIZE] for start in range(0, len(data), _PART_SIZE))
        parts = {f"{name}.{hashlib.sha256(chunk).hexdigest()[:10]}": chunk for chunk in rest}
        labels = {REVISION_OF: self._applyset, REVISION_NUMBER: str(number)}
        for part, chunk in (*parts.items(), (name, first)):
            notes = {"annotations": {**annotations, _PARTS: ",".join(parts)}} if part == name else {}
            secret = stub(Address("v1", "Secret", self._namespace, part), labels=labels, **notes)
            body = {"type": "planner.dev/revision", "data": {"part": base64.b64encode(chunk).decode()}}
            with suppress(AlreadyExists) if part in parts else nullcontext():
                self._cluster.create(secret | body)


def history_in(index: Sequence[Manifest]) -> list[HistoryEntry]:
    """Returns the history as the revisions' annotations tell it, oldest first."""
    entries = [
        HistoryEntry(
            revision=int(labels_of(secret)[REVISION_NUMBER]),
            operation=OperationKind(values[f"{_PREFIX}operation"]),
            outcome=Outcome(values[_OUTCOME]),
            version=values[f"{_PREFIX}version"] or None,
            started=values[f"{_PREFIX}started"],
            message=values[f"{_PREFIX}message"],
            author=Author(*(values.get(_PREFIX + key, "") for key in Author._fields)),
        )
        for secret in index
        if _OUTCOME in (values := annotations_of(secret))
    ]
    return sorted(entries, key=lambda entry: entry.revision)


def _annotations(entry: HistoryEntry) -> dict[str, str]:
    values = {
        "operation": entry.operation.value,
        "outcome": entry.outcome.value,
        "version": entry.version or "",
        "started": entry.started,
        "message": entry.message,
        **{key: value for key, value in entry.author._asdict().items() if value},
    }
    return {_PREFIX + key: value for key, value in values.items()}


def _part_names(head: Manifest) -> list[str]:
    return [name for name in annotations_of(head).get(_PARTS, "").split(",") if name]


def _belongs_to(name: str, heads: Collection[str]) -> bool:
    return name in heads or name.rpartition(".")[0] in heads
