"""What a look at an object finds."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache

from planner.model import Manifest, State, dig

DEFAULT_GRACE = 120.0
DEFAULT_TIMEOUT = 600.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Sign:
    """Something that is not as it should be yet. Most signs pass by themselves."""

    key: str  # The same from one look to the next.
    message: str
    since: float
    bad: bool = False  # Such as a crash or a pull error: a failure once it outlasts the grace period.
    own: bool = False  # The cause lies in the new pods, so the earlier state would cure it.
    down: bool = True  # False for a pod that is Ready again and has yet to show that it will stay so.
    node: str = ""
    pod: Manifest | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    """Failed here is final, as for a Job out of retries. Whether a sign has lasted too long is for the caller."""

    state: State
    message: str
    signs: tuple[Sign, ...] = ()
    progress: int = 0  # Grows as the object gets nearer to Ready.
    tentative: bool = False  # Ready only for want of a status that a controller may yet write.
    is_staged: bool = False  # It waits for a person, not for a controller.


def ready(message: str) -> Verdict:
    return Verdict(State.READY, message)


def waiting(message: str, signs: tuple[Sign, ...] = (), progress: int = 0) -> Verdict:
    """Progressing, with the most telling sign as the reason."""
    signs = tuple(sorted(signs, key=lambda sign: (not sign.bad, not sign.down, sign.since, sign.message)))
    if signs:
        more = f" (and {len(signs) - 1} more)" if len(signs) > 1 else ""
        message = f"{message}; {signs[0].message}{more}"
    return Verdict(State.PROGRESSING, message, signs, progress)


def staged(reason: str, signs: tuple[Sign, ...], progress: int) -> Verdict:
    return replace(waiting(f"staged, as {reason}", signs, progress), is_staged=True)


def is_overdue(verdict: Verdict, now: float, *, grace: float, timeout: float) -> bool:
    """Whether the cluster's own timestamps show a sign that has lasted too long."""
    return any(
        sign.down and (sign.bad or sign.own) and now - sign.since > (grace if sign.bad else timeout)
        for sign in verdict.signs
    )


def conditions(manifest: Manifest) -> dict[str, Manifest]:
    found = dig(manifest, "status", "conditions")
    if not isinstance(found, list):
        return {}
    return {str(condition.get("type")): condition for condition in found if isinstance(condition, dict)}


def holds(condition: Manifest | None) -> bool:
    return condition is not None and condition.get("status") == "True"


def explain(condition: Manifest) -> str:
    return ": ".join(str(condition[key]) for key in ("reason", "message") if condition.get(key)) or "no reason given"


def is_observed(manifest: Manifest) -> bool:
    """Whether the status speaks of the present spec."""
    return bool(dig(manifest, "status", "observedGeneration", default=0) >= manifest["metadata"].get("generation", 0))


def moment(timestamp: object, default: float) -> float:
    parsed = _parse(timestamp) if isinstance(timestamp, str) else None
    return default if parsed is None else parsed


@lru_cache(maxsize=4096)
def _parse(timestamp: str) -> float | None:
    try:
        return datetime.fromisoformat(timestamp).timestamp()
    except ValueError:
        return None


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{round(seconds, 1):g}s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 120:
        return f"{minutes}m{rest}s" if rest else f"{minutes}m"
    return f"{minutes // 60}h" if minutes < 48 * 60 else f"{minutes // 1440}d"
