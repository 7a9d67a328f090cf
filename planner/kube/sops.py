"""Secrets whose values SOPS has encrypted."""

from planner.kube.objects import Manifest


def is_encrypted(secret: Manifest) -> bool:
    """Whether SOPS has encrypted the Secret, and has left none of its values readable."""
    return "sops" in secret and all(str(value).startswith("ENC[") for value in _values(secret))


def has_plain_values(secret: Manifest) -> bool:
    """Whether anyone who reads the Secret's manifest learns a value. One that a controller fills in has none."""
    return bool(_values(secret)) and not is_encrypted(secret)


def _values(secret: Manifest) -> list[object]:
    sections = (secret.get(key) for key in ("data", "stringData"))
    return [value for part in sections for value in (part.values() if isinstance(part, dict) else [part]) if value]
