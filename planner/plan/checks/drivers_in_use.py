"""CSI drivers that would lose their pods, while volumes still need them."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Blocker
from planner.kube.objects import Manifest, Ref, dig, name_of
from planner.kube.references import CLAIM
from planner.plan.departures import Departure, departures
from planner.plan.plan import Plan
from planner.reasons import Reason
from planner.wording import counted, listed


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Blocker]:
    doing = "uninstalling" if plan.basis.intent.removes_release else "this"
    for departure in departures(plan.basis, plan.pruned.values()):
        if problem := _why_needed(departure, set(plan.retained)):
            message = f"{doing} removes the driver {departure.users.driver}, {problem}"
            yield Blocker(Reason.DRIVER_IN_USE, message, subject=departure.subject)


def _why_needed(departure: Departure, retained: set[Ref]) -> str | None:
    users = departure.users
    if volumes := [volume for volume in users.volumes if Ref.of(volume) not in departure.going]:
        needing = f"{counted(len(volumes), 'PersistentVolume')} still need{'s' * (len(volumes) == 1)}"
        own = [ref for volume in volumes for ref in _with_claim(volume) if ref in retained]
        hint = f"; --accept delete:{own[0].id} deletes the release's own, and its data" if own else ""
        return f"which {needing}: {listed(list(map(name_of, volumes)))}. Migrate or delete them first{hint}"
    if users.is_partial:
        return "and these credentials may not list the PersistentVolumes, attachments and pods that may use it"
    left = [str(ref) for ref in map(Ref.of, (*users.pods, *users.attachments)) if ref not in departure.going]
    return f"which {listed(left, 3)} still uses. Stop that first" if left else None


def _with_claim(volume: Manifest) -> tuple[Ref, Ref]:
    claim = dig(volume, "spec", "claimRef", default={})
    return Ref(*CLAIM, claim.get("namespace", ""), claim.get("name", "")), Ref.of(volume)
