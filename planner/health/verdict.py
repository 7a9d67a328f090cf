"""What a look at an object finds."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import StrEnum

from planner.kube.objects import Manifest

DEFAULT_GRACE = 120.0
DEFAULT_TIMEOUT = 600.0


class Health(StrEnum):
    PROGRESSING = "Progressing"
    READY = "Ready"
    FAILED = "Failed"


def worst_of(states: Collection[Health]) -> Health:
    return next((state for state in (Health.FAILED, Health.PROGRESSING) if state in states), Health.READY)


@dataclass(frozen=True, slots=True, kw_only=True)
class Symptom:
    """Something that is not as it should be yet. Most signs pass by themselves."""

    key: str  # The same from one look to the next.
    message: str
    since: float
    bad: bool = False  # Such as a crash or a pull error: a failure once it outlasts the grace period.
    own: bool = False  # The cause lies in the new pods, so the earlier state would cure it.
    down: bool = True  # False for a pod that is Ready again and has yet to show that it will stay so.
    node: str = ""
    pod: Manifest | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    """Failed here is final, as for a Job out of retries. Whether a sign has lasted too long is for the caller."""

    state: Health
    message: str
    symptoms: tuple[Symptom, ...] = ()
    progress: int = 0  # Grows as the object gets nearer to Ready.
    tentative: bool = False  # Ready only for want of a status that a controller may yet write.
    is_staged: bool = False  # It waits for a person, not for a controller.


def ready(message: str) -> Verdict:
    return Verdict(Health.READY, message)


def waiting(message: str, symptoms: tuple[Symptom, ...] = (), progress: int = 0) -> Verdict:
    """Progressing, with the most telling sign as the reason."""
    symptoms = tuple(
        sorted(symptoms, key=lambda symptom: (not symptom.bad, not symptom.down, symptom.since, symptom.message))
    )
    if symptoms:
        more = f" (and {len(symptoms) - 1} more)" if len(symptoms) > 1 else ""
        message = f"{message}; {symptoms[0].message}{more}"
    return Verdict(Health.PROGRESSING, message, symptoms, progress)


def staged(reason: str, symptoms: tuple[Symptom, ...], progress: int) -> Verdict:
    return replace(waiting(f"staged, as {reason}", symptoms, progress), is_staged=True)


def is_overdue(verdict: Verdict, now: float, *, grace: float, timeout: float) -> bool:
    """Whether the cluster's own timestamps show a sign that has lasted too long."""
    return any(
        symptom.down and (symptom.bad or symptom.own) and now - symptom.since > (grace if symptom.bad else timeout)
        for symptom in verdict.symptoms
    )
