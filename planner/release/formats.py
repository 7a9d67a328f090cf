"""The stored form of records and revisions: versioned JSON, compressed. Every key here is kept for ever."""

import gzip
import json
import zlib
from collections.abc import Iterable
from typing import Any

from planner.errors import PlannerError
from planner.health.rules import HealthRule
from planner.kube.objects import Address, Manifest, Ref
from planner.release.record import Attempt, Member, Operation, Outcome, Record
from planner.render.release import BundleRules

FORMAT = 1


def pack(content: Manifest) -> bytes:
    text = json.dumps({"format": FORMAT, **content}, separators=(",", ":"))
    return gzip.compress(text.encode(), compresslevel=6, mtime=0)


def unpack(data: bytes, stored_in: Ref) -> Manifest:
    try:
        content: Manifest = json.loads(gzip.decompress(data))
        is_newer = content["format"] > FORMAT
    except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError):
        raise PlannerError(
            f"{stored_in} is damaged: planner cannot read it",
            remedy="restore it from a backup, or delete it and apply again; the release's objects are not affected",
        ) from None
    if is_newer:
        raise PlannerError(
            f"{stored_in} was written by a newer planner, in format {content['format']}", remedy="upgrade planner"
        )
    return content


def record_content(record: Record) -> Manifest:
    return {
        "bundle": record.bundle,
        "version": record.version,
        "revision": record.revision,
        "attempts": record.attempts,
        "members": [[*member.address, member.uid] for _, member in sorted(record.members.items())],
        "kept": sorted(record.kept),
        "expiring": sorted(record.expiring.items()),
        "rules": rules_content(record.rules),
        "hooksDigest": record.hooks_digest,
        "attempt": record.attempt and _attempt_content(record.attempt),
    }


def record_from(content: Manifest, name: str, namespace: str) -> Record:
    members = [Member(Address(*row[:4]), row[4]) for row in content["members"]]
    return Record(
        name=name,
        namespace=namespace,
        bundle=content["bundle"],
        version=content["version"],
        revision=content["revision"],
        attempts=content["attempts"],
        members={member.address.ref: member for member in members},
        kept=_refs(content["kept"]),
        expiring=_digests(content["expiring"]),
        rules=rules_from(content["rules"]),
        hooks_digest=content["hooksDigest"],
        attempt=content["attempt"] and _attempt_from(content["attempt"]),
    )


def rules_content(rules: BundleRules) -> Manifest:
    return {
        "waves": sorted(rules.waves.items()),
        "health": [[rule.group, rule.kind, rule.path, rule.ready, rule.failed] for rule in rules.health],
        "soak": rules.soak,
        "drain": sorted(rules.drain),
        "createOnly": sorted(rules.create_only),
        "secretEnv": sorted(rules.secret_env),
        **({"targets": rules.targets} if rules.targets else {}),
    }


def rules_from(content: Manifest) -> BundleRules:
    return BundleRules(
        waves={Ref(*ref): wave for ref, wave in content["waves"]},
        health=tuple(
            HealthRule(group=group, kind=kind, path=tuple(path), ready=tuple(ready), failed=tuple(failed))
            for group, kind, path, ready, failed in content["health"]
        ),
        soak=content["soak"],
        drain=_refs(content["drain"]),
        create_only=_refs(content["createOnly"]),
        secret_env=frozenset(content["secretEnv"]),
        targets=tuple(content.get("targets", ())),
    )


def _attempt_content(attempt: Attempt) -> Manifest:
    optional = {
        "podsLeft": sorted(attempt.pods_left.items()),
        "expiring": sorted(attempt.expiring.items()),
        "adopted": sorted(attempt.adopted),
    }
    return {
        "revision": attempt.revision,
        "operation": attempt.operation,
        "version": attempt.version,
        "digest": attempt.digest,
        "grace": attempt.grace,
        "timeout": attempt.timeout,
        "outcome": attempt.outcome,
        "touched": sorted(attempt.touched),
        "restarting": sorted(attempt.restarting),
        "unwritten": attempt.unwritten,
        "damaged": [[ref, sorted(nodes)] for ref, nodes in sorted(attempt.damaged.items())],
        "hooksDone": sorted(attempt.hooks_done),
        "restartedAt": attempt.restarted_at,
        "returningTo": attempt.returning_to,
        **{key: value for key, value in optional.items() if value},
    }


def _attempt_from(content: Manifest) -> Attempt:
    return Attempt(
        revision=content["revision"],
        operation=Operation(content["operation"]),
        version=content["version"],
        digest=content["digest"],
        grace=content["grace"],
        timeout=content["timeout"],
        outcome=Outcome(content["outcome"]),
        touched=_refs(content["touched"]),
        restarting=_refs(content["restarting"]),
        unwritten=content["unwritten"],
        damaged={Ref(*ref): frozenset(nodes) for ref, nodes in content["damaged"]},
        hooks_done=frozenset(content["hooksDone"]),
        restarted_at=content["restartedAt"],
        returning_to=content["returningTo"],
        pods_left=_digests(content.get("podsLeft", ())),
        expiring=_digests(content.get("expiring", ())),
        adopted=_refs(content.get("adopted", ())),
    )


def _refs(rows: Iterable[Any]) -> frozenset[Ref]:
    return frozenset(Ref(*row) for row in rows)


def _digests(rows: Iterable[Any]) -> dict[Ref, str]:
    return {Ref(*ref): digest for ref, digest in rows}
