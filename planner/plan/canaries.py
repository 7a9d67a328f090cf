"""The terms of a DaemonSet's canaries: its pools, their checks, and how long each must last."""

from collections.abc import Iterator
from dataclasses import replace

from planner.findings import Notice
from planner.health.canary import Trial
from planner.health.probes import LONGEST_PROBE, probe_times, soak_for_probes
from planner.kube.objects import Manifest, Ref, uid_of
from planner.kube.placement import node_of
from planner.plan.basis import Basis
from planner.plan.volume_checks import check_for
from planner.reasons import Reason
from planner.rollout.policy import CheckCommand, Policy
from planner.wording import duration


def with_canary_terms(policy: Policy, daemonset: Manifest, basis: Basis, *, drains: bool) -> Policy:
    """A restore brings back what has run before, so its canary, if it needs one, has only the plain soak."""
    ref, settings = Ref.of(daemonset), basis.settings
    policy = replace(policy, canary_by=basis.release.rules.rollout.canary_by, canary_soak=basis.soak)
    if basis.intent.is_restore:
        return replace(policy, is_undoing=True)
    check = check_for(ref, basis)
    if not isinstance(check, str):
        keeps_mounts = not drains and not settings.accepts(f"breaks-mounts:{ref.id}")
        policy = replace(policy, volume_check=replace(check, holds_mount=bool(check.image) and keeps_mounts))
    if settings.check_command:
        env = {"RELEASE": basis.release.name, "NAMESPACE": ref.namespace, "CONTEXT": basis.cluster.name}
        command = CheckCommand(settings.check_command, {f"PLANNER_{name}": value for name, value in env.items()})
        policy = replace(policy, check_command=command)
    soak = basis.soak if basis.is_soak_chosen else max(basis.soak, soak_for_probes(daemonset))
    canaries = basis.canaries_of(ref)
    nodes = {canary.node for canary in canaries if canary.trial is Trial.FAILED}
    failed = frozenset(uid_of(pod) for pod in basis.related[ref].pods if node_of(pod) in nodes)
    return replace(policy, canaries=canaries, failed=failed, canary_soak=soak)


def probe_notices(daemonset: Manifest, basis: Basis) -> Iterator[Notice]:
    for probe in () if basis.is_soak_chosen or basis.intent.is_restore else probe_times(daemonset):
        if probe.seconds > LONGEST_PROBE:
            yield Notice(
                Reason.PROBE_OUTLASTS_SOAK,
                f"in {Ref.of(daemonset)}, {probe.name} needs {duration(probe.seconds)} to fail, and the canary does "
                "not wait for it; set soak if it should",
            )
