"""Keeps `--watch` from fighting without end over a field that another manager keeps changing."""

from collections.abc import Sequence

from planner.engine.command import ClusterPlan
from planner.wording import duration, listed

_FREE_ROUNDS = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 30.0, 900.0
_SETTLED_AFTER = 2 * _LONGEST_PAUSE


class Contests:
    """Counts how often each field has been put back. Only a plan that does nothing else is ever held off."""

    def __init__(self) -> None:
        self._rounds: dict[str, tuple[int, float]] = {}  # By field: how often, and when last.

    def hold_off(self, plans: Sequence[ClusterPlan], now: float) -> str | None:
        """Returns why not to apply these plans yet. Otherwise it takes it that they are applied now."""
        changes = [(planned, change) for planned in plans for change in planned.plan.changes]
        fields = [(planned, change, field) for planned, change in changes for field in change.fields]
        contested = [it.about(f"{field.path} of {change.ref} (by {field.changed_by})") for it, change, field in fields]
        if not (fields and all(change.fields for _, change in changes) and all(each.changed_by for *_, each in fields)):
            return None
        self._rounds = {key: past for key, past in self._rounds.items() if now - past[1] < _SETTLED_AFTER}
        past = [self._rounds.get(key, (0, now)) for key in contested]
        if all(now < at + _pause(count) for count, at in past):
            count = min(count for count, _ in past)
            return (
                f"{listed(contested, 3)} has been put back {count} times, and is changed again. The next try comes "
                f"{duration(_pause(count))} after the last. To leave it to that manager, list it in the override ignore"
            )
        self._rounds |= {key: (count + 1, now) for key, (count, _) in zip(contested, past, strict=True)}
        return None


def _pause(rounds: int) -> float:
    return 0 if rounds < _FREE_ROUNDS else min(_LONGEST_PAUSE, _FIRST_PAUSE * 2.0 ** min(rounds - _FREE_ROUNDS, 10))
