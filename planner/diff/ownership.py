"""Which field manager owns which fields of a live object, and the migration that must come before an apply."""

import copy
from collections.abc import Collection
from dataclasses import dataclass

from planner.diff import fieldsets
from planner.diff.fieldsets import FieldSet, Path
from planner.diff.ignored import ignored_part
from planner.diff.merge import merge
from planner.kube.applyset import is_applier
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
_HELM_MARKS = ("meta.helm.sh/release-name", "meta.helm.sh/release-namespace")
# Planner never takes these over from an installer, since its next apply would then remove them.
_NEVER_TAKEN = (("metadata", "finalizers"), ("metadata", "ownerReferences"))


@dataclass(frozen=True, slots=True, kw_only=True)
class OwnershipPolicy:
    """What planner is entitled to on one object, beyond the fields that it already owns."""

    manager: str = FIELD_MANAGER  # Another one's name shows what that tool would do.
    adopting: bool = False
    managers: Collection[str] = ()  # Further installers, such as the vendor's operator.
    resource: Ref | None = None  # The custom resource that must no longer own the object.
    released: tuple[tuple[str, ...], ...] = ()  # Fields to let go of without removing them.
    ignored: tuple[str, ...] = ()  # The same, as a diff's paths.
    displaced: FieldSet | None = None  # Others' fields that cannot stand beside ours. The apply removes them.
    # The fields that planner owned before the object lost its managedFields, as in a restore from a backup.
    rebuilt_fields: FieldSet | None = None


@dataclass(frozen=True, slots=True)
class ManagedFieldsMigration:
    """Metadata to write before the apply, so that the apply removes and keeps the right fields."""

    managed_fields: list[Manifest]
    owner_references: list[Manifest]


def managers(live: Manifest) -> list[Manifest]:
    return entries(live, "metadata", "managedFields")


def fields_of(owners: list[Manifest]) -> FieldSet:
    return fieldsets.union(entry.get("fieldsV1") or {} for entry in owners)


def our_fields(live: Manifest) -> FieldSet:
    return fields_of([entry for entry in managers(live) if is_applier(entry)])


def owned_part(manifest: Manifest, fields: FieldSet | None = None) -> Manifest:
    """Returns a manifest that applies these fields, by default ours, with the values that they have in the object."""
    part = copy.deepcopy(fieldsets.extract(manifest, (our_fields(manifest) if fields is None else fields) or {".": {}}))
    identity = {key: manifest["metadata"][key] for key in ("name", "namespace") if key in manifest["metadata"]}
    metadata = identity | part.pop("metadata", {})
    part.pop("status", None)
    return {"apiVersion": manifest["apiVersion"], "kind": manifest["kind"], "metadata": metadata, **part}


def previous_managers(live: Manifest, desired: Manifest, further: Collection[str] = ()) -> set[str]:
    """Returns the managers that installed the object: known tools, and whichever set the most of what we now set."""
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


def helm_release_of(live: Manifest) -> tuple[str, str] | None:
    """Returns the namespace and the name of the Helm release that has marked the object as its own."""
    name, namespace = map(annotations_of(live).get, _HELM_MARKS)
    return ("default" if namespace is None else namespace, name) if name else None


def taken_by_helm(live: Manifest) -> str | None:
    """Returns the Helm release whose mark someone else has put on the object. An adoption by planner removes it."""
    is_ours = f"f:{_HELM_MARKS[0]}" in dig(our_fields(live), "f:metadata", "f:annotations", default={})
    return None if is_ours else annotations_of(live).get(_HELM_MARKS[0])


def plan_migration(live: Manifest, desired: Manifest, ownership: OwnershipPolicy) -> ManagedFieldsMigration | None:
    """Returns the metadata that gives planner the fields that it is entitled to, or None if it has them already.

    As client-go's csaupgrade does, it merges the previous installer's entries into ours.
    """
    previous = previous_managers(live, desired, ownership.managers) if ownership.adopting else set()
    merging: list[Manifest] = []
    staying: list[Manifest] = []
    for entry in managers(live):
        is_merged = is_applier(entry) or (entry["manager"] in previous and not entry.get("subresource"))
        (merging if is_merged else staying).append(entry)

    owned = fields_of(merging)
    if ownership.rebuilt_fields and not owned:
        owned, staying = _reclaimed(live, ownership.rebuilt_fields, staying)
    if previous and Ref.of(live)[:2] == ("", "Secret") and "f:stringData" in owned:
        # A server-side applier is recorded under stringData, and nobody owns the keys that the server moved to data.
        owned = fieldsets.union([fieldsets.without(owned, "stringData"), {"f:data": owned["f:stringData"]}])
    for path in (*(_NEVER_TAKEN if previous else ()), *ownership.released):
        owned = fieldsets.without(owned, *path)
    if previous:
        owned = fieldsets.union([owned, _in_this_version(live, merging, staying)])
    if taken := fieldsets.union([ownership.displaced or {}, *map(_brought_back_by_undo, staying)]):
        owned = fieldsets.union([owned, taken])
        staying = [{**entry, "fieldsV1": fieldsets.difference(entry["fieldsV1"], taken)} for entry in staying]
    owned = fieldsets.difference(owned, ignored_part(owned, live, ownership.ignored))
    # The marks of the previous installer become ours alone, so that the apply removes them.
    for mark in annotations_of(live).keys() & {*[LAST_APPLIED] * bool(previous), *_HELM_MARKS * ownership.adopting}:
        owned = fieldsets.union([owned, fieldsets.from_path("metadata", "annotations", mark)])
        if mark in _HELM_MARKS:
            staying = [
                {**e, "fieldsV1": fieldsets.without(e["fieldsV1"], "metadata", "annotations", mark)} for e in staying
            ]
    for path in _aliases_left_behind(desired, live, owned):
        owned = fieldsets.union([owned, fieldsets.from_path(*path)])
    for path in _excluded_by(desired, live):
        owned = fieldsets.union([owned, _all_of(live, path)])
        staying = [{**entry, "fieldsV1": fieldsets.without(entry["fieldsV1"], *path)} for entry in staying]

    references = entries(live, "metadata", "ownerReferences")
    kept = [reference for reference in references if not _must_let_go(reference, desired, ownership)]
    if not previous and owned == our_fields(live) and kept == references:
        return None
    return ManagedFieldsMigration([_our_entry(live, owned), *staying], kept)


def _brought_back_by_undo(entry: Manifest) -> FieldSet:
    """Returns what `kubectl rollout undo` has put into the pod template. That is an earlier input's, so it is ours."""
    if (entry["manager"], entry["operation"]) != ("kubectl", "Update") or entry.get("subresource"):
        return {}
    pod = dig(entry, "fieldsV1", "f:spec", "f:template")
    return {"f:spec": {"f:template": pod}} if pod else {}


def _in_this_version(live: Manifest, installers: list[Manifest], others: list[Manifest]) -> FieldSet:
    """Returns the spec's fields that nobody names, if the installer wrote a version that had other names."""
    if all(entry.get("apiVersion") == live["apiVersion"] for entry in installers):
        return {}
    named = fields_of([*installers, *others]).get("f:spec", {})
    return fieldsets.union(
        fieldsets.from_path("spec", key) for key in dig(live, "spec", default=()) if f"f:{key}" not in named
    )


def with_rebuilt_ownership(live: Manifest, ownership: OwnershipPolicy) -> Manifest:
    """Returns the object with the managedFields that it had before a restore from a backup, as far as they are ours."""
    if not ownership.rebuilt_fields:
        return live
    owned, others = _reclaimed(live, ownership.rebuilt_fields, managers(live))
    return {**live, "metadata": {**live["metadata"], "managedFields": [_our_entry(live, owned), *others]}}


def _reclaimed(live: Manifest, fields: FieldSet, owners: list[Manifest]) -> tuple[FieldSet, list[Manifest]]:
    """Returns our fields and the other managers' entries, once the tool that restored the object has given ours back.

    That tool owns everything, the server's defaults too. A default that it kept would keep its whole list item alive,
    so a container that leaves the input could never be removed.
    """
    restorers = previous_managers(live, owned_part(live, fields))
    theirs = [entry for entry in owners if entry["manager"] in restorers and not entry.get("subresource")]
    owned = fieldsets.union([fields, fieldsets.inside_items(fields_of(theirs), fields)])
    left = [{**entry, "fieldsV1": fieldsets.difference(entry["fieldsV1"], owned)} for entry in theirs]
    return owned, [*(entry for entry in left if entry["fieldsV1"]), *(e for e in owners if e not in theirs)]


def _our_entry(live: Manifest, fields: FieldSet) -> Manifest:
    return {
        "manager": FIELD_MANAGER,
        "operation": "Apply",
        "apiVersion": live["apiVersion"],
        "fieldsType": "FieldsV1",
        "fieldsV1": fields,
    }


def applied_after(live: Manifest, desired: Manifest, migration: ManagedFieldsMigration | None) -> Manifest:
    """Returns the object as an apply would leave it after the migration, without the server's defaults."""
    owners = migration.managed_fields if migration else managers(live)
    if migration:
        metadata = {key: value for key, value in live["metadata"].items() if key != "ownerReferences"}
        references = {"ownerReferences": migration.owner_references} if migration.owner_references else {}
        live = {**live, "metadata": metadata | references}
    ours = fields_of([entry for entry in owners if is_applier(entry)])
    return merge(live, desired, ours=ours, theirs=fields_of([entry for entry in owners if not is_applier(entry)]))


def created_anew(live: Manifest, desired: Manifest) -> Manifest:
    """Returns the object as a replacement would leave it, without what anyone else has added."""
    everyones = fields_of([entry for entry in managers(live) if entry.get("subresource") != "status"])
    return merge(live, desired, ours=everyones, theirs={})


def editor_of(live: Manifest, path: Path, usual: Collection[str]) -> str | None:
    """Returns the manager that last set a field, or None if one of the `usual` managers owns it."""
    owners = [entry for entry in managers(live) if fieldsets.contains(entry.get("fieldsV1") or {}, live, path)]
    if any(entry["manager"] in usual for entry in owners):
        return None
    latest = max(owners, key=lambda entry: entry.get("time", ""), default=None)
    return str(latest["manager"]) if latest else None


def _excluded_by(desired: Manifest, live: Manifest) -> list[tuple[str, ...]]:
    """Returns the paths of defaults that nobody owns, and that the server refuses beside what is now asked for."""
    rules = {"Deployment": ("strategy", "Recreate"), "StatefulSet": ("updateStrategy", "OnDelete")}
    field, value = rules.get(desired["kind"], ("", ""))
    path = ("spec", field, "rollingUpdate")
    is_in_the_way = dig(desired, "spec", field, "type") == value and dig(live, *path) and not dig(desired, *path)
    return [path] if is_in_the_way else []


def _aliases_left_behind(desired: Manifest, live: Manifest, owned: FieldSet) -> list[tuple[str, ...]]:
    """Returns the paths of serviceAccount and serviceAccountName, if the apply is to remove one of them.

    The server copies each to the other, so it would bring the value back unless both go.
    """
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
    """Whether to remove this owner reference, so that deleting a previous owner does not delete the object."""
    if reference in entries(desired, "metadata", "ownerReferences"):
        return False
    resource = ownership.resource
    is_resource = resource is not None and (reference["kind"], reference["name"]) == (resource.kind, resource.name)
    return is_resource or (ownership.adopting and bool(reference.get("controller")))
