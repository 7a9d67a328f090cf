"""Finds a release, and brings its stored state up to date. Every command, `status` too, begins here."""

from collections.abc import Iterable
from typing import NamedTuple

from planner.cluster.client import Cluster
from planner.cluster.errors import Forbidden
from planner.engine.health import Thresholds, judge_release, read_members
from planner.errors import PlannerError
from planner.health.verdict import Health
from planner.kube.applyset import is_member
from planner.kube.hooks import hook_of
from planner.kube.objects import Manifest, Ref, dig, uid_of
from planner.kube.pods import is_rolling, is_workload
from planner.kube.retention import deletes_its_claims, keep_mark
from planner.reasons import Reason
from planner.release import store
from planner.release.digests import template_hash
from planner.release.model import Halted, Observation, ReleaseState, revisions_in_play
from planner.release.names import set_id
from planner.release.record import Record
from planner.release.state import refresh
from planner.render.request import RELEASE_NAME


class RecordForbiddenError(PlannerError):
    reason = Reason.FORBIDDEN


class Loaded(NamedTuple):
    stored: store.StoredRelease
    state: ReleaseState


def load(cluster: Cluster, name: str, namespace: str) -> Loaded:
    if not RELEASE_NAME.fullmatch(name):
        remedy = "give the release's name first; `planner list -A` shows them"
        raise PlannerError(f"{name!r} cannot be a release's name", remedy=remedy, reason=Reason.NO_SUCH_RELEASE)
    try:
        stored = store.load(cluster, name, namespace)
    except Forbidden as error:
        remedy = f"grant these credentials get on ConfigMaps in namespace {namespace}"
        problem = f"cannot read the record of {name}: {error.message}"
        raise RecordForbiddenError(problem, remedy=remedy) from None
    return Loaded(stored, refresh(stored.state, _observe(cluster, stored)))


def locate(cluster: Cluster, name: str, namespace: str | None) -> Loaded | None:
    """With no namespace given, the context's is tried first, and then every other."""
    if (loaded := load(cluster, name, namespace or cluster.default_namespace)).stored.exists:
        return loaded
    homes = [] if namespace else [home for release, home in store.list_releases(cluster) if release == name]
    if len(homes) > 1:
        raise PlannerError(f"there is a release {name} in each of {', '.join(homes)}", remedy="choose one with -n")
    return load(cluster, name, homes[0]) if homes else None


def no_such_release(cluster: Cluster, name: str, namespace: str | None) -> PlannerError:
    others = [f"{release} (-n {home})" for release, home in store.list_releases(cluster)]
    remedy = f"the releases here are {', '.join(others[:10])}" if others else "install it with `planner apply`"
    problem = f"there is no release {name}" + (f" in namespace {namespace}" if namespace else "")
    return PlannerError(problem, remedy=remedy, reason=Reason.NO_SUCH_RELEASE)


def no_such_revision(record: Record, number: int) -> PlannerError:
    remedy = f"choose one of {', '.join(str(entry.revision) for entry in record.history)}"
    return PlannerError(f"{record.name} has no revision {number}", remedy=remedy, reason=Reason.NO_SUCH_REVISION)


def was_running(live: Manifest, record: Record) -> bool:
    """Whether a live object makes a first apply an upgrade. A workload that an uninstall has kept does not."""
    is_ours = is_member(live, set_id(record.name, record.namespace))
    was_kept = is_ours and (keep_mark(live, uninstalling=True) or deletes_its_claims(live))
    return is_workload(Ref.of(live)) and not hook_of(live) and not was_kept


def template_hashes(state: ReleaseState, objects: Iterable[Manifest]) -> dict[Ref, str]:
    secret_env = frozenset[str]().union(*(info.rules.secret_env for info in revisions_in_play(state)))
    return {Ref.of(each): template_hash(each, secret_env) for each in objects if is_rolling(Ref.of(each))}


def _observe(cluster: Cluster, stored: store.StoredRelease) -> Observation:
    """Reads the release's objects only where they could change the state: after a halt, or a restore from a backup."""
    state, record_uid = stored.state, dig(stored.config_map, "metadata", "uid")
    highest, is_halted = max(stored.revisions, default=0), isinstance(state, Halted)
    if record_uid == state.record.uid and not is_halted:
        return Observation(record_uid=record_uid, highest_revision=highest)
    live, applyset = read_members(cluster, state), set_id(state.record.name, state.record.namespace)
    found = {ref: manifest for ref, manifest in live.items() if manifest}
    return Observation(
        record_uid=record_uid,
        member_uids={ref: uid_of(manifest) for ref, manifest in found.items() if is_member(manifest, applyset)},
        highest_revision=highest,
        template_hashes=template_hashes(state, found.values()) if is_halted else {},
        is_healthy=is_halted
        and all(o.state is Health.READY for o in judge_release(cluster, state, live, Thresholds())),
    )
