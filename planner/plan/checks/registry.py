"""Every preflight check. A new one is a function and a line here."""

from collections.abc import Callable, Iterator

from planner.errors import Blocker
from planner.plan.checks import crds, owners, pod_security, prerequisites, targets, workloads
from planner.plan.checks import dry_run as acceptance
from planner.plan.snapshot import Snapshot

CHECKS: tuple[Callable[[Snapshot], Iterator[Blocker | str]], ...] = (
    prerequisites.objects_that_must_exist,
    prerequisites.configuration_that_nothing_provides,
    prerequisites.namespaces_that_must_exist,
    prerequisites.apis_that_are_not_served,
    owners.running_operator,
    owners.objects_of_others,
    acceptance.rejections,
    acceptance.replacements,
    acceptance.blind_spots,
    crds.unsafe_changes,
    pod_security.refused_pods,
    workloads.nodes_that_lose_their_pod,
    workloads.replicas_that_cannot_be_placed,
    workloads.claims_lost_by_scaling,
    workloads.stale_configuration,
    workloads.held_rollouts,
    workloads.jobs_that_have_failed,
    workloads.drivers_in_use,
    targets.clusters_left_out,
)
