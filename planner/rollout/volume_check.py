"""Proves a driver on one node: it provisions a volume, mounts it, and removes it again."""

import shlex
from collections.abc import Collection
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from planner.clock import Stopwatch
from planner.cluster.client import Query
from planner.cluster.errors import ApiError
from planner.cluster.related import VOLUMES, by_subject, warnings_query
from planner.events import Event, EventType
from planner.health.canary import Canary
from planner.kube.objects import Address, Manifest, Ref, controller_of, dig, is_deleting, name_of, uid_of
from planner.reasons import Reason
from planner.rollout.context import Context
from planner.rollout.failure import StepError, retry_transient
from planner.rollout.policy import VolumeCheck
from planner.rollout.volume_check_job import LABEL, VOLUME, Purpose, check_job, job_address, name_prefix
from planner.rollout.volume_check_status import CheckStatus, Stage, check_status
from planner.wording import duration, listed

# However short the grace is: a good plugin's first mount may fail for a moment, and an unmount takes a few seconds.
_SHORTEST_ERROR = 5.0
_SHORTEST_SILENCE = 20.0
# A kubelet gives a call to the driver 2 minutes, and reports nothing until then.
_SILENCE = 180.0


class Proof(Enum):
    WORKS = auto()
    BROKEN = auto()
    CANNOT_TELL = auto()


class CheckResult(NamedTuple):
    proof: Proof
    problem: str = ""
    lingering: str = ""  # What was still there when the check stopped waiting for its volume to be deleted.


_WORKS = CheckResult(Proof.WORKS)


class VolumeProbe:
    """One run of the check. Each method returns None while it waits, and ends by itself after a bounded time."""

    def __init__(
        self, context: Context, daemonset: Manifest, check: VolumeCheck, node: str, purpose: Purpose, grace: float
    ) -> None:
        self.node, self._purpose = node, purpose
        self._context, self._daemonset, self._check = context, daemonset, check
        self._ref, self._grace = Ref.of(daemonset), max(grace, _SHORTEST_ERROR)
        self._silence = max(min(context.timeout, _SILENCE), grace, _SHORTEST_SILENCE)
        self._job: Manifest | None = None
        self._status, self._doing = CheckStatus(Stage.POD), f"waiting for {Stage.POD.value}"
        self._in_stage, self._in_error = Stopwatch(context.clock), Stopwatch(context.clock)
        self._mounted: CheckResult | None = None
        self._is_removing = False

    @property
    def message(self) -> str:
        return f"volume check ({self._purpose}) on {self.node}: {self._doing}"

    def run(self, *, hurries: bool = False) -> CheckResult | None:
        """With `hurries`, a driver that is found broken is reported at once, without waiting for the clean-up."""
        if (mounted := self._mounted or self.mount()) is None:
            return None
        self._mounted = mounted
        removed = self.remove()
        if mounted.proof is Proof.WORKS:
            return removed
        return mounted if removed or (hurries and mounted.proof is Proof.BROKEN) else None

    def take_over(self) -> bool:
        """Follows the Job that an earlier run has started, and returns whether there is one."""
        self._job = self._job or self._context.cluster.get(job_address(self._ref, self.node, self._purpose))
        return self._job is not None

    def mount(self) -> CheckResult | None:
        if self._job is None and (refusal := self._start()):
            return CheckResult(Proof.CANNOT_TELL, refusal)
        status = self._observe()
        if status.stage is not self._status.stage:
            self._in_stage.reset()
        if status.stage is not self._status.stage or self._status.error is None:
            self._in_error.reset()
        self._status, self._doing = (
            status,
            f"waiting for {status.stage.value}" + f"; {status.error}" * bool(status.error),
        )
        if status.stage is Stage.DONE:
            return _WORKS
        proof = Proof.BROKEN if status.is_drivers_fault else Proof.CANNOT_TELL
        if status.error and (status.is_final or self._in_error.elapsed > self._grace):
            return CheckResult(proof, status.error)
        if self._in_stage.elapsed > self._silence:
            return CheckResult(proof, status.error or f"it waited {duration(self._silence)} for {status.stage.value}")
        return None

    def remove(self) -> CheckResult | None:
        """The kubelet lets a deleted pod go only once its volumes are unmounted, so that is the unmount's proof."""
        if self._job is None:
            return _WORKS
        if not self._is_removing:
            self._context.cluster.delete(Address.of(self._job), uid=uid_of(self._job))
            self._is_removing = True
            self._in_stage.reset()
        if pods := self._pods():
            self._doing, patience = "waiting for its volume to be unmounted", max(self._grace, _SHORTEST_SILENCE)
            if self._in_stage.elapsed <= patience:
                return None
            # Until the garbage collector has deleted the pod, the driver has not been asked to do anything.
            proof = Proof.BROKEN if is_deleting(pods[0]) else Proof.CANNOT_TELL
            return CheckResult(proof, f"{Ref.of(pods[0])} has waited {duration(patience)} for its volume's unmount")
        if self._check.storage_class and (left := leftovers(self._context, self._ref, name_of(self._job))):
            self._doing = "waiting for its volume to be deleted"
            lingering = f"{left[-1]} was not unstaged, detached and deleted within {duration(self._silence)}"
            return CheckResult(Proof.WORKS, lingering=lingering) if self._in_stage.elapsed > self._silence else None
        return _WORKS

    def _start(self) -> str | None:
        """Creates the Job, and returns why the server refuses it, if it does."""
        held = job_address(self._ref, self.node, Purpose.HOLD).name
        lifetime = 3 * self._silence + self._context.timeout * (self._purpose is Purpose.HOLD)
        job = check_job(self._daemonset, self._check, self.node, self._purpose, deadline=lifetime)
        try:
            delete_checks(self._context, self._ref, but=[held] * (self._purpose is not Purpose.HOLD))
            brief = replace(self._context, timeout=self._grace)
            self._job = retry_transient(brief, Ref.of(job), lambda: brief.cluster.create(job))
        except (ApiError, StepError) as error:
            return str(error)
        message = f"checking {self._check.subject} on {self.node} ({self._purpose})"
        self._context.emit(Event(EventType.CHECK, Reason.CHECKING_VOLUME, message, self._ref))
        self._in_stage.reset()
        return None

    def _observe(self) -> CheckStatus:
        assert self._job
        cache, pod = self._context.cache, next((pod for pod in self._pods() if not is_deleting(pod)), None)
        claims = cache.items(_labelled(self._ref, "v1", "PersistentVolumeClaim")) or ()
        claim = next((each for each in claims if pod and name_of(each) == f"{name_of(pod)}-{VOLUME}"), None)
        events = by_subject(cache.items(warnings_query(self._ref.namespace)) or ())
        return check_status(self._job, pod, claim, events, runs_shell=self._check.image is not None)

    def _pods(self) -> list[Manifest]:
        assert self._job
        pods = self._context.cache.items(_labelled(self._ref, "v1", "Pod")) or ()
        return [pod for pod in pods if dig(controller_of(pod), "uid") == uid_of(self._job)]


def judged(outcome: CheckResult, baseline: Canary) -> CheckResult:
    """Some backends are slow to delete. A volume that stays is a fault only if the baseline's went in the same time."""
    return CheckResult(Proof.BROKEN, outcome.lingering) if outcome.lingering and baseline.deletes else outcome


def failure_message(node: str, outcome: CheckResult, plugin: Manifest | None) -> str:
    """Returns why a check counts against the change. A failed unmount has no event, so it names `plugin`'s log."""
    message = f"the volume check passed on {node} before the change, and now fails: {outcome.problem}"
    if plugin is None:
        return message
    logs = ["kubectl", "logs", "-n", Ref.of(plugin).namespace, name_of(plugin), "--all-containers"]
    return f"{message}. While that plugin pod exists, its log is in `{shlex.join(logs)}`"


def delete_checks(context: Context, daemonset: Ref, *, but: Collection[str] = ()) -> None:
    """Deletes the DaemonSet's check Jobs, those of runs that were killed included."""
    query = _labelled(daemonset, "batch/v1", "Job")
    for job in context.cluster.list(*query[:3], labels=query.labels, metadata_only=True):
        if name_of(job) not in but:
            context.cluster.delete(Address.of(job), uid=uid_of(job))


def leftovers(context: Context, daemonset: Ref, prefix: str) -> list[Ref]:
    """Returns the pods, claims and volumes that are still there, of the checks whose names begin so."""
    own = (context.cache.items(_labelled(daemonset, "v1", kind)) or () for kind in ("Pod", "PersistentVolumeClaim"))
    found = [Ref.of(each) for items in own for each in items if name_of(each).startswith(prefix)]
    for volume in context.cache.items(VOLUMES) or ():
        claim = dig(volume, "spec", "claimRef", default={})
        if claim.get("namespace") == daemonset.namespace and claim.get("name", "").startswith(prefix):
            found.append(Ref.of(volume))
    return found


def await_leftovers(context: Context, daemonset: Ref, patience: float) -> None:
    """Waits for what the checks have made to go, as it does once a driver works again, and names what does not."""
    stopwatch = Stopwatch(context.clock)
    while left := [str(ref) for ref in leftovers(context, daemonset, name_prefix(daemonset))]:
        if stopwatch.elapsed >= patience:
            message = f"the volume check's {listed(left)} will go once the driver can unmount and delete the volume"
            context.emit(Event(EventType.WARNING, Reason.LEFT_IN_PLACE, message, daemonset))
            return
        context.emit(Event(EventType.WAITING, Reason.CHECKING_VOLUME, f"waiting for {listed(left)} to go", daemonset))
        context.checkpoint()
        context.cache.wait()


def _labelled(daemonset: Ref, api_version: str, kind: str) -> Query:
    return Query(api_version, kind, daemonset.namespace, labels=f"{LABEL}={name_prefix(daemonset)}")
