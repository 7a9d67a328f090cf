"""An informer: a local cache of some objects, kept up to date by a watch."""

import math
import threading
import time
from collections.abc import Callable
from itertools import count
from typing import NamedTuple, Self

from planner.cluster.client import Cluster, Query
from planner.cluster.errors import ApiError, ClusterError, Forbidden, Invalid, NotServed, Unreachable
from planner.cluster.retry import DEFAULT_RETRY_TIMEOUT, pause_before
from planner.cluster.watch import WatchStream
from planner.kube.objects import Manifest

STREAM_SECONDS = 30  # Each watch request is short, so that a connection that died silently is noticed soon.
POLL_SECONDS = 1.0


class _CachedObject(NamedTuple):
    key: tuple[str, str]
    uid: str
    version: str
    manifest: Manifest


class Informer:
    """Lists, then watches on its own thread, and lists again whenever the watch may have missed an event.

    `live` is False from the moment the watch breaks until the next list is in. Decide nothing destructive meanwhile.
    `error` is set when retrying cannot help, as with Forbidden, and is cleared by a successful list.
    `on_change(event type, object)` is called after the cache is updated, one call at a time.
    `keep` trims each object before it is cached. `resync` forces a new list after that many seconds.
    """

    def __init__(
        self,
        cluster: Cluster,
        api_version: str,
        kind: str,
        namespace: str = "",
        *,
        labels: str = "",
        fields: str = "",
        on_change: Callable[[str, Manifest], None] | None = None,
        keep: Callable[[Manifest], Manifest] | None = None,
        resync: float | None = None,
    ) -> None:
        self.live = False
        self.error: ClusterError | None = None
        self._cluster = cluster
        self._query = Query(api_version, kind, namespace, labels, fields)
        self._on_change = on_change
        self._keep = keep
        self._resync = resync or math.inf
        self._store: dict[tuple[str, str], _CachedObject] = {}
        self._version = ""
        self._stream: WatchStream | None = None
        self._lock = threading.Lock()
        self._started = False
        self._stopped = threading.Event()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        """Returns once the first list is in, or raises its error. A second call does nothing."""
        if not self._started:
            self._list(self._cluster)
            self._started = True
            threading.Thread(target=self._run, name=f"informer for {self._query.kind}", daemon=True).start()
        return self

    def stop(self) -> None:
        with self._lock:
            self._stopped.set()
            self.live = False
            if self._stream:
                self._stream.interrupt()

    def items(self) -> list[Manifest]:
        with self._lock:
            return [cached.manifest for cached in self._store.values()]

    def get(self, namespace: str, name: str) -> Manifest | None:
        cached = self._store.get((namespace, name))
        return cached.manifest if cached else None

    def _run(self) -> None:
        retrying = self._cluster.with_policy(retry_timeout=DEFAULT_RETRY_TIMEOUT, on_retry=self._on_retry)
        failures = 0
        try:
            while not (self._stopped.is_set() or self._cluster.closed):
                started = time.monotonic()
                try:
                    if self.live:
                        self._watch()
                    self._list(retrying)
                except ClusterError as error:
                    self.live = False
                    self.error = error if _is_permanent(error) else None
                    failures = failures + 1 if time.monotonic() - started < 1 else 1
                    self._stopped.wait(pause_before(failures))
        except Exception as bug:
            self.error = ClusterError(f"a bug in planner ({type(bug).__name__}) ended the watch of {self._query.kind}")
            raise
        finally:
            self.live = False

    def _on_retry(self, _reason: str) -> None:
        self.live = False
        if self._stopped.is_set():
            raise ClusterError("the informer was stopped")

    def _list(self, cluster: Cluster) -> None:
        listed, version = cluster.snapshot(self._query, convert=self._to_cached)
        fresh: dict[tuple[str, str], _CachedObject] = {cached.key: cached for cached in listed}
        with self._lock:
            before, self._store, self._version = self._store, fresh, version
            self.error = None
        for key, old in before.items():
            if key not in fresh or fresh[key].uid != old.uid:
                self._notify("DELETED", old)
        for key, new in fresh.items():
            if key not in before or before[key].uid != new.uid:
                self._notify("ADDED", new)
            elif before[key].version != new.version:
                self._notify("MODIFIED", new)
        with self._lock:  # Only now, since a listener may keep a copy that the calls above bring up to date.
            self.live = not self._stopped.is_set()

    def _watch(self) -> None:
        """Applies watch events until it is time to list again. Raises ClusterError when the watch breaks."""
        due = time.monotonic() + self._resync
        while (left := due - time.monotonic()) > 0:
            seconds = math.ceil(min(left, STREAM_SECONDS))
            if not (stream := self._open(seconds)):
                self._stopped.wait(POLL_SECONDS)
                return
            opened = time.monotonic()
            for change, manifest in stream:
                self._apply_event(change, manifest)
            if self._stopped.is_set() or time.monotonic() - opened < seconds * 0.9:
                raise ClusterError("the watch was closed early")

    def _open(self, seconds: int) -> WatchStream | None:
        """Returns a new watch stream, or None if this kind may be listed but not watched."""
        impatient = self._cluster.with_policy(retry_timeout=0)
        for attempt in count(1):
            try:
                stream = impatient.watch(self._query, since=self._version, seconds=seconds)
                break
            except ApiError as error:
                if error.status in (403, 405):
                    return None
                if error.status != 429:
                    raise
                # A list would only add to the load. The watch misses nothing, since it goes on from the same version.
                self.live = False
                if self._stopped.wait(max(error.retry_after, pause_before(attempt))):
                    raise
        with self._lock:
            self._stream, self.live = stream, not self._stopped.is_set()
            if self._stopped.is_set():
                stream.interrupt()
        return stream

    def _apply_event(self, change: str, manifest: Manifest) -> None:
        self._version = manifest["metadata"]["resourceVersion"]
        if change == "BOOKMARK":
            return
        cached = self._to_cached(manifest)
        with self._lock:
            if change == "DELETED":
                self._store.pop(cached.key, None)
            else:
                self._store[cached.key] = cached
        self._notify(change, cached)

    def _to_cached(self, manifest: Manifest) -> _CachedObject:
        metadata = manifest["metadata"]
        key = (metadata.get("namespace", ""), metadata["name"])
        uid, version = metadata.get("uid", ""), metadata.get("resourceVersion", "")
        return _CachedObject(key, uid, version, self._keep(manifest) if self._keep else manifest)

    def _notify(self, change: str, cached: _CachedObject) -> None:
        if self._on_change and not self._stopped.is_set():
            self._on_change(change, cached.manifest)


def _is_permanent(error: ClusterError) -> bool:
    if isinstance(error, Unreachable):
        return error.stage == "credentials"
    return isinstance(error, Forbidden | Invalid | NotServed)
