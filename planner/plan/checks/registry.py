"""Every preflight check. A new one is a module and a line here."""

from collections.abc import Callable, Iterable

from planner.cluster.client import Cluster
from planner.findings import Finding
from planner.plan.checks import (
    admission,
    broken_mounts,
    canaries,
    configuration,
    crds,
    delete_hooks,
    drivers_in_use,
    empty_files,
    estimates,
    failed_jobs,
    held_rollouts,
    namespaces,
    operator,
    other_writers,
    ownership,
    placement,
    pod_security,
    prerequisites,
    pruned_by_tool,
    rejections,
    removed_gates,
    renamed_plugins,
    replacements,
    required_keys,
    scaled_claims,
    second_copies,
    secret_values,
    served_apis,
    stale_configuration,
    stuck_volumes,
    takeover,
    target_clusters,
    unknown_drivers,
    unlisted_files,
    vacated_nodes,
    way_back,
    wrong_input,
)
from planner.plan.plan import Plan

Check = Callable[[Plan, Cluster | None], Iterable[Finding]]

CHECKS: tuple[Check, ...] = (
    stuck_volumes.check,
    takeover.check,
    empty_files.check,
    unlisted_files.check,
    wrong_input.check,
    prerequisites.check,
    configuration.check,
    namespaces.check,
    served_apis.check,
    operator.check,
    second_copies.check,
    ownership.check,
    other_writers.check,
    rejections.check,
    replacements.check,
    estimates.check,
    crds.check,
    pod_security.check,
    admission.check,
    required_keys.check,
    secret_values.check,
    vacated_nodes.check,
    unknown_drivers.check,
    broken_mounts.check,
    canaries.check,
    placement.check,
    scaled_claims.check,
    stale_configuration.check,
    held_rollouts.check,
    removed_gates.check,
    failed_jobs.check,
    renamed_plugins.check,
    drivers_in_use.check,
    pruned_by_tool.check,
    delete_hooks.check,
    target_clusters.check,
    way_back.check,
)


def checked(plan: Plan, cluster: Cluster | None) -> Plan:
    """Returns the plan with the findings of every check."""

    def run(check: Check) -> list[Finding]:
        return list(check(plan, cluster))

    answers = cluster.map(run, CHECKS) if cluster else map(run, CHECKS)
    return plan.with_findings(finding for answer in answers for finding in answer)
