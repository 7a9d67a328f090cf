"""Kubernetes objects as plain dicts: how to identify them, and how to read their fields.

The readers accept a manifest of the wrong shape, because rejecting it, with a good message, is the API server's job.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

Manifest = dict[str, Any]

FIELD_MANAGER = "planner"


class Ref(NamedTuple):
    """An object's identity. It has no version, since an object stays the same under another apiVersion."""

    group: str
    kind: str
    namespace: str  # Empty for a cluster-scoped object.
    name: str

    @classmethod
    def of(cls, manifest: Manifest) -> "Ref":
        # This runs dozens of times for each object, so it avoids NamedTuple's slower generated constructor.
        metadata, group = manifest["metadata"], manifest["apiVersion"].rpartition("/")[0]
        return tuple.__new__(cls, (group, manifest["kind"], metadata.get("namespace") or "", metadata["name"]))

    @property
    def id(self) -> str:
        """The object as `Kind/name`, which is how a blocker's id names it."""
        return f"{self.kind}/{self.name}"

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


class Address(NamedTuple):
    """An object's identity with an apiVersion, which is all that a request to the API server needs."""

    api_version: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, manifest: Manifest) -> "Address":
        metadata = manifest["metadata"]
        return cls(manifest["apiVersion"], manifest["kind"], metadata.get("namespace") or "", metadata["name"])

    @property
    def ref(self) -> Ref:
        return Ref(self.api_version.rpartition("/")[0], self.kind, self.namespace, self.name)


def dig(value: Any, *path: str, default: Any = None) -> Any:
    """Returns the value under a path of nested keys, or `default` if any step is missing or null."""
    for key in path:
        # The test for a Mapping is slow, so the two common cases are settled before it.
        if type(value) is not dict and (value is None or not isinstance(value, Mapping)):
            return default
        value = value.get(key)
    return default if value is None else value


def is_same(left: Any, right: Any) -> bool:
    """Whether two values are equal as JSON. Python's `==` is not enough, because it takes `True` for 1."""
    return bool(left == right) and _have_booleans_alike(left, right)


def _have_booleans_alike(left: Any, right: Any) -> bool:
    if type(left) is str:  # Most values are, so this is asked first.
        return True
    if isinstance(left, dict):
        return all(map(_have_booleans_alike, left.values(), map(right.get, left)))
    if isinstance(left, list):
        return all(map(_have_booleans_alike, left, right))
    return isinstance(left, bool) == isinstance(right, bool)


def annotations_of(manifest: Manifest | None) -> dict[str, str]:
    found = dig(manifest, "metadata", "annotations")
    return found if isinstance(found, dict) else {}


def labels_of(manifest: Manifest | None) -> dict[str, str]:
    found = dig(manifest, "metadata", "labels")
    return found if isinstance(found, dict) else {}


def name_of(manifest: Manifest) -> str:
    return str(manifest["metadata"]["name"])


def uid_of(manifest: Manifest) -> str:
    return str(manifest["metadata"]["uid"])


def is_deleting(manifest: Manifest) -> bool:
    return bool(manifest["metadata"].get("deletionTimestamp"))


def timestamp(seconds: float) -> str:
    """Returns seconds since the epoch as the RFC 3339 text that Kubernetes uses."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def entries(parent: object, *path: str) -> list[Manifest]:
    """Returns the items of the list at `path` that are maps, or nothing if no list is there."""
    found = dig(parent, *path)
    return [entry for entry in found if isinstance(entry, dict)] if isinstance(found, list) else []


def texts_at(parent: object, *path: str) -> list[str]:
    """Returns the items of the list at `path` as text, or nothing if no list is there."""
    found = dig(parent, *path)
    return list(map(str, found)) if isinstance(found, list) else []


def controller_of(pod: Manifest) -> Manifest | None:
    return next((owner for owner in entries(pod, "metadata", "ownerReferences") if owner.get("controller")), None)


def stub(address: Address, **metadata: object) -> Manifest:
    """Returns a manifest with only the object's identity and the given metadata."""
    place = {"namespace": address.namespace} if address.namespace else {}
    return {
        "apiVersion": address.api_version,
        "kind": address.kind,
        "metadata": {"name": address.name, **place, **metadata},
    }


def is_configuration(ref: Ref) -> bool:
    return (ref.group, ref.kind) in (("", "ConfigMap"), ("", "Secret"))


def is_secret(ref: Ref) -> bool:
    return (ref.group, ref.kind) == ("", "Secret")


def namespace_ref(name: str) -> Ref:
    return Ref("", "Namespace", "", name)
