"""An object's status conditions and timestamps."""

from datetime import datetime
from functools import lru_cache

from planner.kube.objects import Manifest, dig


def conditions(manifest: Manifest) -> dict[str, Manifest]:
    found = dig(manifest, "status", "conditions")
    if not isinstance(found, list):
        return {}
    return {str(condition.get("type")): condition for condition in found if isinstance(condition, dict)}


def is_true(condition: Manifest | None) -> bool:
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
