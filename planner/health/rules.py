"""A bundle's own rule for the health of a custom resource."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class HealthRule:
    """Judges a custom resource by the value of one field."""

    group: str
    kind: str
    path: tuple[str, ...]  # Such as ("status", "phase").
    ready: tuple[str, ...]
    failed: tuple[str, ...] = ()
