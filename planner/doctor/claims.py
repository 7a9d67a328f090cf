"""Findings about pods that have no node yet: a claim with no volume, or a volume that no node can use."""

import re
from collections.abc import Iterator

from planner.doctor.components import kubectl
from planner.doctor.events import subject_of
from planner.doctor.finding import STUCK_AFTER, Cause, Diagnosis, distinct
from planner.doctor.snapshot import StorageState, namespaced_name, provisioner_of
from planner.health.pod_events import last_seen
from planner.kube.conditions import conditions
from planner.kube.objects import dig, is_deleting, uid_of

CLAIM_REASON = "ProvisioningFailed"
_ABOUT_VOLUMES = re.compile("volume", re.IGNORECASE)


def claim_findings(snapshot: StorageState) -> Iterator[Diagnosis]:
    """Yields a finding for each Pending claim that has a ProvisioningFailed event."""
    failures = [event for event in snapshot.events if event.get("reason") == CLAIM_REASON]
    failures.sort(key=lambda event: -snapshot.age(last_seen(event)))
    latest = {(subject_of(event), dig(event, "involvedObject", "uid")): event for event in failures}
    for key, claim in snapshot.claims.items():
        event, driver = latest.get((key, uid_of(claim))), provisioner_of(claim)
        if event and dig(claim, "status", "phase") == "Pending" and snapshot.covers(driver):
            yield Diagnosis(
                cause=Cause.NOT_PROVISIONED,
                driver=driver,
                summary=f"claim {key} has no volume: {event.get('message', '')}",
                evidence=(f"{CLAIM_REASON} was last seen {snapshot.ago(last_seen(event))} ago",),
                next_step="Put right what the error names, in the StorageClass or the storage system."
                " Provisioning is retried by itself.",
                pods=distinct(namespaced_name(use.pod) for use in snapshot.uses if use.claim == key),
            )


def scheduling_findings(snapshot: StorageState) -> Iterator[Diagnosis]:
    """Yields a finding for each pod that has long been unschedulable for a reason that mentions volumes."""
    for pod in snapshot.pods:
        scheduled = conditions(pod).get("PodScheduled", {})
        message = scheduled.get("message", "")
        if scheduled.get("status") != "False" or is_deleting(pod) or not _ABOUT_VOLUMES.search(message):
            continue
        if (uses := snapshot.uses_of(pod)) and snapshot.age(scheduled.get("lastTransitionTime")) > STUCK_AFTER:
            yield Diagnosis(
                cause=Cause.UNSCHEDULABLE,
                driver=uses[0].driver,
                summary=f"pod {namespaced_name(pod)} has found no node for "
                f"{snapshot.ago(scheduled['lastTransitionTime'])}:"
                f" {message}",
                next_step=f"Check that its claims exist and are bound (`{kubectl('describe pod', pod)}` names them),"
                " and that a node in the volume's zone has room. Do not delete a bound claim to move the pod: that can"
                " delete its data.",
                volumes=distinct(use.volume for use in uses),
                pods=(namespaced_name(pod),),
            )
