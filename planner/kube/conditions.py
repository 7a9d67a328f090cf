"""Reads an object's status: its conditions, its observed generation and its timestamps."""

from datetime import datetime
from functools import lru_cache

from planner.kube.objects import Manifest, dig


def conditions(manifest: Manifest) -> dict[str, Manifest]:
    """Returns the object's status conditions, by type."""
    found = dig(manifest, "status", "conditions")
    if not isinstance(found, list):
        return {}
    return {str(condition.get("type")): condition for condition in found if isinstance(condition, dict)}


def is_true(condition: Manifest | None) -> bool:
    return condition is not None and condition.get("status") == "True"


def explain(condition: Manifest) -> str:
    """Returns a condition's reason and message as one text."""
    return ": ".join(str(condition[key]) for key in ("reason", "message") if condition.get(key)) or "no reason given"


def is_observed(manifest: Manifest) -> bool:
    """Whether the object's controller has seen its latest spec. Until then, the status describes an earlier one."""
    return bool(dig(manifest, "status", "observedGeneration", default=0) >= manifest["metadata"].get("generation", 0))


def moment(timestamp: object, default: float) -> float:
    """Returns an RFC 3339 timestamp as seconds since the epoch, or `default` if it is missing or malformed."""
    parsed = _parse(timestamp) if isinstance(timestamp, str) else None
    return default if parsed is None else parsed


@lru_cache(maxsize=4096)
def _parse(timestamp: str) -> float | None:
    try:
        return datetime.fromisoformat(timestamp).timestamp()
    except ValueError:
        return None
