"""A later hop of `--step-through`, as far as it can be known before the first one has run."""

from dataclasses import dataclass

from planner.findings import Blocker
from planner.plan.plan import Plan
from planner.reasons import Reason


@dataclass(frozen=True, slots=True)
class Hop:
    plan: Plan  # Made against the objects of the hop before, so it has no node waves.
    pauses: tuple[Blocker, ...]  # The run stops before this hop for these.


def needs_work_first(blocker: Blocker) -> bool:
    """A bundle's blocker that can be waived stands for work that only a person can do, such as on the storage."""
    return blocker.reason is Reason.BUNDLE_RULE and blocker.id is not None
