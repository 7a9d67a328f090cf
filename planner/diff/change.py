"""What a diff finds. No value here comes from a Secret."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from planner.diff.ownership import OwnershipPolicy
from planner.kube.objects import Address, Manifest, Ref


class Action(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    REPLACE = "replace"
    DELETE = "delete"


@dataclass(frozen=True, slots=True)
class FieldChange:
    path: str  # Such as spec.template.spec.containers[driver].env[LOGLEVEL].value
    before: Any  # None where the field is absent.
    after: Any
    changed_by: str | None = None  # The field manager behind a hand edit that this undoes.
    null: Literal["before", "after"] | None = None  # The side whose None is a stored null.


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    action: Action
    address: Address
    fields: tuple[FieldChange, ...] = ()
    unchecked: str | None = None  # Why the server could not vouch for it.
    hook: str | None = None  # The Helm hook event at which it runs.

    @property
    def ref(self) -> Ref:
        return self.address.ref


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison:
    """One desired object against the cluster. Unlike its change, it may hold Secret values."""

    desired: Manifest  # As it will be sent.
    live: Manifest | None
    ownership: OwnershipPolicy = field(default_factory=OwnershipPolicy)
    predicted: Manifest | None = None  # As the server will store it; None if that is not known.
    change: Change | None = None
    rejection: str | None = None  # The server's reason to refuse it.
    immutable: tuple[str, ...] = ()  # The fields that make this a replacement.
    estimated: bool = False  # Worked out here, because a dry run is not permitted.

    @property
    def ref(self) -> Ref:
        return Ref.of(self.desired)
