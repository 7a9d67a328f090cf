"""The results of a diff."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from planner.diff.ownership import OwnershipPolicy
from planner.kube.objects import Address, Manifest, Ref, dig, is_configuration


class Action(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    REPLACE = "replace"
    DELETE = "delete"


@dataclass(frozen=True, slots=True)
class FieldChange:
    """One field that differs. A Secret's values are always hidden in it, and other credentials once it is in a plan."""

    path: str  # Such as spec.template.spec.containers[driver].env[LOGLEVEL].value
    before: Any  # None where the field is absent.
    after: Any
    changed_by: str | None = None  # The field manager of a manual edit that this change undoes.
    null: Literal["before", "after"] | None = None  # The side, if any, on which None means null, not absent.


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """What an apply would do to one object. Those in `Plan.changes` hold no credential, so they are safe to print."""

    action: Action
    address: Address
    fields: tuple[FieldChange, ...] = ()
    unchecked: str | None = None  # Why no dry run could check it.
    hook: str | None = None  # The hook event at which it runs.

    @property
    def ref(self) -> Ref:
        return self.address.ref


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison:
    """One desired object, compared with the cluster. Unlike its `change`, it may contain Secret values."""

    desired: Manifest  # As it will be sent.
    live: Manifest | None
    ownership: OwnershipPolicy = field(default_factory=OwnershipPolicy)
    predicted: Manifest | None = None  # As the server will store it; None if that is not known.
    change: Change | None = None
    rejection: str | None = None  # The server's reason to refuse it.
    stopped_by: str | None = None  # The webhook that has refused its dry run, or has not answered.
    immutable: tuple[str, ...] = ()  # The changed fields that are immutable, and so force a replacement.
    estimated: bool = False  # True if RBAC refused the dry run, so that planner predicted the result by itself.

    @property
    def ref(self) -> Ref:
        return Ref.of(self.desired)

    @property
    def after(self) -> Manifest:
        """The object once it is written: the server's prediction, or else what is sent."""
        return self.predicted or self.desired

    @property
    def removed_keys(self) -> list[str]:
        """The keys that a live Secret or ConfigMap loses."""
        return sorted(_values(self.live).keys() - _values(self.after).keys())

    @property
    def overwritten_keys(self) -> list[str]:
        """The keys of a live Secret or ConfigMap that get another value."""
        wanted = _values(self.desired)
        return sorted(key for key, value in _values(self.live).items() if wanted.get(key, value) != value)


def _values(manifest: Manifest | None) -> Manifest:
    if manifest is None or not is_configuration(Ref.of(manifest)):
        return {}
    sections = (dig(manifest, section) for section in ("data", "binaryData"))
    return {key: value for section in sections if isinstance(section, dict) for key, value in section.items()}
