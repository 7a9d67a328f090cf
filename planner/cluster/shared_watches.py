"""One watch across the cluster for each kind, however many readers ask for parts of it.

A large cluster has far more pods than any reader wants. So each object is kept compressed, and is decoded only for as
long as some query selects it.
"""

import json
import sys
import threading
import zlib
from collections import defaultdict

from planner.cluster.client import Cluster, Query
from planner.cluster.errors import ClusterError, Forbidden
from planner.cluster.informer import Informer
from planner.cluster.informer_cache import OnChange, Source
from planner.cluster.reads import trimmed
from planner.kube.objects import Manifest, labels_of
from planner.kube.selectors import selector_from, selects

_BY_NAME = "metadata.name="
_Key = tuple[str, str]


class SharedWatches:
    """Give `start` to each `InformerCache`. A watch begins when it is first asked for, and lasts until `close`."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._watches: dict[Query, _Watch] = {}

    def start(self, query: Query, on_change: OnChange) -> Source:
        fields = "" if query.fields.startswith(_BY_NAME) else query.fields
        wide = Query(query.api_version, query.kind, fields=fields)
        return self._watches.setdefault(wide, _Watch(self._cluster, wide)).subscribe(query, on_change)

    def close(self) -> None:
        for watch in list(self._watches.values()):
            watch.informer.stop()


class _Selection:
    """The decoded objects of one query, which all of its readers share."""

    def __init__(self, query: Query) -> None:
        self.objects: dict[_Key, Manifest] = {}
        self.listeners: list[OnChange] = []
        self._namespace, self._selector = query.namespace, selector_from(query.labels)
        self._name = query.fields.removeprefix(_BY_NAME) if query.fields.startswith(_BY_NAME) else ""

    def selects(self, packed: Manifest) -> bool:
        namespace, name = packed["key"]
        return (
            self._namespace in ("", namespace)
            and self._name in ("", name)
            and selects(self._selector, packed["labels"])
        )


class _Watch:
    def __init__(self, cluster: Cluster, query: Query) -> None:
        self.informer = Informer(cluster, *query[:2], fields=query.fields, on_change=self._pass_on, keep=_packed)
        self.lock = threading.Lock()
        self._starting = threading.Lock()
        self._selections: dict[str, dict[Query, _Selection]] = defaultdict(dict)  # By namespace.

    def subscribe(self, query: Query, on_change: OnChange) -> "_Subscription":
        with self._starting:
            try:
                self.informer.start()
            except Forbidden as error:
                # To a cache, Forbidden means that its reader can do without. These readers must not act half blind.
                raise ClusterError(f"it may not list every {query.kind}: {error.message}") from None
        with self.lock:
            if (selection := self._selections[query.namespace].get(query)) is None:
                selection = self._selections[query.namespace][query] = _Selection(query)
                selected = filter(selection.selects, self.informer.items())
                selection.objects = {packed["key"]: _unpacked(packed) for packed in selected}
            selection.listeners.append(on_change)
        return _Subscription(self, query, selection, on_change)

    def unsubscribe(self, query: Query, on_change: OnChange) -> None:
        with self.lock:
            selections = self._selections[query.namespace]
            selections[query].listeners.remove(on_change)
            if not selections[query].listeners:
                del selections[query]

    def _pass_on(self, change: str, packed: Manifest) -> None:
        key, manifest = packed["key"], None
        with self.lock:
            for selection in (s for space in {"", key[0]} for s in self._selections.get(space, {}).values()):
                if change != "DELETED" and selection.selects(packed):
                    told, subject = change, (manifest := manifest or _unpacked(packed))
                    selection.objects[key] = subject
                elif key in selection.objects:
                    told, subject = "DELETED", selection.objects.pop(key)
                else:
                    continue
                for listener in selection.listeners:
                    listener(told, subject)


class _Subscription:
    def __init__(self, watch: _Watch, query: Query, selection: _Selection, on_change: OnChange) -> None:
        self._watch, self._query, self._selection, self._on_change = watch, query, selection, on_change

    @property
    def live(self) -> bool:
        return self._watch.informer.live

    @property
    def error(self) -> ClusterError | None:
        return self._watch.informer.error

    def items(self) -> list[Manifest]:
        with self._watch.lock:
            return list(self._selection.objects.values())

    def get(self, namespace: str, name: str) -> Manifest | None:
        return self._selection.objects.get((namespace, name))

    def stop(self) -> None:
        self._watch.unsubscribe(self._query, self._on_change)


def _packed(manifest: Manifest) -> Manifest:
    metadata = manifest["metadata"]
    return {
        "key": (sys.intern(metadata.get("namespace", "")), metadata["name"]),
        "labels": {sys.intern(key): sys.intern(value) for key, value in labels_of(manifest).items()},
        "content": zlib.compress(json.dumps(trimmed(manifest)).encode(), 1),
    }


def _unpacked(packed: Manifest) -> Manifest:
    manifest: Manifest = json.loads(zlib.decompress(packed["content"]))
    return manifest
