"""Wakes `apply --watch` when something that a plan depends on has changed."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from planner.cluster.client import Cluster, Query
from planner.cluster.errors import ClusterError
from planner.cluster.informer import Informer
from planner.kube.objects import Manifest

RESYNC = 60.0
_QUIET = 0.5
_LONGEST_BURST = 5.0


class Triggers:
    """Watches input files and objects. Each query has an informer of its own."""

    def __init__(self, cluster: Cluster, files: Sequence[str], checkpoint: Callable[[], None]) -> None:
        self._cluster, self._checkpoint = cluster, checkpoint
        self._files = [Path(file) for file in files if file != "-"]
        self._informers: dict[Query, Informer] = {}
        self._changed = threading.Event()
        self._stamps = self._file_stamps()

    def close(self) -> None:
        for informer in self._informers.values():
            informer.stop()

    def follow(self, queries: Iterable[Query]) -> None:
        """A new watch counts as a change: the plan may have been read just before something that it missed."""
        for query in set(queries) - self._informers.keys():
            informer = Informer(
                self._cluster,
                *query[:3],
                labels=query.labels,
                fields=query.fields,
                on_change=lambda _change, _manifest: self._changed.set(),
                keep=_name_only,
                resync=RESYNC,
            )
            with suppress(ClusterError):  # What cannot be watched is still read at each resync.
                if self._cluster.resource(query.api_version, query.kind):
                    self._informers[query] = informer.start()
                    self._changed.set()

    def follow_folders(self, folders: Iterable[Path]) -> None:
        """Also watches the bases that an overlay turns out to have."""
        self._files += (folder for folder in folders if folder not in self._files)

    def wait(self, at_most: float) -> None:
        """Returns once a burst of changes has ended, or after that long with none."""
        deadline = time.monotonic() + at_most
        while not self._has_changed() and time.monotonic() < deadline:
            pass
        deadline = time.monotonic() + _LONGEST_BURST
        while self._has_changed() and time.monotonic() < deadline:
            time.sleep(_QUIET)

    def _has_changed(self) -> bool:
        is_woken = self._changed.wait(_QUIET)
        self._checkpoint()
        if is_woken:  # What it announces is in the cluster already, so the next plan sees it.
            self._changed.clear()
        before, self._stamps = self._stamps, self._file_stamps()
        return is_woken or before != self._stamps

    def _file_stamps(self) -> dict[Path, tuple[int, int]]:
        stamps = {}
        for path in (path for given in self._files for path in (given, *given.rglob("*"))):
            with suppress(OSError):
                stamps[path] = path.stat().st_mtime_ns, path.stat().st_size
        return stamps


def _name_only(manifest: Manifest) -> Manifest:
    return {"metadata": {"name": manifest["metadata"]["name"]}}
