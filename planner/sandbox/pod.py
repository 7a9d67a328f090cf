"""One simulated pod over time, and the status that a kubelet would report for it. Pure."""

from collections.abc import Callable

from planner.kube.objects import Manifest, dig, entries, timestamp
from planner.sandbox.behaviour import Behaviour
from planner.sandbox.container import NEVER, Container
from planner.sandbox.processes import LOOPBACK


class Pod:
    def __init__(self, manifest: Manifest, address: str, now: float) -> None:
        self.manifest = manifest
        self.node: str = manifest["spec"]["nodeName"]
        self.mounted = False
        self._address = LOOPBACK if manifest["spec"].get("hostNetwork") else address
        self._admitted = now
        self._transitions: dict[str, tuple[bool, float]] = {}
        self._init = [Container(spec, manifest, init=True) for spec in entries(manifest, "spec", "initContainers")]
        self.main = [Container(spec, manifest, init=False) for spec in entries(manifest, "spec", "containers")]
        self.containers = self._init + self.main

    @property
    def phase(self) -> str:
        if any(container.failed for container in self._init):
            return "Failed"
        if all(container.ended for container in self.main):
            return "Failed" if any(container.failed for container in self.main) else "Succeeded"
        return "Running" if all(container.run for container in self.main) else "Pending"

    @property
    def finished(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    def update(self, manifest: Manifest) -> None:
        self.manifest = manifest
        specs = entries(manifest, "spec", "initContainers") + entries(manifest, "spec", "containers")
        for container, spec in zip(self.containers, specs, strict=True):
            container.spec = spec

    def advance(
        self, now: float, behaviour_of: Callable[[str], Behaviour], missing: Callable[[Manifest], str | None]
    ) -> float:
        """Takes the steps that are due, and returns when the next is."""
        if self.finished:
            return NEVER
        due = NEVER
        for container in self.containers:
            lacks = None if container.running else missing(container.spec)
            due = min(due, container.advance(behaviour_of(container.spec["image"]), now, lacks))
            if container.init and not self._lets_others_start(container):
                break
        if self.finished:
            self.stop(now)
        return due

    def stop(self, now: float, exit_code: int = 0) -> None:
        for container in self.containers:
            container.stop(now, exit_code)

    def lose_contact(self, now: float) -> None:
        """The control plane has marked the pod unready, so being Ready again is a transition."""
        self._transitions["Ready"] = (False, now)

    def status(self, now: float) -> Manifest:
        status = {
            "phase": self.phase,
            "startTime": timestamp(self._admitted),
            "hostIP": LOOPBACK,
            "hostIPs": [{"ip": LOOPBACK}],
            "conditions": [self._condition(kind, objection, now) for kind, objection in self._objections().items()],
            "containerStatuses": [container.status() for container in self.main],
        }
        if self._init:
            status["initContainerStatuses"] = [container.status() for container in self._init]
        if self.mounted:
            status |= {"podIP": self._address, "podIPs": [{"ip": self._address}]}
        return status

    def _lets_others_start(self, container: Container) -> bool:
        if container.sidecar:
            return container.running or any(other.run for other in self.main)
        return container.ready

    def _objections(self) -> dict[str, tuple[str | None, str | None] | None]:
        """For each condition, the reason and message if it does not hold."""
        incomplete = [c.name for c in self._init if not self._lets_others_start(c)]
        unready = [c.name for c in self.containers if not c.ready and (c.sidecar or not c.init)]
        holding = {c["type"] for c in entries(self.manifest, "status", "conditions") if c["status"] == "True"}
        gates = [gate["conditionType"] for gate in dig(self.manifest, "spec", "readinessGates", default=[])]
        closed = [gate for gate in gates if gate not in holding]
        containers: tuple[str, str | None] | None
        if self.finished:
            containers = ("PodCompleted" if self.phase == "Succeeded" else "PodFailed", None)
        else:
            containers = _naming("ContainersNotReady", "containers with unready status", unready)
        return {
            "PodReadyToStartContainers": None if self.mounted and not self.finished else (None, None),
            "Initialized": _naming("ContainersNotInitialized", "containers with incomplete status", incomplete),
            "Ready": containers or _naming("ReadinessGatesNotReady", "readiness gates that are not True", closed),
            "ContainersReady": containers,
            "PodScheduled": None,
        }

    def _condition(self, kind: str, objection: tuple[str | None, str | None] | None, now: float) -> Manifest:
        holds = objection is None
        if kind not in self._transitions or self._transitions[kind][0] != holds:
            self._transitions[kind] = (holds, now)
        reason, message = objection or (None, None)  # In a patch, null removes the earlier one.
        since = timestamp(self._transitions[kind][1])
        return {"type": kind, "status": str(holds), "lastTransitionTime": since, "reason": reason, "message": message}


def _naming(reason: str, heading: str, names: list[str]) -> tuple[str, str] | None:
    return (reason, f"{heading}: [{' '.join(names)}]") if names else None
