"""Nodes and their kubelets.

A pod is healthy or crash-looping by its image and by the values that it started with, so one that has read a bad value
stays broken until it is replaced.
"""

import base64
from functools import partial

from planner.kube.objects import dig, is_deleting, uid_of

_UNREACHABLE = "node.kubernetes.io/unreachable"
_STOP_SECONDS = 0.25


class Kubelets:
    def __init__(self, store, *, start_seconds):
        self._store, self._clock, self._start_seconds = store, store.clock, start_seconds
        self._dead, self._mended = set(), set()
        self._started = {}  # By pod UID: its image and the values of its environment.
        self._waiting = set()  # The UIDs of the pods that have a timer.
        self._reported = {}

    def add_node(self, name, labels):
        standard = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": standard | labels}}
        self._store.put({**node, "spec": {}, "status": self._node_status(is_ready=True)})

    def set_node_ready(self, name, is_ready):
        if is_ready == (name not in self._dead):
            return
        self._dead ^= {name}
        node = self._store.get("Node", "", name)
        taints = [taint for taint in node["spec"].get("taints", ()) if taint["key"] != _UNREACHABLE]
        taints += [] if is_ready else [{"key": _UNREACHABLE, "effect": e} for e in ("NoSchedule", "NoExecute")]
        self._store.put({**node, "spec": {"taints": taints}, "status": self._node_status(is_ready=is_ready)})
        for pod in () if is_ready else self._store.select("Pod", fields=f"spec.nodeName={name}"):
            self._reported.pop(uid_of(pod), None)
            self._store.put({**pod, "status": {**pod["status"], "conditions": self._conditions(is_ready=False)}})

    def mend(self, image):
        """Makes a crashing image work from now on, in the pods that have it too."""
        self._mended.add(image)
        self.sync()

    def sync(self):
        for pod in self._store.all("Pod"):
            uid = uid_of(pod)
            if uid in self._waiting or pod["spec"]["nodeName"] in self._dead:
                continue
            if is_deleting(pod) or self._state(pod) != self._reported.get(uid):
                self._waiting.add(uid)
                self._clock.after(_STOP_SECONDS if is_deleting(pod) else self._start_seconds, partial(self._act, pod))

    def _act(self, earlier):
        self._waiting.discard(uid_of(earlier))
        pod = self._store.get("Pod", earlier["metadata"]["namespace"], earlier["metadata"]["name"])
        if pod is None or pod["spec"]["nodeName"] in self._dead:
            return
        if is_deleting(pod):
            self._store.remove(pod)
        elif (state := self._state(pod)) != self._reported.get(uid_of(pod)):
            self._reported[uid_of(pod)] = state
            self._store.put({**pod, "status": self._pod_status(pod, state)})

    def _state(self, pod):
        uid = uid_of(pod)
        if uid not in self._started:
            (container,) = pod["spec"]["containers"]
            values = [self._value(pod, variable["valueFrom"]) for variable in container.get("env", ())]
            if None in values:
                return "CreateContainerConfigError"
            self._started[uid] = container["image"], *values
        is_bad = any("crash" in text and text not in self._mended for text in self._started[uid])
        return "CrashLoopBackOff" if is_bad else "Running"

    def _value(self, pod, source):
        kind, field = ("Secret", "secretKeyRef") if "secretKeyRef" in source else ("ConfigMap", "configMapKeyRef")
        found = self._store.get(kind, pod["metadata"]["namespace"], source[field]["name"])
        value = dig(found, "data", source[field]["key"])
        return base64.b64decode(value).decode() if value and kind == "Secret" else value

    def _pod_status(self, pod, state):
        now, is_ready = self._clock.timestamp(), state == "Running"
        container = {
            "name": pod["spec"]["containers"][0]["name"],
            "ready": is_ready,
            "restartCount": 0,
            "state": {"running": {"startedAt": now}} if is_ready else {"waiting": {"reason": state}},
        }
        if state == "CrashLoopBackOff":
            ended = {"exitCode": 1, "reason": "Error", "startedAt": now, "finishedAt": now}
            container |= {"restartCount": 1, "lastState": {"terminated": ended}}
        phase = "Running" if uid_of(pod) in self._started else "Pending"
        return {"phase": phase, "conditions": self._conditions(is_ready=is_ready), "containerStatuses": [container]}

    def _conditions(self, *, is_ready):
        return [{"type": "Ready", "status": str(is_ready), "lastTransitionTime": self._clock.timestamp()}]

    def _node_status(self, *, is_ready):
        status = "True" if is_ready else "Unknown"
        return {"conditions": [{"type": "Ready", "status": status, "lastTransitionTime": self._clock.timestamp()}]}
