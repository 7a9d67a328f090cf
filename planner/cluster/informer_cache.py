"""The cluster as it is now, kept fresh by a few watches."""

import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Protocol

from planner.cluster.client import Cluster, Query
from planner.cluster.errors import ClusterError, Forbidden
from planner.cluster.informer import Informer
from planner.cluster.parallel import parallel_map
from planner.cluster.reads import WIDTH, Reader, members_query, name_query, trimmed
from planner.kube.applyset import PART_OF
from planner.kube.objects import Address, Manifest, labels_of, uid_of

_TICK = 0.25
_SETTLE = 0.02  # Changes come in bursts, and one look serves the whole burst.


class Cache(Reader, Protocol):
    """A reader whose answers follow the cluster. `InformerCache` describes its methods."""

    @property
    def is_fresh(self) -> bool: ...

    def wait(self) -> None: ...

    def current(self, written: Manifest) -> Manifest | None: ...

    def close(self) -> None: ...


class Source(Protocol):
    """What a cache needs of a started `Informer`."""

    @property
    def live(self) -> bool: ...

    @property
    def error(self) -> ClusterError | None: ...

    def items(self) -> list[Manifest]: ...

    def get(self, namespace: str, name: str) -> Manifest | None: ...

    def stop(self) -> None: ...


OnChange = Callable[[str, Manifest], None]


class InformerCache:
    """A cache that an informer for each query keeps fresh. By default, each has a watch of its own."""

    def __init__(self, cluster: Cluster, start: Callable[[Query, OnChange], Source] | None = None) -> None:
        self._cluster, self._start = cluster, start or partial(_start_informer, cluster)
        self._informers: dict[Query, Source | None] = {}
        self._lists: dict[Query, list[Manifest]] = {}
        self._stale: set[Query] = set()
        self._deleted_jobs: dict[str, Manifest] = {}
        self._changed = threading.Event()
        self._woke_at: float | None = None  # By the clock of the thread that waits, which need not be this one.

    def close(self) -> None:
        for informer in filter(None, self._informers.values()):
            informer.stop()

    @property
    def is_fresh(self) -> bool:
        """False while any watch is broken. What it shows may then be out of date."""
        informers = [informer for informer in self._informers.values() if informer]
        if error := next((informer.error for informer in informers if informer.error), None):
            raise error
        return all(informer.live for informer in informers)

    def wake(self) -> None:
        """Ends another thread's `wait`."""
        self._changed.set()

    def wait(self, at_most: float = _TICK) -> None:
        """Returns when something has changed, or after a moment.

        It first rests for nine times as long as the caller has worked since the last call. On many nodes, looking then
        takes about a tenth of a core, and the watches can keep up.
        """
        if self._woke_at is not None:
            time.sleep(min(9 * (time.thread_time() - self._woke_at), 0.5))
        if self._changed.wait(at_most):
            time.sleep(_SETTLE)
        self._changed.clear()
        self._woke_at = time.thread_time()

    def prepare(self, queries: Iterable[Query]) -> None:
        parallel_map(self._informer, set(queries) - self._informers.keys(), width=WIDTH)

    def items(self, query: Query) -> list[Manifest] | None:
        informer = self._informer(query)
        if informer is None:
            return None
        if query in self._stale or query not in self._lists:
            self._stale.discard(query)
            self._lists[query] = informer.items()
        return self._lists[query]

    def current(self, written: Manifest) -> Manifest | None:
        """Returns the present state of an object that was written, or None until the cache shows that write."""
        address, informer = Address.of(written), self._informer(query_for(written))
        seen = informer.get(address.namespace, address.name) if informer else self._cluster.get(address)
        if seen is None or uid_of(seen) != uid_of(written):
            return self._deleted_jobs.get(uid_of(written))
        return seen if seen["metadata"].get("generation", 0) >= written["metadata"].get("generation", 0) else None

    def _informer(self, query: Query) -> Source | None:
        def on_change(change: str, manifest: Manifest) -> None:
            if change == "DELETED" and query.kind == "Job":  # One with a time to live is gone as soon as it ends.
                self._deleted_jobs[uid_of(manifest)] = manifest
            self._stale.add(query)
            self._changed.set()

        if query not in self._informers:
            try:
                self._informers[query] = self._start(query, on_change)
            except Forbidden:
                self._informers[query] = None
        return self._informers[query]


def _start_informer(cluster: Cluster, query: Query, on_change: OnChange) -> Informer:
    informer = Informer(
        cluster, *query[:3], labels=query.labels, fields=query.fields, on_change=on_change, keep=trimmed
    )
    return informer.start()


def query_for(manifest: Manifest) -> Query:
    address = Address.of(manifest)
    if applyset := labels_of(manifest).get(PART_OF):
        return members_query(address, applyset)
    return name_query(address)
