"""What a release's earlier runs mean for this one."""

from contextlib import suppress
from dataclasses import replace

from planner.cluster.client import Cluster
from planner.cluster.errors import Forbidden
from planner.health.verdict import Health
from planner.kube.hooks import hook_of
from planner.kube.objects import Ref, is_same
from planner.kube.pods import is_workload
from planner.plan.snapshot import Snapshot
from planner.release.record import Operation, Outcome, Record
from planner.release.revisions import applied_input, read_content
from planner.render.bundles.versions import rank
from planner.render.release import RenderedRelease
from planner.survey.digests import hooks_digest
from planner.survey.status import Found, Patience, recorded_status


def once_recovered(cluster: Cluster, record: Record, known: Found | None = None) -> Record | None:
    """The record with its halted attempt counted as applied, if that wrote everything and has come good by itself."""
    attempt = record.attempt
    if attempt is None or attempt.outcome is not Outcome.HALTED or attempt.operation is Operation.UNINSTALL:
        return None
    if recorded_status(cluster, record, Patience(), known).state is not Health.READY:
        return None
    expiring = {**record.expiring, **attempt.expiring}
    record = replace(record, version=attempt.version, revision=attempt.revision, expiring=expiring, attempt=None)
    with suppress(Forbidden):  # Such credentials cannot apply.
        if content := read_content(cluster, record, record.revision):
            hooks = hooks_digest(content.objects)
            return replace(record, bundle=content.bundle, rules=content.rules, hooks_digest=hooks)
    return record


def goes_on_one_way(cluster: Cluster, record: Record | None, release: RenderedRelease) -> bool:
    """After an adoption has written every workload, only its revision remembers that it came from an older version."""
    if record is None or record.version or record.attempt is None or record.attempt.operation is not Operation.UPGRADE:
        return False
    if not (release.version and record.attempt.version) or rank(release.version) < rank(record.attempt.version):
        return False
    try:
        content = read_content(cluster, record, record.attempt.revision)
    except Forbidden:  # Such credentials cannot apply, and so never restore.
        return False
    return content is not None and content.one_way


def install_or_upgrade(record: Record | None, live: Found) -> Operation:
    if record and record.revision:
        return Operation.UPGRADE
    if record and record.attempt and record.attempt.operation is Operation.INSTALL:
        return Operation.INSTALL
    is_running = any(manifest and is_workload(ref) and not hook_of(manifest) for ref, manifest in live.items())
    return Operation.UPGRADE if is_running else Operation.INSTALL


def against_its_revision(cluster: Cluster, snapshot: Snapshot) -> Snapshot:
    """The cluster may match an input that no revision holds: a hotfix that was then committed, or another hook."""
    record = snapshot.record
    if record is None or snapshot.operation is Operation.UNINSTALL or snapshot.has_changes:
        return snapshot
    try:
        stored = applied_input(cluster, record)
    except Forbidden:  # Such credentials cannot apply.
        return snapshot
    if stored is None:
        return replace(snapshot, is_unstored=True)
    given = {Ref.of(manifest): manifest for manifest in snapshot.release.objects}
    differing = [ref for ref in stored.keys() | given.keys() if not is_same(stored.get(ref), given.get(ref))]
    # The record's digest of the hooks leaves out the values of Secrets.
    has_new_secret = any(ref in given and hook_of(given[ref]) for ref in differing)
    return replace(snapshot, is_unstored=bool(differing), has_new_hooks=snapshot.has_new_hooks or has_new_secret)
