"""Who owns which fields of a live object, and what must change hands before planner applies to it."""

import copy
from collections.abc import Collection
from dataclasses import dataclass

from planner.diff import fieldsets
from planner.diff.fieldsets import FieldSet, Path
from planner.diff.merge import merge
from planner.kube.objects import FIELD_MANAGER, Manifest, Ref, annotations_of, dig, entries
from planner.kube.pods import template_path

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

_INSTALLERS = {
    "before-first-apply",
    "helm",
    "kubectl",
    "kubectl-client-side-apply",
    "kubectl-create",
    "kubectl-last-applied",
    "kubectl-replace",
}
_CONTROL_PLANE = {"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"}
# No installer's leaving them out should remove these.
_NEVER_TAKEN = (("metadata", "finalizers"), ("metadata", "ownerReferences"))


@dataclass(frozen=True, slots=True, kw_only=True)
class OwnershipPolicy:
    """What planner is entitled to on one object, beyond the fields that it already owns."""

    manager: str = FIELD_MANAGER  # Another one's name shows what that tool would do.
    adopting: bool = False
    managers: Collection[str] = ()  # Further installers, such as the vendor's operator.
    resource: Ref | None = None  # The custom resource that must no longer own the object.
    left_alone: tuple[tuple[str, ...], ...] = ()  # Fields to let go of without removing them.


@dataclass(frozen=True, slots=True)
class ManagedFieldsMigration:
    """Metadata to write before the apply, so that the apply removes and keeps the right fields."""

    managed_fields: list[Manifest]
    owner_references: list[Manifest]


def managers(live: Manifest) -> list[Manifest]:
    return entries(live, "metadata", "managedFields")


def is_applier(entry: Manifest, manager: str = FIELD_MANAGER) -> bool:
    return entry.get("manager") == manager and entry.get("operation") == "Apply" and not entry.get("subresource")


def fields_of(owners: list[Manifest]) -> FieldSet:
    return fieldsets.union(entry.get("fieldsV1") or {} for entry in owners)


def our_fields(live: Manifest) -> FieldSet:
    return fields_of([entry for entry in managers(live) if is_applier(entry)])


def owned_part(manifest: Manifest, fields: FieldSet | None = None) -> Manifest:
    """A manifest that applies these fields, by default ours, with the values that they have in the object."""
    part = copy.deepcopy(fieldsets.extract(manifest, (our_fields(manifest) if fields is None else fields) or {".": {}}))
    identity = {key: manifest["metadata"][key] for key in ("name", "namespace") if key in manifest["metadata"]}
    metadata = identity | part.pop("metadata", {})
    part.pop("status", None)
    return {"apiVersion": manifest["apiVersion"], "kind": manifest["kind"], "metadata": metadata, **part}


def previous_managers(live: Manifest, desired: Manifest, further: Collection[str] = ()) -> set[str]:
    """The managers that installed the object: known tools, and whichever set the most of what we now set."""
    shares: dict[str, int] = {}
    for entry in managers(live):
        if not entry.get("subresource") and entry["manager"] not in _CONTROL_PLANE:
            share = fieldsets.size(fieldsets.restrict(entry.get("fieldsV1") or {}, desired))
            shares[entry["manager"]] = shares.get(entry["manager"], 0) + share
    found = {name for name in shares if name in _INSTALLERS or name in further}
    largest = max(shares, key=shares.__getitem__, default=None)
    # kubectl-edit, kubectl-patch and their kin make hotfixes, not installs.
    if largest and shares[largest] and not largest.startswith("kubectl-"):
        found.add(largest)
    return found - {FIELD_MANAGER}


def plan_migration(live: Manifest, desired: Manifest, ownership: OwnershipPolicy) -> ManagedFieldsMigration | None:
    """As client-go's csaupgrade does, merges the previous installer's entries into ours. None if all is in place."""
    previous = previous_managers(live, desired, ownership.managers) if ownership.adopting else set()
    merging: list[Manifest] = []
    staying: list[Manifest] = []
    for entry in managers(live):
        is_merged = is_applier(entry) or (entry["manager"] in previous and not entry.get("subresource"))
        (merging if is_merged else staying).append(entry)

    owned = fields_of(merging)
    if previous and Ref.of(live)[:2] == ("", "Secret") and "f:stringData" in owned:
        # A server-side applier is recorded under stringData, and nobody owns the keys that the server moved to data.
        owned = fieldsets.union([fieldsets.without(owned, "stringData"), {"f:data": owned["f:stringData"]}])
    for path in (*(_NEVER_TAKEN if previous else ()), *ownership.left_alone):
        owned = fieldsets.without(owned, *path)
    if previous and LAST_APPLIED in annotations_of(live):
        owned = fieldsets.union([owned, fieldsets.from_path("metadata", "annotations", LAST_APPLIED)])
    for path in _aliases_left_behind(desired, live, owned):
        owned = fieldsets.union([owned, fieldsets.from_path(*path)])
    for path in _excluded_by(desired, live):
        owned = fieldsets.union([owned, _all_of(live, path)])
        staying = [{**entry, "fieldsV1": fieldsets.without(entry["fieldsV1"], *path)} for entry in staying]

    references = entries(live, "metadata", "ownerReferences")
    kept = [reference for reference in references if not _must_let_go(reference, desired, ownership)]
    if not previous and owned == our_fields(live) and kept == references:
        return None
    ours = {
        "manager": FIELD_MANAGER,
        "operation": "Apply",
        "apiVersion": live["apiVersion"],
        "fieldsType": "FieldsV1",
        "fieldsV1": owned,
    }
    return ManagedFieldsMigration([ours, *staying], kept)


def applied_after(live: Manifest, desired: Manifest, handed: ManagedFieldsMigration | None) -> Manifest:
    """The object as an apply would leave it after the handover, short of the server's defaults."""
    owners = handed.managed_fields if handed else managers(live)
    if handed:
        metadata = {key: value for key, value in live["metadata"].items() if key != "ownerReferences"}
        references = {"ownerReferences": handed.owner_references} if handed.owner_references else {}
        live = {**live, "metadata": metadata | references}
    ours = fields_of([entry for entry in owners if is_applier(entry)])
    return merge(live, desired, ours=ours, theirs=fields_of([entry for entry in owners if not is_applier(entry)]))


def created_anew(live: Manifest, desired: Manifest) -> Manifest:
    """The object as a replacement would leave it: what anyone else has added goes with the old one."""
    everyones = fields_of([entry for entry in managers(live) if entry.get("subresource") != "status"])
    return merge(live, desired, ours=everyones, theirs={})


def editor_of(live: Manifest, path: Path, usual: Collection[str]) -> str | None:
    """Who owns a field, unless it is one of the managers that are expected to."""
    owners = [entry for entry in managers(live) if fieldsets.contains(entry.get("fieldsV1") or {}, live, path)]
    if any(entry["manager"] in usual for entry in owners):
        return None
    latest = max(owners, key=lambda entry: entry.get("time", ""), default=None)
    return str(latest["manager"]) if latest else None


def _excluded_by(desired: Manifest, live: Manifest) -> list[tuple[str, ...]]:
    """Defaults that nobody owns, and that the server refuses beside what is now asked for."""
    rules = {"Deployment": ("strategy", "Recreate"), "StatefulSet": ("updateStrategy", "OnDelete")}
    field, value = rules.get(desired["kind"], ("", ""))
    path = ("spec", field, "rollingUpdate")
    is_in_the_way = dig(desired, "spec", field, "type") == value and dig(live, *path) and not dig(desired, *path)
    return [path] if is_in_the_way else []


def _aliases_left_behind(desired: Manifest, live: Manifest, owned: FieldSet) -> list[tuple[str, ...]]:
    """The server copies serviceAccountName to serviceAccount, and restores either from the other unless both go."""
    pod = (*(template_path(Ref.of(desired)) or ()), "spec")
    paths = [(*pod, "serviceAccount"), (*pod, "serviceAccountName")]
    if len(pod) == 1 or any(dig(desired, *path) or not dig(live, *path) for path in paths):
        return []
    return paths if any(fieldsets.contains(owned, live, path) for path in paths) else []


def _all_of(live: Manifest, path: tuple[str, ...]) -> FieldSet:
    return fieldsets.union(
        [fieldsets.from_path(*path), *(fieldsets.from_path(*path, name) for name in dig(live, *path))]
    )


def _must_let_go(reference: Manifest, desired: Manifest, ownership: OwnershipPolicy) -> bool:
    """An owner's deletion would take the object with it."""
    if reference in entries(desired, "metadata", "ownerReferences"):
        return False
    resource = ownership.resource
    is_resource = resource is not None and (reference["kind"], reference["name"]) == (resource.kind, resource.name)
    return is_resource or (ownership.adopting and bool(reference.get("controller")))
