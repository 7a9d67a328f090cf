"""Runs every check on a snapshot, and puts the findings in order."""

from collections.abc import Iterable

from planner.doctor.attachments import missing_attachment_findings, multi_attach_findings, pending_attachment_findings
from planner.doctor.claims import claim_findings, scheduling_findings
from planner.doctor.dead_mounts import dead_mount_findings
from planner.doctor.events import event_findings
from planner.doctor.finding import Cause, Diagnosis
from planner.doctor.outages import attacher_findings, node_findings
from planner.doctor.redaction import redacted
from planner.doctor.registrations import stale_registration_findings
from planner.doctor.rollouts import rollout_findings
from planner.doctor.snapshot import StorageState
from planner.doctor.unmounts import unmount_findings

_NO_PLUGIN = (Cause.NOT_REGISTERED, Cause.STALE_REGISTRATION)


def diagnose(snapshot: StorageState, *, is_read_live: bool = False) -> list[Diagnosis]:
    """Returns the findings, with root causes first and stale events last. No credential is in them."""
    found = list(attacher_findings(snapshot))
    found += list(pending_attachment_findings(snapshot, without_attacher={finding.driver for finding in found}))
    found += [*node_findings(snapshot), *multi_attach_findings(snapshot), *claim_findings(snapshot)]
    found += [*stale_registration_findings(snapshot), *dead_mount_findings(snapshot), *rollout_findings(snapshot)]
    # That another pod waits for the volume is a result of a failed unmount, and does not explain one.
    found += unmount_findings(snapshot, explained=_pods_in(each for each in found if each.cause in _NO_PLUGIN))
    found += list(event_findings(snapshot, explained=_pods_in(found)))
    # These two checks know only that a pod waits. Their findings are dropped if another one explains why.
    explained = _pods_in(found)
    vague = (*missing_attachment_findings(snapshot), *scheduling_findings(snapshot))
    found += [finding for finding in vague if explained.isdisjoint(finding.pods)]
    order = list(Cause)
    return sorted(
        set(redacted(found, snapshot, is_read_live=is_read_live)),
        key=lambda each: (order.index(each.cause), each.driver, each.pods, each.summary, each.evidence),
    )


def _pods_in(findings: Iterable[Diagnosis]) -> set[str]:
    return {pod for finding in findings if finding.live for pod in finding.pods}
