"""Reads and writes a release's record, which is the parent ConfigMap of an ApplySet."""

import base64

from planner import __version__
from planner.cluster.client import Cluster
from planner.cluster.errors import Forbidden
from planner.kube.applyset import SET_ID
from planner.kube.objects import Manifest, Ref, dig, name_of, stub, uid_of
from planner.release.formats import pack, record_content, record_from, unpack
from planner.release.names import RECORD_PREFIX, record_address, set_id
from planner.release.record import Record

_KEY = "record.json.gz"


def read_record(cluster: Cluster, name: str, namespace: str) -> Record | None:
    parent = cluster.get(record_address(name, namespace))
    return None if parent is None else _record_in(parent)


def write_record(cluster: Cluster, record: Record) -> str:
    """Returns the record's UID, which a release that is uninstalled and installed again does not keep."""
    kinds = {f"{ref.kind}.{ref.group}".rstrip(".") for ref in record.members}
    namespaces = {ref.namespace for ref in record.members} - {"", record.namespace}
    parent = stub(
        record_address(record.name, record.namespace),
        labels={SET_ID: set_id(record.name, record.namespace)},
        annotations={
            "applyset.kubernetes.io/tooling": f"planner/v{__version__}",
            "applyset.kubernetes.io/contains-group-kinds": ",".join(sorted(kinds)),
            "applyset.kubernetes.io/additional-namespaces": ",".join(sorted(namespaces)),
        },
    )
    data = {_KEY: base64.b64encode(pack(record_content(record))).decode()}
    return uid_of(cluster.apply({**parent, "binaryData": data}))


def delete_record(cluster: Cluster, name: str, namespace: str) -> None:
    address = record_address(name, namespace)
    if parent := cluster.get(address):
        cluster.delete(address, uid=uid_of(parent))


def list_releases(cluster: Cluster) -> list[tuple[str, str]]:
    """The name and namespace of every release that these credentials can see across the cluster."""
    try:
        parents = cluster.list("v1", "ConfigMap", labels=SET_ID, metadata_only=True)
    except Forbidden:
        return []
    return sorted(_identity(parent) for parent in parents if name_of(parent).startswith(RECORD_PREFIX))


def _identity(parent: Manifest) -> tuple[str, str]:
    return name_of(parent).removeprefix(RECORD_PREFIX), parent["metadata"]["namespace"]


def _record_in(parent: Manifest) -> Record:
    content = unpack(base64.b64decode(dig(parent, "binaryData", _KEY, default="")), Ref.of(parent))
    return record_from(content, *_identity(parent))
