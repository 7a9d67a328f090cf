"""A plan's phases in words, folded so that a thousand objects or nodes still fit on a screen."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from planner.model import counted
from planner.plan.plan import Mode, Phase, Plan, Rollout, Step
from planner.report.review import restart_text, step_action

_NAMES_SHOWN = 6
_WAVES_SHOWN = 8


def actions(phase: Phase) -> list[str]:
    """What the phase does, a line for each verb."""
    by_action = defaultdict(list)
    for step in phase.steps:
        by_action[step_action(step)].append(step)
    return [f"{'wait for' if action == 'wait' else action} {_subjects(steps)}" for action, steps in by_action.items()]


def gates(phase: Phase) -> list[str]:
    by_gate = defaultdict(list)
    for step in phase.steps:
        if step.gate:
            by_gate[step.gate].append(step)
    return [f"{_subjects(steps)}: {gate}" for gate, steps in by_gate.items()]


def rollout_lines(step: Step, plan: Plan, *, full: bool) -> Iterator[tuple[str, str]]:
    """Labels and their text."""
    if (rollout := step.rollout) is None:
        return
    yield "pods", restart_text(step.ref, rollout, plan)
    yield "because", rollout.cause
    if rollout.drain and rollout.mode is Mode.NODES:
        yield "each node", "is cordoned, and the pods that use its volumes are evicted first"
    yield from _waves(rollout, plan.soak, full)
    if rollout.left:
        yield "left", f"{names(rollout.left, full=full)}: the old pod stays in this run"


def names(items: Sequence[str], *, full: bool = False) -> str:
    if full or len(items) <= _NAMES_SHOWN:
        return ", ".join(items)
    return f"{', '.join(items[: _NAMES_SHOWN - 2])} and {len(items) - _NAMES_SHOWN + 2:,} more"


def _waves(rollout: Rollout, soak: float, full: bool) -> Iterator[tuple[str, str]]:
    waves = rollout.waves
    folded = range(0) if full or len(waves) <= _WAVES_SHOWN else range(_WAVES_SHOWN - 3, len(waves) - 1)
    for index, wave in enumerate(waves):
        if index not in folded:
            watched = f", then a soak of {soak:g}s" * (wave.label == "canary")
            yield wave.label, names(wave.nodes, full=full) + watched
        elif index == folded.start:
            nodes = sum(len(waves[each].nodes) for each in folded)
            yield "...", f"{len(folded):,} more waves, with {nodes:,} nodes; --full lists them"


def _subjects(steps: Sequence[Step]) -> str:
    if len(steps) <= 3:
        return ", ".join(f"{step.ref.kind} {step.ref.name}" for step in steps)
    kinds = Counter(step.ref.kind for step in steps)
    return ", ".join(_several(number, kind) for kind, number in kinds.items())


def _several(number: int, kind: str) -> str:
    if number > 1 and kind.endswith(("ss", "cy")):
        return f"{number} {kind}es" if kind.endswith("ss") else f"{number} {kind[:-1]}ies"
    return counted(number, kind)
