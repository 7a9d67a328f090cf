"""Stand-ins for the client, the informer cache and the lock, over a store in memory."""

import json
import marshal
import threading
from dataclasses import dataclass, field, replace

import jsonpatch

from planner.cluster.client import Query
from planner.cluster.discovery import Resource
from planner.cluster.errors import AlreadyExists, ClusterError, Invalid, NotFound, NotServed
from planner.kube.objects import FIELD_MANAGER, Address, uid_of
from tests.lifecycle.memory import fields
from tests.lifecycle.memory.store import Store, with_defaults

_NAMESPACED = {
    "v1": "ConfigMap Secret Pod Event Service ServiceAccount PersistentVolumeClaim ResourceQuota LimitRange",
    "apps/v1": "DaemonSet Deployment StatefulSet ReplicaSet ControllerRevision",
    "batch/v1": "Job CronJob",
    "autoscaling/v2": "HorizontalPodAutoscaler",
    "policy/v1": "PodDisruptionBudget",
    "coordination.k8s.io/v1": "Lease",
    "rbac.authorization.k8s.io/v1": "Role RoleBinding",
}
_CLUSTER_WIDE = {
    "v1": "Namespace Node PersistentVolume",
    "storage.k8s.io/v1": "CSIDriver CSINode StorageClass VolumeAttachment",
    "apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding",
}
_VERBS = frozenset({"create", "delete", "get", "list", "patch", "update", "watch"})
_RESOURCES = {
    (version, kind): Resource(
        version, version.rpartition("/")[0], kind, kind.lower() + "es"[kind[-1] != "s" :], is_namespaced, _VERBS, ()
    )
    for table, is_namespaced in ((_NAMESPACED, True), (_CLUSTER_WIDE, False))
    for version, kinds in table.items()
    for kind in kinds.split()
}
_LONGEST_RUN = 3600


@dataclass(frozen=True, eq=False)
class MemoryCluster:
    """It stands in for `planner.cluster.client.Cluster`."""

    store: Store
    after_write: object = None  # Controllers that react between two writes are called here.
    _before_write: object = None
    _closed: threading.Event = field(default_factory=threading.Event)

    name, server, default_namespace = "memory", "https://memory.test", "default"

    @property
    def clock(self):
        return self.store.clock

    @property
    def flags(self):
        return ()

    @property
    def closed(self):
        return self._closed.is_set()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._closed.set()

    def map(self, function, items, *, width=8):
        """Runs them in order, so that a seed replays exactly."""
        return [function(item) for item in items]

    def with_policy(self, *, retry_timeout, before_write=None, on_retry=None):
        return replace(self, _before_write=before_write)

    def now(self):
        return self.clock.now()

    def server_warnings(self):
        return {}

    def version(self):
        return {"major": "1", "minor": "34", "gitVersion": "v1.34.0"}

    def api_versions(self):
        return frozenset(version for version, _ in _RESOURCES)

    def resource(self, api_version, kind):
        return _RESOURCES.get((api_version, kind))

    def preferred(self, group, kind):
        return next((each for each in _RESOURCES.values() if (each.group, each.kind) == (group, kind)), None)

    def resources(self):
        return [*_RESOURCES.values()]

    def refresh_discovery(self):
        pass

    def allowed(self, verb, group, plural, namespace="", name="", subresource=""):
        return True

    def logs(self, namespace, pod, container, *, previous, lines):
        return ""

    def get(self, address):
        return _copy(self._find(address))

    def list(self, api_version, kind, namespace="", *, labels="", fields="", metadata_only=False):
        return self.snapshot(Query(api_version, kind, namespace, labels, fields), metadata_only=metadata_only)[0]

    def snapshot(self, selection, *, metadata_only=False, convert=None):
        self._require(selection)
        items = self.store.select(*selection[1:])
        if metadata_only:
            items = [{key: item[key] for key in ("apiVersion", "kind", "metadata")} for item in items]
        items = _copy(items)
        return [*map(convert, items)] if convert else items, str(self.store.version)

    def apply(self, manifest, *, dry_run=False, manager=FIELD_MANAGER):
        manifest = _as_sent(manifest)
        if manifest["metadata"].get("managedFields"):
            raise Invalid(400, "BadRequest", "metadata.managedFields must be nil")
        live = self._find(Address.of(manifest), writes=not dry_run)
        result = fields.applied(live, manifest, manager, self.clock.timestamp())
        return self._save(self.store.admit(result, live), dry_run)

    def create(self, manifest, *, dry_run=False):
        if manifest["kind"] == "SelfSubjectReview":
            return {"status": {"userInfo": {"username": "tester"}}}
        manifest = _as_sent(manifest)
        if prefix := manifest["metadata"].get("generateName"):
            manifest["metadata"].setdefault("name", f"{prefix}{self.store.version}")
        if self._find(address := Address.of(manifest), writes=not dry_run):
            raise AlreadyExists(409, "AlreadyExists", f'{address.kind} "{address.name}" already exists')
        return self._update(None, manifest, FIELD_MANAGER, dry_run)

    def replace(self, manifest):
        return self._update(self._existing(Address.of(manifest), writes=True), _as_sent(manifest), FIELD_MANAGER, False)

    def patch(self, address, body, *, style="merge", dry_run=False, manager=FIELD_MANAGER):
        live = self._existing(address, writes=not dry_run)
        patched = {"merge": fields.merge_patched, "json": jsonpatch.apply_patch}[style](live, _as_sent(body))
        return self._update(live, patched, manager, dry_run)

    def delete(self, address, *, uid, propagation="Background", grace=None, dry_run=False):
        if not uid:
            raise ValueError("deleting needs the object's UID")
        live = self._find(address, writes=not dry_run)
        if live and uid_of(live) == uid and not dry_run:
            self.store.delete(live, propagation, grace)
            self._has_written()

    def evict(self, namespace, name, uid):
        self.delete(Address("v1", "Pod", namespace, name), uid=uid)

    def _require(self, subject):
        if self.closed:
            raise ClusterError("the connection to the cluster was closed")
        if subject[:2] not in _RESOURCES:
            raise NotServed(404, "NotFound", f"the cluster does not serve the kind {subject.kind}")

    def _find(self, address, *, writes=False):
        self._require(address)
        if writes and self._before_write:
            self._before_write()
        return self.store.get(*address[1:])

    def _existing(self, address, *, writes):
        if (live := self._find(address, writes=writes)) is None:
            raise NotFound(404, "NotFound", f'{address.kind} "{address.name}" not found')
        return live

    def _update(self, live, manifest, manager, dry_run):
        result = fields.updated(live, with_defaults(manifest), manager, self.clock.timestamp())
        return self._save(self.store.admit(result, live), dry_run)

    def _save(self, manifest, dry_run):
        if dry_run:
            return _copy({**manifest, "metadata": {"uid": "uid-of-a-dry-run", **manifest["metadata"]}})
        stored = self.store.put(manifest)
        self._has_written()
        return _copy(stored)

    def _has_written(self):
        if self.after_write:
            self.after_write()


class MemoryCache:
    """It stands in for `InformerCache`. As that does, it gives the same list until something changes."""

    is_fresh = True

    def __init__(self, cluster):
        self._store, self._lists = cluster.store, {}
        self._pause, self._seen = 1, None
        self._deadline = cluster.clock.monotonic() + _LONGEST_RUN

    def prepare(self, queries):
        pass

    def close(self):
        pass

    def items(self, query):
        version = self._store.versions[query.kind]
        if query not in self._lists or self._lists[query][0] != version:
            self._lists[query] = version, self._store.select(*query[1:])
        return self._lists[query][1]

    def current(self, written):
        live = self._store.get(*Address.of(written)[1:])
        return live if live and uid_of(live) == uid_of(written) else None

    def wait(self):
        """Moves the clock on, in longer steps while nothing happens."""
        clock, is_quiet = self._store.clock, self._seen == self._store.version
        self._pause, self._seen = self._pause * 2 if is_quiet else 1, self._store.version
        clock.sleep(self._pause)
        assert clock.monotonic() < self._deadline, "the run waits for ever"


class MemoryLock:
    """It stands in for `Lock`. A sequence has one run at a time, so the lock is always free and never lost."""

    def __init__(self, *_, **__):
        pass

    def acquire(self, on_wait):
        pass

    def check(self):
        pass

    def raise_if_lost(self):
        pass

    def release(self):
        pass


def _as_sent(body):
    return json.loads(json.dumps(body))


def _copy(value):
    # Version 2 of the format has no references, so parts that the store shares come back as separate objects.
    return marshal.loads(marshal.dumps(value, 2))
