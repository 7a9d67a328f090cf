"""A release's history. Each revision is compressed into one Secret, or several where it is large."""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from planner.cluster.client import Cluster
from planner.cluster.errors import ClusterError
from planner.errors import PlannerError
from planner.kube.objects import Address, Manifest, Ref, annotations_of, dig, labels_of, stub, uid_of
from planner.release.formats import pack, rules_content, rules_from, unpack
from planner.release.names import REVISION_OF, revision_address, set_id
from planner.release.record import Operation, Outcome, Record
from planner.render.release import BundleRules

HISTORY_LENGTH = 10
_PART_SIZE = 900_000  # A Secret holds at most 1 MiB.
_NUMBER = "planner.dev/revision"
_PREFIX = "planner.dev/"


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    """A line of history. It lives in the Secret's annotations, so listing history reads no content."""

    number: int
    operation: Operation
    outcome: Outcome
    version: str | None
    started: str
    message: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Content:
    bundle: str | None
    version: str | None
    objects: tuple[Manifest, ...]
    rules: BundleRules
    one_way: bool
    before: Mapping[Ref, Manifest | None]  # The live state before the first write; None where there was no object.


def write_revision(cluster: Cluster, record: Record, summary: Summary, content: Content) -> None:
    """Further parts are named by their content and written first, so a kill never leaves half a revision."""
    data = pack(
        {
            "bundle": content.bundle,
            "version": content.version,
            "objects": content.objects,
            "rules": rules_content(content.rules),
            "oneWay": content.one_way,
            "before": list(content.before.items()),
        }
    )
    head = revision_address(record.name, record.namespace, summary.number)
    chunks = [data[start : start + _PART_SIZE] for start in range(0, len(data), _PART_SIZE)]
    names = [f"{head.name}.{hashlib.sha256(chunk).hexdigest()[:10]}" for chunk in chunks[1:]]
    labels = {REVISION_OF: set_id(record.name, record.namespace), _NUMBER: str(summary.number)}
    for name, chunk in zip(names, chunks[1:], strict=True):
        cluster.apply(_secret(head._replace(name=name), chunk, labels=labels))
    annotations = {**_annotations(summary), f"{_PREFIX}parts": ",".join(names)}
    cluster.apply(_secret(head, chunks[0], labels=labels, annotations=annotations))


def mark_revision(cluster: Cluster, record: Record, number: int, outcome: Outcome, message: str) -> None:
    annotations = {f"{_PREFIX}outcome": outcome, f"{_PREFIX}message": message[:1000]}
    cluster.patch(revision_address(record.name, record.namespace, number), {"metadata": {"annotations": annotations}})


def read_content(cluster: Cluster, record: Record, number: int) -> Content | None:
    address = revision_address(record.name, record.namespace, number)
    head = cluster.get(address)
    if head is None:
        return None
    parts = [head]
    for name in filter(None, annotations_of(head).get(f"{_PREFIX}parts", "").split(",")):
        if (part := cluster.get(address._replace(name=name))) is None:
            raise PlannerError(
                f"revision {number} of {record.name} has lost its part {name}",
                remedy=f"restore that Secret from a backup, or delete {address.ref}",
            )
        parts.append(part)
    stored = unpack(b"".join(base64.b64decode(dig(part, "data", "part", default="")) for part in parts), address.ref)
    return Content(
        bundle=stored["bundle"],
        version=stored["version"],
        objects=tuple(stored["objects"]),
        rules=rules_from(stored["rules"]),
        one_way=stored["oneWay"],
        before={Ref(*ref): manifest for ref, manifest in stored["before"]},
    )


def applied_input(cluster: Cluster, record: Record) -> dict[Ref, Manifest] | None:
    """The objects of the last revision that was applied in full. None if there is none, or it is damaged."""
    try:
        content = read_content(cluster, record, record.revision)
    except ClusterError:
        raise
    except PlannerError:
        return None
    return {Ref.of(manifest): manifest for manifest in content.objects} if content else None


def read_history(cluster: Cluster, record: Record) -> list[Summary]:
    heads = [secret for secret in _secrets(cluster, record) if f"{_PREFIX}outcome" in annotations_of(secret)]
    return sorted((_summary(head) for head in heads), key=lambda summary: summary.number)


def trim_history(cluster: Cluster, record: Record) -> None:
    """Keeps the newest revisions, the applied one however many attempts have followed it, and a rollback's aim."""
    if record.attempts > HISTORY_LENGTH:
        aim = (record.attempt and record.attempt.returning_to) or record.revision
        _delete_except(cluster, record, {record.revision, aim, *range(record.attempts, 0, -1)[:HISTORY_LENGTH]})


def delete_history(cluster: Cluster, record: Record) -> None:
    _delete_except(cluster, record, set())


def _delete_except(cluster: Cluster, record: Record, kept: set[int]) -> None:
    # By name, so that a head goes before its parts.
    for secret in sorted(_secrets(cluster, record), key=Ref.of):
        if int(labels_of(secret)[_NUMBER]) not in kept:
            cluster.delete(Address.of(secret), uid=uid_of(secret))


def _secrets(cluster: Cluster, record: Record) -> list[Manifest]:
    labels = f"{REVISION_OF}={set_id(record.name, record.namespace)}"
    return cluster.list("v1", "Secret", record.namespace, labels=labels, metadata_only=True)


def _secret(address: Address, chunk: bytes, **metadata: object) -> Manifest:
    data = {"part": base64.b64encode(chunk).decode()}
    return {**stub(address, **metadata), "type": "planner.dev/revision", "data": data}


def _annotations(summary: Summary) -> dict[str, str]:
    values = {
        "operation": summary.operation,
        "outcome": summary.outcome,
        "version": summary.version or "",
        "started": summary.started,
        "message": summary.message,
    }
    return {_PREFIX + key: value for key, value in values.items()}


def _summary(head: Manifest) -> Summary:
    values = {key.removeprefix(_PREFIX): value for key, value in annotations_of(head).items()}
    return Summary(
        number=int(labels_of(head)[_NUMBER]),
        operation=Operation(values["operation"]),
        outcome=Outcome(values["outcome"]),
        version=values["version"] or None,
        started=values["started"],
        message=values["message"],
    )
