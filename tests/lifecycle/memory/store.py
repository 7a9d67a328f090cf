"""The API server's storage. A stored object is never changed in place, so versions and readers can share its parts."""

import base64
import itertools
import re
from collections import defaultdict
from functools import lru_cache

from planner.cluster.errors import Conflict, NotFound
from planner.kube.objects import dig

TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"
_SERVERS_OWN = ("uid", "resourceVersion", "creationTimestamp", "generation", "deletionTimestamp")
_REQUIREMENT = re.compile(r"(!?)([\w./-]+)(?:(==?|!=)([^,]*)| +(in|notin) +\(([^)]*)\))?")


class Store:
    def __init__(self, clock):
        self.clock = clock
        self.log = []  # Each change, as a watch would give it.
        self.versions = defaultdict(int)  # By kind: the resourceVersion of its last change.
        self.version = 0
        self._objects = defaultdict(dict)
        self._uids = itertools.count(1)

    def get(self, kind, namespace, name):
        return self._objects[kind].get((namespace, name))

    def all(self, kind):
        return list(self._objects[kind].values())

    def select(self, kind, namespace="", labels="", fields=""):
        return [
            manifest
            for (home, _), manifest in sorted(self._objects[kind].items())
            if namespace in ("", home)
            and (not labels or _meets(labels, manifest["metadata"].get("labels", {}).get))
            and (not fields or _meets(fields, lambda path, m=manifest: dig(m, *path.split("."), default="")))
        ]

    def admit(self, manifest, live):
        """Returns what a client's write would store, with defaults and the server's own fields."""
        kind, metadata = manifest["kind"], dict(manifest["metadata"])
        known = live["metadata"] if live else {}
        for field in ("resourceVersion", "uid"):
            if live and metadata.get(field, known[field]) != known[field]:
                raise Conflict(409, "Conflict", f"{kind} {metadata['name']}: the object has been modified")
        if not live and (home := metadata.get("namespace")) and not self.get("Namespace", "", home):
            raise NotFound(404, "NotFound", f'namespaces "{home}" not found')
        metadata = {k: v for k, v in metadata.items() if v and k not in _SERVERS_OWN}
        metadata |= {field: known[field] for field in _SERVERS_OWN if field in known}
        result = with_defaults({**manifest, "metadata": metadata})
        if kind in ("DaemonSet", "Deployment"):
            metadata["generation"] = known.get("generation", 0) + (result["spec"] != dig(live, "spec"))
            result["status"] = dig(live, "status", default={})
        if kind == "DaemonSet":
            count = int(dig(known, "annotations", TEMPLATE_GENERATION, default=0))
            count += result["spec"]["template"] != dig(live, "spec", "template")
            metadata["annotations"] = {**metadata.get("annotations", {}), TEMPLATE_GENERATION: str(count)}
        return result

    def put(self, manifest):
        """Stores the object, unless it is the same as the stored one, and returns what is stored."""
        objects, key = self._objects[manifest["kind"]], _key(manifest)
        live = objects.get(key)
        if manifest == live:
            return live
        new = {} if live else {"uid": f"uid-{next(self._uids):05}", "creationTimestamp": self.clock.timestamp()}
        objects[key] = self._note("MODIFIED" if live else "ADDED", manifest, new)
        return objects[key]

    def delete(self, live, propagation="Background", grace=None):
        """A pod stays until its kubelet confirms, and an owner until the garbage collector has done its part."""
        finalizer = {"Foreground": "foregroundDeletion", "Orphan": "orphan"}.get(propagation)
        if not finalizer and (live["kind"] != "Pod" or grace == 0):
            self.remove(live)
            return
        marks = {"deletionTimestamp": self.clock.timestamp()} | ({"finalizers": [finalizer]} if finalizer else {})
        self.put({**live, "metadata": marks | live["metadata"]})

    def remove(self, manifest):
        self._note("DELETED", self._objects[manifest["kind"]].pop(_key(manifest)), {})

    def _note(self, change, manifest, more):
        self.version += 1
        self.versions[manifest["kind"]] = self.version
        manifest = {**manifest, "metadata": {**manifest["metadata"], **more, "resourceVersion": str(self.version)}}
        self.log.append((change, manifest))
        return manifest


def _key(manifest):
    return manifest["metadata"].get("namespace", ""), manifest["metadata"]["name"]


def with_defaults(manifest):
    if manifest["kind"] == "Secret":
        manifest = dict(manifest)
        encoded = {k: base64.b64encode(v.encode()).decode() for k, v in manifest.pop("stringData", {}).items()}
        return {"type": "Opaque", **manifest, **({"data": manifest.get("data", {}) | encoded} if encoded else {})}
    if manifest["kind"] not in ("DaemonSet", "Deployment"):
        return manifest
    spec, pod = manifest["spec"], manifest["spec"]["template"]["spec"]
    containers = [{"imagePullPolicy": "IfNotPresent", **container} for container in pod["containers"]]
    pod = {"restartPolicy": "Always", "dnsPolicy": "ClusterFirst", **pod, "containers": containers}
    field, limits = "updateStrategy", {"maxUnavailable": 1, "maxSurge": 0}
    if manifest["kind"] == "Deployment":
        field, limits, spec = "strategy", {"maxUnavailable": "25%", "maxSurge": "25%"}, {"replicas": 1, **spec}
    strategy = {"type": "RollingUpdate", **spec.get(field, {})}
    if strategy["type"] == "RollingUpdate":
        strategy["rollingUpdate"] = limits | strategy.get("rollingUpdate", {})
    template = {**spec["template"], "spec": pod}
    return {**manifest, "spec": {"revisionHistoryLimit": 10, **spec, field: strategy, "template": template}}


def _meets(selector, value_of):
    return all(
        (value_of(key) is not None if values is None else value_of(key) in values) != is_negated
        for key, values, is_negated in _requirements(selector)
    )


@lru_cache(maxsize=256)
def _requirements(selector):
    return [
        (
            key,
            {value} if sign else set(values.split(",")) if word else None,
            bool(no or sign == "!=" or word == "notin"),
        )
        for no, key, sign, value, word, values in _REQUIREMENT.findall(selector)
    ]
