"""Changes that let more pods be down at once, or let a rollout go on with less proof."""

from collections.abc import Iterator

from planner.health.budgets import declared_budget, scaled
from planner.health.verdict import DEFAULT_SOAK
from planner.kube.node_rollout import is_node_rollout
from planner.kube.objects import Manifest, annotations_of, dig
from planner.kube.pods import is_rolling
from planner.kube.quantity import parse_duration
from planner.kube.strategy import DRAIN, ROLLOUT_MODE, with_original_strategy
from planner.plan.risks.risk import Altered, move
from planner.plan.settings import Settings
from planner.render.release import BundleRules

# A number and a percentage compare only for some count of pods. Where that is unknown, any of these may be it.
_LIKELY_COUNTS = (3, 10, 100, 1000)


def widened(altered: Altered) -> Iterator[str]:
    ref, before, after, _ = altered
    if before is None:
        return
    if is_rolling(ref):
        yield from _of_workload(
            altered._replace(before=with_original_strategy(before), after=with_original_strategy(after))
        )
    elif ref[:2] == ("policy", "PodDisruptionBudget"):
        yield from _of_disruption_budget(before, after)
    elif is_node_rollout(ref):
        yield from _of_node_rollout(altered)


def of_release(before: BundleRules, after: BundleRules) -> Iterator[str]:
    """Yields what the keys of the release's own ConfigMap now leave out of a rollout."""
    old, new = map(Settings().soak_under, (before, after))
    if new < old and before.rollout.soak != after.rollout.soak:
        yield f"soak {old:g}s -> {new:g}s"
    if after.rollout.volume_check == "off" != before.rollout.volume_check:
        yield "the volume check is turned off"


def _of_workload(altered: Altered) -> Iterator[str]:
    ref, before, after, _ = altered
    assert before
    field = "strategy" if ref.kind == "Deployment" else "updateStrategy"
    old, new = altered.at("spec", field, "type", default="RollingUpdate")
    if old != new and (new == "Recreate" or old == "OnDelete"):
        yield f"{field} {move(old, new)}"
    budgets = declared_budget(before), declared_budget(after)
    pods = dig(before, "status", "desiredNumberScheduled") or dig(after, "spec", "replicas")
    if "Recreate" not in (old, new) and _is_wider(*budgets, pods, round_up=ref.kind == "DaemonSet"):
        yield f"maxUnavailable {move(*budgets)}"
    for path in (("minReadySeconds",), (field, "rollingUpdate", "partition")):
        old, new = altered.at("spec", *path, default=0)
        if isinstance(old, int) and isinstance(new, int) and new < old:
            yield f"{path[-1]} {move(old, new)}"
    had, has = annotations_of(before), annotations_of(after)
    if has.get(ROLLOUT_MODE) == "native" != had.get(ROLLOUT_MODE):
        yield "its own controller now replaces its pods, with no canary"
    if had.get(DRAIN) == "true" != has.get(DRAIN):
        yield "its nodes are no longer drained first"


def _is_wider(before: object, after: object, pods: object, *, round_up: bool) -> bool:
    if before == after:
        return False
    is_same_unit = str(before).endswith("%") == str(after).endswith("%")
    counts = (pods,) if isinstance(pods, int) and pods > 0 and not is_same_unit else _LIKELY_COUNTS
    return any(scaled(after, n, round_up=round_up) > scaled(before, n, round_up=round_up) for n in counts)


def _of_disruption_budget(before: Manifest, after: Manifest) -> Iterator[str]:
    def terms(budget: Manifest) -> tuple[str, object]:
        most = dig(budget, "spec", "maxUnavailable")
        return ("minAvailable", dig(budget, "spec", "minAvailable")) if most is None else ("maxUnavailable", most)

    def may_go(field: str, value: object, pods: int) -> int:
        number = scaled(value, pods, round_up=True)
        return number if field == "maxUnavailable" else pods - number

    old, new = terms(before), terms(after)
    if any(may_go(*new, pods) > may_go(*old, pods) for pods in _LIKELY_COUNTS):
        yield (
            f"{old[0]} {move(old[1], new[1])}" if old[0] == new[0] else move("{} {}".format(*old), "{} {}".format(*new))
        )


def _of_node_rollout(altered: Altered) -> Iterator[str]:
    old, new = altered.at("spec", "maxUnavailable")
    if _is_wider(old or 1, new or 1, None, round_up=True):
        yield f"maxUnavailable {move(old, new)}"
    old, new = altered.at("spec", "soak")
    was, now = (DEFAULT_SOAK if (soak := parse_duration(str(each))) is None else soak for each in (old, new))
    if now < was:
        yield f"soak {move(old, new)}"
    if altered.at("spec", "volumeCheck", "enabled", default=True) == (True, False):
        yield "the volume check is turned off"
    if altered.at("spec", "pauseAfterCanary", default=False) == (True, False):
        yield "it no longer pauses after the canaries"
