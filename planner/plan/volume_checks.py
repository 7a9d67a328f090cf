"""Where a plan proves storage: a baseline before its first write, on each canary, and after the driver's controller."""

from collections.abc import Iterator, Sequence

from planner.diff.change import Comparison
from planner.findings import Notice
from planner.health.canary import Trial
from planner.health.csi import is_node_plugin
from planner.health.daemonset import node_states
from planner.health.revisions import current_revision
from planner.kube.objects import Manifest, Ref
from planner.kube.pods import containers, is_daemonset, is_rolling
from planner.kube.strategy import is_held
from planner.plan.basis import Basis
from planner.plan.steps import CheckVolume, Mode, Phase, Rollout, Wait, Write
from planner.plan.volume_choice import TURNED_OFF, choose_check
from planner.reasons import Reason
from planner.rollout.policy import VolumeCheck
from planner.rollout.volume_check_job import Purpose, job_address
from planner.wording import listed


def is_csi_controller(workload: Manifest) -> bool:
    """Whether it runs the sidecars that provision or attach a driver's volumes."""
    ref = Ref.of(workload)
    words = (f"{each.get('command')} {each.get('args')} {each.get('image')}" for each in containers(workload))
    marks = ("-csi-address", "csi-provisioner", "csi-attacher")
    return is_rolling(ref) and not is_daemonset(ref) and any(mark in text for text in words for mark in marks)


def check_for(plugin: Ref, basis: Basis) -> VolumeCheck | str:
    """Returns the node plugin's volume check, or why it has none."""
    related = basis.related.get(plugin)
    if plugin not in basis.storage or related is None or related.driver is None:
        return f"the driver of {plugin} is not known"
    shipped = {Ref.of(each) for each in basis.release.objects if each["kind"] == "StorageClass"}
    key = basis.release.rules.rollout.volume_check
    return choose_check(key, related.driver, plugin.namespace, basis.storage[plugin], shipped)


def with_volume_checks(phases: Sequence[Phase], basis: Basis) -> tuple[list[Phase], list[str]]:
    """Returns the phases that write, between those of the checks, and the reasons why storage will not be proved."""
    steps = [step for phase in phases for step in phase.steps if isinstance(step, Write | Wait)]
    rollouts = {step.ref: step.rollout for step in steps if step.rollout and step.rollout.pods}
    # planner's controller takes its own baseline, and checks its own canaries.
    rollouts = {ref: rollout for ref, rollout in rollouts.items() if rollout.mode is not Mode.CONTROLLER}
    restarted = (step for step in steps if step.live and step.gate and step.gate.has_new_pods)
    controller = next((step.ref for step in restarted if is_csi_controller(step.desired)), None)
    first, last, doubts, drivers = [], [], [], set()
    for comparison in basis.diff.comparisons:
        ref, live, related = comparison.ref, comparison.live, basis.related.get(comparison.ref)
        if not (live and related and related.pods and is_daemonset(ref) and is_node_plugin(comparison.desired)):
            continue
        rollout, is_last_checked = rollouts.get(ref), controller is not None and related.driver not in drivers
        if is_held(live) and basis.attempt.follows_unfinished and (untried := _untried_pools(comparison, basis)):
            doubts.append(f"no old pod of {ref} is left to be a canary for this input in the pool {listed(untried)}")
        if rollout is None and not is_last_checked:
            continue
        if isinstance(check := check_for(ref, basis), str):
            doubts.append(check)
            continue
        if rollout and rollout.mode is Mode.NATIVE:
            doubts.append(f"its own controller replaces the pods of {ref}, with no canary")
        known = {c.node: c.baseline for c in basis.canaries_of(ref) if c.baseline is not None}
        nodes = [node for wave in (rollout.waves if rollout else ()) if wave.is_canary for node in wave.nodes]
        if controller and is_last_checked and (node := _final_node(live, basis, known, nodes, rollout)):
            nodes.append(node)
            last.append(_step(live, check, node, Purpose.FINAL, controller))
            drivers.add(related.driver)
        first += [_step(live, check, node, Purpose.BASELINE, ref) for node in dict.fromkeys(nodes) if node not in known]
    return [Phase("baseline", tuple(first)), *phases, Phase("storage", tuple(last))], list(dict.fromkeys(doubts))


def doubt_notices(doubts: Sequence[str]) -> Iterator[Notice]:
    """Whoever has turned the check off needs no warning. The plan and the result still say it."""
    return (Notice(Reason.STORAGE_NOT_PROVED, f"storage not proved: {why}") for why in doubts if why != TURNED_OFF)


def _untried_pools(comparison: Comparison, basis: Basis) -> list[str]:
    """Returns the pools that an unfinished change has rolled in full, and that have no canary for this one."""
    related, canary_by = basis.related[comparison.ref], basis.release.rules.rollout.canary_by
    plugin, begun = (
        comparison.after,
        {c.node for c in basis.canaries_of(comparison.ref) if c.old_pod or c.trial is Trial.FAILED},
    )
    states = node_states(plugin, related, current_revision(plugin, related), canary_by=canary_by)
    covered = {state.pool for state in states if state.is_old or state.name in begun}
    return sorted({state.pool for state in states if state.updated} - covered)


def _final_node(
    plugin: Manifest, basis: Basis, known: dict[str, bool], canaries: Sequence[str], rollout: Rollout | None
) -> str | None:
    """Returns a node that has a baseline or gets one anyway, or else the least used one whose plugin works."""
    ref = Ref.of(plugin)
    states = (s for s in node_states(plugin, basis.related[ref], None) if s.available and not s.blocked_by_taint)
    best = min(
        (state.name for state in states if not basis.settings.skips(state.name)),
        key=lambda name: (not known.get(name), name not in canaries, basis.storage[ref].use.get(name, 0)),
        default=None,
    )
    return best or next((node for wave in (rollout.waves if rollout else ()) for node in wave.nodes), None)


def _step(plugin: Manifest, check: VolumeCheck, node: str, purpose: Purpose, tests: Ref) -> CheckVolume:
    address = job_address(Ref.of(plugin), node, purpose)
    return CheckVolume(address=address, plugin=plugin, check=check, node=node, purpose=purpose, tests=tests)
