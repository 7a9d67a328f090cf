"""A risk, and what the rules that find one are given."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from planner.diff.change import FieldChange
from planner.kube.objects import Manifest, Ref, dig, entries
from planner.kube.pods import containers, is_workload


class RiskKind(StrEnum):
    """In the order of the verdict."""

    DATA = "data"
    DELETION = "deletion"
    REPLACEMENT = "replacement"
    RIGHTS = "rights"
    PRIVILEGES = "privileges"
    BUDGET = "budget"
    RESOURCES = "resources"
    REPLICAS = "replicas"
    VERSION = "version"


@dataclass(frozen=True, slots=True)
class Risk:
    """All of one kind that there is to say about one object, or about the release."""

    kind: RiskKind
    id: str  # Made of the kind and the object alone, so it stays the same while a pull request is revised.
    subject: Ref
    details: tuple[str, ...]

    @property
    def summary(self) -> str:
        return f"{self.subject}: {'; '.join(self.details)}"


class Altered(NamedTuple):
    """An object that the plan writes. Its manifests come from users, so any field may have the wrong shape."""

    ref: Ref
    before: Manifest | None  # None for a new object. For a renamed one, it is the old object.
    after: Manifest
    fields: tuple[FieldChange, ...]  # Those that differ. A new object has none.

    def at(self, *path: str, default: Any = None) -> tuple[Any, Any]:
        """Returns a field's value before and after."""
        return dig(self.before, *path, default=default), dig(self.after, *path, default=default)


def as_workload(manifest: Manifest) -> Manifest:
    """Returns a custom resource that has a pod template, such as Argo's Rollout, as a Deployment."""
    if is_workload(Ref.of(manifest)) or not entries(manifest, "spec", "template", "spec", "containers"):
        return manifest
    return manifest | {"apiVersion": "apps/v1", "kind": "Deployment"}


def successors(before: Manifest, after: Manifest) -> Iterator[tuple[Manifest, Manifest]]:
    """Yields each container that stays, before and after. If one goes and one comes, it has only been renamed."""
    old, new = ({str(each.get("name")): each for each in containers(side)} for side in (before, after))
    yield from ((old[name], new[name]) for name in old if name in new)
    gone, come = old.keys() - new.keys(), new.keys() - old.keys()
    if len(gone) == len(come) == 1:
        yield old[gone.pop()], new[come.pop()]


def move(before: object, after: object) -> str:
    return " -> ".join("unset" if value is None else str(value) for value in (before, after))
