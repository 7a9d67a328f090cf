"""A record and a revision with every field set, and their stored form in format 1."""

import base64
import gzip
from pathlib import Path

from planner.health.rules import HealthRule
from planner.kube.objects import Address, Ref
from planner.release.record import Attempt, Member, Operation, Outcome, Record
from planner.release.revisions import Content, Summary
from planner.render.release import BundleRules

NODE = Address("apps/v1", "DaemonSet", "storage", "node")
CLAIM = Address("v1", "PersistentVolumeClaim", "storage", "data")
CONFIG = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "config", "namespace": "storage"}}
RULES = BundleRules(
    waves={NODE.ref: 1},
    health=(HealthRule(group="x.test", kind="Pool", path=("status", "phase"), ready=("Up",), failed=("Down",)),),
    soak=30.0,
    drain=frozenset({NODE.ref}),
    create_only=frozenset({CLAIM.ref}),
    secret_env=frozenset({"TOKEN"}),
)
RECORD = Record(
    name="driver",
    namespace="storage",
    bundle="example",
    version="1.0.0",
    revision=2,
    attempts=3,
    members={NODE.ref: Member(NODE, "uid-1"), CLAIM.ref: Member(CLAIM, None)},
    kept=frozenset({CLAIM.ref}),
    expiring={Ref("batch", "Job", "storage", "setup"): "job-digest"},
    rules=RULES,
    hooks_digest="hooks-digest",
    attempt=Attempt(
        revision=3,
        operation=Operation.ROLLBACK,
        version="0.9.0",
        digest="digest",
        grace=120.0,
        timeout=600.0,
        outcome=Outcome.PAUSED,
        touched=frozenset({NODE.ref, CLAIM.ref}),
        restarting=frozenset({NODE.ref}),
        unwritten=4,
        damaged={NODE.ref: frozenset({"node-07"})},
        hooks_done=frozenset({"pre-rollback Job storage/check"}),
        restarted_at="2025-01-01T00:00:00Z",
        returning_to=1,
    ),
)
SUMMARY = Summary(
    number=2,
    operation=Operation.UPGRADE,
    outcome=Outcome.APPLIED,
    version="1.0.0",
    started="2025-01-01T00:00:00Z",
    message="1 updated",
)
CONTENT = Content(
    bundle="example",
    version="1.0.0",
    objects=({**CONFIG, "data": {"greeting": "grüß"}},),
    rules=RULES,
    one_way=True,
    before={Ref.of(CONFIG): CONFIG, NODE.ref: None},
)


def format_1(name):
    """Clusters hold these, so the files must never change: a new format gets a folder of its own."""
    return gzip.compress((Path(__file__).parent / "format-1" / f"{name}.json").read_bytes())


def encoded(data):
    return base64.b64encode(data).decode()
