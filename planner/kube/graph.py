"""What needs what, among a release's objects and the live ones around them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from planner.kube.objects import Manifest, Ref, dig, is_deleting
from planner.kube.pods import is_workload
from planner.kube.references import ANY_NAMESPACE, Need, needs_of


@dataclass(frozen=True, slots=True, kw_only=True)
class Surroundings:
    """What the cluster has that depends on some objects."""

    users: Sequence[Manifest] = ()  # The live objects that need one of them.
    claims: Sequence[Manifest] = ()  # The PersistentVolumeClaims that have an owner.
    # For each of the users and the claims: its owners' UIDs, to any depth.
    owners: Mapping[Ref, frozenset[str]] = field(default_factory=dict)
    # The objects whose dependents may be hidden, each with what hides them.
    unseen: Mapping[Ref, str] = field(default_factory=dict)

    def claims_owned_by(self, live: Manifest) -> list[Ref]:
        """Returns the claims that Kubernetes would delete along with the object."""
        uid = dig(live, "metadata", "uid")
        return [ref for ref in map(Ref.of, self.claims) if uid in self.owners.get(ref, ())]


@dataclass(frozen=True, slots=True, kw_only=True)
class DriverUsers:
    """What the cluster has that depends on a CSI driver."""

    driver: str
    plugins: frozenset[Ref] = frozenset()  # The release's DaemonSets that register it.
    pods: Sequence[Manifest] = ()
    volumes: Sequence[Manifest] = ()
    attachments: Sequence[Manifest] = ()
    claims: Sequence[Manifest] = ()  # Those of its volumes' claims that are in the release's namespaces.
    owners: Mapping[Ref, frozenset[str]] = field(default_factory=dict)  # Of the pods and claims there, to any depth.
    is_partial: bool = False  # The credentials may not list all of it.


class ReferenceGraph:
    """An index of some objects by what they need."""

    def __init__(self, objects: Iterable[Manifest] = ()) -> None:
        self._users: dict[Ref, list[tuple[Ref, Need]]] = defaultdict(list)
        self.add(objects)

    def add(self, objects: Iterable[Manifest]) -> None:
        for manifest in objects:
            for need in needs_of(manifest) if not is_spent(manifest) else ():
                self._users[need.target].append((Ref.of(manifest), need))

    def users_of(self, target: Ref, key: str | None = None) -> list[Ref]:
        """Returns the objects that need the target, or that need this key of it. Pods come last, as they say least."""
        found = {user for user, need in self._needing(target) if user != target and key in (None, need.key)}
        return sorted(found, key=lambda user: (user.kind in ("Pod", "ReplicaSet"), user))

    def _needing(self, target: Ref) -> Iterator[tuple[Ref, Need]]:
        yield from self._users.get(target, ())
        yield from self._users.get(target._replace(namespace=ANY_NAMESPACE), ())


def is_spent(manifest: Manifest) -> bool:
    """Whether it is a workload that will never start another container."""
    ref = Ref.of(manifest)
    if not is_workload(ref):
        return False
    if ref.kind == "ReplicaSet" and dig(manifest, "metadata", "ownerReferences"):  # A Deployment keeps its old ones.
        return not dig(manifest, "spec", "replicas")
    conditions = dig(manifest, "status", "conditions", default=()) if ref.kind == "Job" else ()
    has_ended = any(each["type"] in ("Complete", "Failed") and each["status"] == "True" for each in conditions)
    return has_ended or is_deleting(manifest) or dig(manifest, "status", "phase") in ("Succeeded", "Failed")
