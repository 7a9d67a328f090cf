"""The DaemonSet and Deployment controllers, and the garbage collector. They work only when the store has changed."""

import itertools
import json
import math
import zlib

from planner.kube.objects import dig, is_deleting, name_of, uid_of
from tests.lifecycle.memory.store import TEMPLATE_GENERATION
from tests.support.observer import is_up

_OWNERS = ("DaemonSet", "Deployment", "ReplicaSet")
_DEPENDENTS = ("ReplicaSet", "ControllerRevision", "Pod")
_WATCHED = (*_OWNERS, "Pod", "Node", "ConfigMap", "Secret")


class Controllers:
    def __init__(self, store, kubelets):
        self._store, self._kubelets = store, kubelets
        self._seen = 0
        self._names = itertools.count(1)
        self._hashes = {}

    def reconcile(self):
        store = self._store
        while self._seen != (latest := max(store.versions[kind] for kind in _WATCHED)):
            self._seen = latest
            self._collect_garbage()
            for kind, sync in (("DaemonSet", self._sync_daemonset), ("Deployment", self._sync_deployment)):
                for workload in store.all(kind):
                    if not is_deleting(workload):
                        sync(workload)
            self._kubelets.sync()

    def _collect_garbage(self):
        store = self._store
        owners = {uid_of(owner): owner for kind in _OWNERS for owner in store.all(kind)}
        needed = set()
        for dependent in (each for kind in _DEPENDENTS for each in store.all(kind)):
            owner = owners.get(_owner_uid(dependent))
            needed.add(_owner_uid(dependent))
            if owner and "orphan" in owner["metadata"].get("finalizers", ()):
                raise NotImplementedError("no sequence replaces a workload, so orphaning is not simulated")
            if (owner is None or is_deleting(owner)) and not is_deleting(dependent):
                store.delete(dependent, "Foreground" if owner and dependent["kind"] in _OWNERS else "Background")
        for uid, owner in owners.items():
            if is_deleting(owner) and uid not in needed:
                store.remove(owner)

    def _sync_daemonset(self, daemonset):
        revision = self._revision(daemonset)
        pods = {pod["spec"]["nodeName"]: pod for pod in self._owned("Pod", daemonset)}
        wanted = self._schedulable(daemonset)
        generation = daemonset["metadata"]["annotations"][TEMPLATE_GENERATION]
        for node in wanted:
            if node not in pods:
                labels = {"controller-revision-hash": revision, "pod-template-generation": generation}
                pods[node] = self._start_pod(daemonset, node, labels)
        placed = [pods[node] for node in wanted]
        # As the real controller does, it also takes old pods from tainted and dead nodes, where no new one will come.
        old = [pod for pod in pods.values() if pod["metadata"]["labels"]["controller-revision-hash"] != revision]
        strategy = daemonset["spec"]["updateStrategy"]
        if strategy["type"] == "RollingUpdate":
            budget = strategy["rollingUpdate"]["maxUnavailable"]
            budget = budget if type(budget) is int else math.ceil(int(budget[:-1]) * len(wanted) / 100)
            room = max(budget - sum(not is_up(pod) for pod in pods.values()), 0)
            for pod in [pod for pod in old if not is_up(pod)] + [pod for pod in old if is_up(pod)][:room]:
                self._store.delete(pod)
        up = sum(map(is_up, placed))
        self._set_status(
            daemonset,
            desiredNumberScheduled=len(wanted),
            currentNumberScheduled=len(placed),
            updatedNumberScheduled=sum(pod not in old for pod in placed),
            numberMisscheduled=len(pods) - len(placed),
            numberReady=up,
            numberAvailable=up,
        )

    def _revision(self, daemonset):
        digest, revisions = self._hash(daemonset), self._owned("ControllerRevision", daemonset)
        newest = max(revisions, key=lambda revision: revision["revision"], default={"revision": 0})
        if dig(newest, "metadata", "labels", "controller-revision-hash") != digest:
            name, labels = f"{name_of(daemonset)}-{digest}", {"controller-revision-hash": digest}
            known = self._store.get("ControllerRevision", daemonset["metadata"]["namespace"], name)
            data = {"spec": {"template": {**daemonset["spec"]["template"], "$patch": "replace"}}}
            revision = known or {**_dependent("apps/v1", "ControllerRevision", name, daemonset, labels), "data": data}
            self._store.put({**revision, "revision": newest["revision"] + 1})
        return digest

    def _sync_deployment(self, deployment):
        """It surges by all of its replicas, and takes the old pods away once every new one is up."""
        digest, spec = self._hash(deployment), deployment["spec"]
        name, labels = f"{name_of(deployment)}-{digest}", {"pod-template-hash": digest}
        if (new := self._store.get("ReplicaSet", deployment["metadata"]["namespace"], name)) is None:
            new = _dependent("apps/v1", "ReplicaSet", name, deployment, labels)
            template = {**spec["template"], "metadata": {**spec["template"]["metadata"]}}
            template["metadata"]["labels"] = new["metadata"]["labels"]
            new = self._store.put({**new, "spec": {"replicas": spec["replicas"], "template": template}})
        sets = self._owned("ReplicaSet", deployment)
        pods = [pod for each in sets for pod in self._owned("Pod", each) if not is_deleting(pod)]
        fresh = [pod for pod in pods if _owner_uid(pod) == uid_of(new)]
        for _ in range(spec["replicas"] - len(fresh)):
            self._start_pod(new, self._schedulable(deployment)[0], {})
        for pod in pods:
            if _owner_uid(pod) != uid_of(new) and (not is_up(pod) or sum(map(is_up, fresh)) >= spec["replicas"]):
                self._store.delete(pod)
        up = sum(map(is_up, pods))
        self._set_status(
            deployment, replicas=len(pods), updatedReplicas=len(fresh), readyReplicas=up, availableReplicas=up
        )

    def _schedulable(self, workload):
        selector = workload["spec"]["template"]["spec"]["nodeSelector"].items()
        nodes = self._store.all("Node")
        return [
            name_of(n) for n in nodes if selector <= n["metadata"]["labels"].items() and not n["spec"].get("taints")
        ]

    def _start_pod(self, owner, node, labels):
        template = owner["spec"]["template"]
        pod = _dependent("v1", "Pod", f"{name_of(owner)}-{next(self._names):04}", owner, labels)
        if annotations := template["metadata"].get("annotations"):
            pod["metadata"]["annotations"] = annotations
        return self._store.put({**pod, "spec": {**template["spec"], "nodeName": node}, "status": {"phase": "Pending"}})

    def _owned(self, kind, owner):
        uid = uid_of(owner)
        return [each for each in self._store.all(kind) if _owner_uid(each) == uid]

    def _hash(self, workload):
        key = uid_of(workload), workload["metadata"]["generation"]
        if key not in self._hashes:
            self._hashes[key] = f"{zlib.crc32(json.dumps(workload['spec']['template'], sort_keys=True).encode()):08x}"
        return self._hashes[key]

    def _set_status(self, workload, **counts):
        status = {"observedGeneration": workload["metadata"]["generation"], **counts}
        if status != workload["status"]:
            self._store.put({**workload, "status": status})


def _dependent(api_version, kind, name, owner, labels):
    reference = {"apiVersion": "apps/v1", "kind": owner["kind"], "name": name_of(owner), "uid": uid_of(owner)}
    metadata = {
        "name": name,
        "namespace": owner["metadata"]["namespace"],
        "labels": owner["spec"]["template"]["metadata"]["labels"] | labels,
        "ownerReferences": [reference | {"controller": True, "blockOwnerDeletion": True}],
    }
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}


def _owner_uid(dependent):
    return dependent["metadata"]["ownerReferences"][0]["uid"]
