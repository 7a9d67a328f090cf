"""The cluster as it is now, kept fresh by a few watches."""

import threading
import time
from collections.abc import Iterable

from planner.cluster.client import Cluster, Query
from planner.cluster.errors import Forbidden
from planner.cluster.informer import Informer
from planner.cluster.parallel import parallel_map
from planner.cluster.reads import WIDTH, members_query
from planner.kube.applyset import PART_OF
from planner.kube.objects import Address, Manifest, labels_of, uid_of

_TICK = 0.25
_SETTLE = 0.02  # Changes come in bursts, and one look serves the whole burst.


class InformerCache:
    """A reader whose answers follow the cluster."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._mirrors: dict[Query, Informer | None] = {}
        self._lists: dict[Query, list[Manifest]] = {}
        self._stale: set[Query] = set()
        self._deleted_jobs: dict[str, Manifest] = {}
        self._changed = threading.Event()

    def close(self) -> None:
        for mirror in filter(None, self._mirrors.values()):
            mirror.stop()

    @property
    def is_fresh(self) -> bool:
        """False while any watch is broken. What it shows may then be out of date."""
        mirrors = [mirror for mirror in self._mirrors.values() if mirror]
        if error := next((mirror.error for mirror in mirrors if mirror.error), None):
            raise error
        return all(mirror.live for mirror in mirrors)

    def wait(self) -> None:
        if self._changed.wait(_TICK):
            time.sleep(_SETTLE)
        self._changed.clear()

    def prepare(self, queries: Iterable[Query]) -> None:
        parallel_map(self._mirror, set(queries) - self._mirrors.keys(), width=WIDTH)

    def items(self, query: Query) -> list[Manifest] | None:
        mirror = self._mirror(query)
        if mirror is None:
            return None
        if query in self._stale or query not in self._lists:
            self._stale.discard(query)
            self._lists[query] = mirror.items()
        return self._lists[query]

    def current(self, written: Manifest) -> Manifest | None:
        """The object that was written, unless what we see of it is older than that write."""
        address, mirror = Address.of(written), self._mirror(query_for(written))
        seen = mirror.get(address.namespace, address.name) if mirror else self._cluster.get(address)
        if seen is None or uid_of(seen) != uid_of(written):
            return self._deleted_jobs.get(uid_of(written))
        return seen if seen["metadata"].get("generation", 0) >= written["metadata"].get("generation", 0) else None

    def _mirror(self, query: Query) -> Informer | None:
        def on_change(change: str, manifest: Manifest) -> None:
            if change == "DELETED" and query.kind == "Job":  # One with a time to live is gone as soon as it ends.
                self._deleted_jobs[uid_of(manifest)] = manifest
            self._stale.add(query)
            self._changed.set()

        if query not in self._mirrors:
            mirror = Informer(
                self._cluster, *query[:3], labels=query.labels, fields=query.fields, on_change=on_change, keep=_trimmed
            )
            try:
                self._mirrors[query] = mirror.start()
            except Forbidden:
                self._mirrors[query] = None
        return self._mirrors[query]


def query_for(manifest: Manifest) -> Query:
    address = Address.of(manifest)
    if applyset := labels_of(manifest).get(PART_OF):
        return members_query(address, applyset)
    return Query(*address[:3], fields=f"metadata.name={address.name}")


def _trimmed(manifest: Manifest) -> Manifest:
    """Without the parts that are large on a thousand nodes, and that no gate reads."""
    manifest["metadata"].pop("managedFields", None)
    if manifest.get("kind") == "Node":
        manifest.get("status", {}).pop("images", None)
    elif manifest.get("kind") == "Pod" and manifest["metadata"].get("ownerReferences"):
        spec = manifest["spec"]
        manifest["spec"] = {key: spec[key] for key in ("nodeName", "affinity", "restartPolicy") if key in spec}
    return manifest
