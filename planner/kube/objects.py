"""The words that every layer shares."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

Manifest = dict[str, Any]

FIELD_MANAGER = "planner"


class Ref(NamedTuple):
    """An object's identity. It holds no version: moving to another apiVersion leaves the object the same."""

    group: str
    kind: str
    namespace: str  # Empty for a cluster-scoped object.
    name: str

    @classmethod
    def of(cls, manifest: Manifest) -> "Ref":
        # Not by way of Address or the generated constructor: this runs dozens of times for each object.
        metadata, group = manifest["metadata"], manifest["apiVersion"].rpartition("/")[0]
        return tuple.__new__(cls, (group, manifest["kind"], metadata.get("namespace") or "", metadata["name"]))

    @property
    def id(self) -> str:
        """The form that follows the colon in a blocker's id."""
        return f"{self.kind}/{self.name}"

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


class Address(NamedTuple):
    """Where to ask an API server for an object."""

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
    """The value under nested keys, or the default where a step is missing or null."""
    for key in path:
        if type(value) is not dict and not isinstance(value, Mapping):  # The second test is slow.
            return default
        value = value.get(key)
    return default if value is None else value


def is_same(left: Any, right: Any) -> bool:
    """Equality as JSON has it. To Python, true equals 1."""
    return bool(left == right) and _have_booleans_alike(left, right)


def _have_booleans_alike(left: Any, right: Any) -> bool:
    if isinstance(left, dict):
        return all(_have_booleans_alike(value, right[key]) for key, value in left.items())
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
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def entries(parent: object, *path: str) -> list[Manifest]:
    """The mappings in a list. A manifest of the wrong shape is the server's to reject, not ours to crash on."""
    found = dig(parent, *path)
    return [entry for entry in found if isinstance(entry, dict)] if isinstance(found, list) else []


def stub(address: Address, **metadata: object) -> Manifest:
    """A manifest that holds only the object's identity and the given metadata."""
    place = {"namespace": address.namespace} if address.namespace else {}
    return {
        "apiVersion": address.api_version,
        "kind": address.kind,
        "metadata": {"name": address.name, **place, **metadata},
    }


def is_secret(ref: Ref) -> bool:
    return (ref.group, ref.kind) == ("", "Secret")


def namespace_ref(name: str) -> Ref:
    return Ref("", "Namespace", "", name)
