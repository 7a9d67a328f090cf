"""The stored form of records, revisions and undo logs: compressed JSON with a format number.

This is format 2. release/format_1.py reads the one before.
"""

import gzip
import json
import zlib
from collections.abc import Iterable
from typing import Any

from planner.errors import PlannerError
from planner.health.canary import Canary
from planner.health.rules import HealthRule
from planner.kube.objects import Address, Manifest, Ref
from planner.reasons import known_reason
from planner.release.contents import EarlierTemplate, Revision, UndoEntries, UndoEntry
from planner.release.model import (
    Absent,
    Applying,
    Deployed,
    Halted,
    Open,
    Paused,
    ReleaseState,
    Restoring,
    Uninstalling,
)
from planner.release.operations import OperationKind
from planner.release.record import (
    Author,
    HistoryEntry,
    Inventory,
    InventoryEntry,
    Outcome,
    Progress,
    Record,
    RevisionInfo,
    Transaction,
    UndoLog,
)
from planner.render.release import BundleRules
from planner.render.rollout_keys import RolloutKeys

FORMAT = 2


class DamagedError(PlannerError):
    """Something that planner stored can no longer be read."""


def pack(content: Manifest) -> bytes:
    text = json.dumps({"format": FORMAT, **content}, separators=(",", ":"))
    return gzip.compress(text.encode(), compresslevel=6, mtime=0)


def unpack(data: bytes, stored_in: Ref) -> Manifest:
    try:
        content: Manifest = json.loads(gzip.decompress(data))
        is_newer = content["format"] > FORMAT
    except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError):
        raise DamagedError(
            f"{stored_in} is damaged: planner cannot read it",
            remedy="restore it from a backup, or delete it and apply again; the release's objects are not affected",
        ) from None
    if is_newer:
        raise PlannerError(
            f"{stored_in} was written by a newer planner, in format {content['format']}", remedy="upgrade planner"
        )
    return content


def dump_state(state: ReleaseState) -> Manifest:
    record = state.record
    content: Manifest = {
        "state": type(state).__name__,
        "uid": record.uid,
        "current": record.current and _dump_info(record.current),
        "lastRevision": record.last_revision,
        "inventory": [[*entry.address, entry.uid] for _, entry in sorted(record.inventory.items())],
        "history": [
            [e.revision, e.operation, e.outcome, e.version, e.started, e.message, *e.author] for e in record.history
        ],
        "failedAttempt": record.failed_attempt,
    }
    if isinstance(state, Open):
        content["transaction"] = _dump_transaction(state.transaction)
    if isinstance(state, Halted):
        content |= {"fullyWritten": state.is_fully_written, "templateHashes": sorted(state.template_hashes.items())}
        content["cause"] = state.cause
    if isinstance(state, Restoring):
        content["culprit"] = state.culprit
    return content


def load_state(content: Manifest, name: str, namespace: str) -> ReleaseState:
    record = Record(
        name=name,
        namespace=namespace,
        uid=content["uid"],
        current=content["current"] and _load_info(content["current"]),
        last_revision=content["lastRevision"],
        inventory=load_inventory(content["inventory"]),
        history=tuple(
            HistoryEntry(
                revision=revision,
                operation=OperationKind(operation),
                outcome=Outcome(outcome),
                version=version,
                started=started,
                message=message,
                author=Author(*author),
            )
            for revision, operation, outcome, version, started, message, *author in content["history"]
        ),
        failed_attempt=content["failedAttempt"],
    )
    if "transaction" not in content:
        return Deployed(record) if record.current else Absent(record)
    transaction = _load_transaction(content["transaction"])
    match content["state"]:
        case "Halted":
            cause = known_reason(content["cause"]) if content.get("cause") else None
            return Halted(
                record, transaction, content["fullyWritten"], load_by_ref(content["templateHashes"]), cause=cause
            )
        case "Restoring":
            return Restoring(record, transaction, Ref(*content["culprit"]))
        case "Paused":
            return Paused(record, transaction)
        case "Uninstalling":
            return Uninstalling(record, transaction)
    return Applying(record, transaction)


def dump_revision(revision: Revision) -> Manifest:
    return {
        "bundle": revision.bundle,
        "version": revision.version,
        "objects": revision.objects,
        "rules": _dump_rules(revision.rules),
        "oneWay": revision.one_way,
        "adopted": sorted(revision.adopted.items()),
    }


def load_revision(content: Manifest) -> Revision:
    return Revision(
        bundle=content["bundle"],
        version=content["version"],
        objects=tuple(content["objects"]),
        rules=load_rules(content["rules"]),
        one_way=content["oneWay"],
        adopted=load_by_ref(content["adopted"]),
    )


def dump_undo_entries(entries: UndoEntries) -> list[Manifest]:
    return [
        {
            "ref": ref,
            "before": entry.before,
            "wasInInventory": entry.was_in_inventory,
            "pods": sorted(entry.pod_uids),
            "earlierTemplates": [[each.template, sorted(each.nodes)] for each in entry.earlier_templates],
        }
        for ref, entry in entries.items()
    ]


def load_undo_entries(rows: Iterable[Manifest]) -> UndoEntries:
    return {
        Ref(*row["ref"]): UndoEntry(
            before=row["before"],
            was_in_inventory=row["wasInInventory"],
            pod_uids=frozenset(row["pods"]),
            earlier_templates=tuple(EarlierTemplate(t, frozenset(nodes)) for t, nodes in row["earlierTemplates"]),
        )
        for row in rows
    }


def load_inventory(rows: Iterable[Any]) -> Inventory:
    entries = (InventoryEntry(Address(*row[:4]), row[4]) for row in rows)
    return {entry.address.ref: entry for entry in entries}


def load_refs(rows: Iterable[Any]) -> frozenset[Ref]:
    return frozenset(Ref(*row) for row in rows)


def load_by_ref(rows: Iterable[Any]) -> dict[Ref, Any]:
    return {Ref(*ref): value for ref, value in rows}


def load_rules(content: Manifest) -> BundleRules:
    return BundleRules(
        waves=load_by_ref(content["waves"]),
        health=tuple(
            HealthRule(group=group, kind=kind, path=tuple(path), ready=tuple(ready), failed=tuple(failed))
            for group, kind, path, ready, failed in content["health"]
        ),
        soak=content["soak"],
        drain=load_refs(content["drain"]),
        create_only=load_refs(content["createOnly"]),
        secret_env=frozenset(content["secretEnv"]),
        targets=tuple(content.get("targets", ())),
        ignored={Ref(*ref): tuple(paths) for ref, paths in content.get("ignored", ())},
        rollout=RolloutKeys.from_json(content.get("rollout", {})),
    )


def _dump_rules(rules: BundleRules) -> Manifest:
    return {
        "waves": sorted(rules.waves.items()),
        "health": [[rule.group, rule.kind, rule.path, rule.ready, rule.failed] for rule in rules.health],
        "soak": rules.soak,
        "drain": sorted(rules.drain),
        "createOnly": sorted(rules.create_only),
        "secretEnv": sorted(rules.secret_env),
        "targets": rules.targets,
        "ignored": sorted(rules.ignored.items()),
        "rollout": rules.rollout.as_json(),
    }


def _dump_info(info: RevisionInfo) -> Manifest:
    return {
        "number": info.number,
        "bundle": info.bundle,
        "version": info.version,
        "rules": _dump_rules(info.rules),
        "hooksDigest": info.hooks_digest,
        "ttlJobs": sorted(info.ttl_jobs.items()),
        "retained": sorted(info.retained),
        "pendingPrune": sorted(info.pending_prune),
    }


def _load_info(content: Manifest) -> RevisionInfo:
    return RevisionInfo(
        number=content["number"],
        bundle=content["bundle"],
        version=content["version"],
        rules=load_rules(content["rules"]),
        hooks_digest=content["hooksDigest"],
        ttl_jobs=load_by_ref(content["ttlJobs"]),
        retained=load_refs(content["retained"]),
        pending_prune=load_refs(content["pendingPrune"]),
    )


def _dump_transaction(transaction: Transaction) -> Manifest:
    undo, progress = transaction.undo, transaction.progress
    return {
        "operation": transaction.operation,
        "target": _dump_info(transaction.target),
        "digest": transaction.digest,
        "grace": transaction.grace,
        "timeout": transaction.timeout,
        "undo": {"secret": undo.secret, "adopted": sorted(undo.adopted.items()), "lost": undo.is_lost},
        "gated": sorted(progress.gated),
        "restarting": sorted(progress.restarting),
        "reconfigured": sorted(progress.reconfigured.items()),
        "completedTtlJobs": sorted(progress.completed_ttl_jobs.items()),
        "unhealthyBefore": [[ref, sorted(nodes)] for ref, nodes in sorted(progress.unhealthy_before.items())],
        "finishedHooks": sorted(progress.finished_hooks),
        "canaries": [[ref, list(map(Canary.as_json, each))] for ref, each in sorted(progress.canaries.items())],
        "oneWay": transaction.one_way,
        "fromNothing": transaction.is_from_nothing,
        "restartStamp": transaction.restart_stamp,
        "fromRevision": transaction.from_revision,
        "hasPaused": transaction.has_paused,
        "pausedBefore": transaction.paused_before and _dump_transaction(transaction.paused_before),
    }


def _load_transaction(content: Manifest) -> Transaction:
    undo = content["undo"]
    return Transaction(
        operation=OperationKind(content["operation"]),
        target=_load_info(content["target"]),
        digest=content["digest"],
        grace=content["grace"],
        timeout=content["timeout"],
        undo=UndoLog(secret=undo["secret"], adopted=load_by_ref(undo["adopted"]), is_lost=undo["lost"]),
        progress=Progress(
            gated=load_refs(content["gated"]),
            restarting=load_refs(content["restarting"]),
            reconfigured=load_by_ref(content["reconfigured"]),
            completed_ttl_jobs=load_by_ref(content["completedTtlJobs"]),
            unhealthy_before={Ref(*ref): frozenset(nodes) for ref, nodes in content["unhealthyBefore"]},
            finished_hooks=frozenset(content["finishedHooks"]),
            canaries={Ref(*ref): tuple(map(Canary.from_json, rows)) for ref, rows in content.get("canaries", ())},
        ),
        one_way=content["oneWay"],
        is_from_nothing=content["fromNothing"],
        restart_stamp=content["restartStamp"],
        from_revision=content["fromRevision"],
        has_paused=content["hasPaused"],
        paused_before=content["pausedBefore"] and _load_transaction(content["pausedBefore"]),
    )
