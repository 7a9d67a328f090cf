"""The hops of `--step-through`: the versions between the installed one and the wanted one, each with a plan."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise

from planner.cluster.client import Cluster
from planner.cluster.reads import look_up
from planner.diff.release_diff import LiveObjects
from planner.engine.command import ClusterPlan, Command
from planner.engine.connection import Connection
from planner.engine.facts import facts_from
from planner.engine.load import load
from planner.engine.multicluster import plan_clusters, refuse_strangers
from planner.engine.offline_plan import plan_changes
from planner.errors import InputError, PlannerError
from planner.findings import Blocker, Finding, Notice
from planner.kube.objects import Ref
from planner.kube.pods import containers
from planner.kube.strategy import is_held
from planner.plan.hops import Hop, needs_work_first
from planner.plan.settings import Settings
from planner.reasons import Reason
from planner.release.model import Deployed, Open, ReleaseState
from planner.render.bundles.container_filters import image_tag
from planner.render.bundles.template_context import upgrade_path_for
from planner.render.bundles.versions import rank, upgrade_path
from planner.render.release import RenderedRelease
from planner.render.render import render
from planner.render.request import RenderRequest

# These depend on the version that a hop starts from, so a plan against today's cluster says nothing of them.
_OF_THE_MOVE = (Reason.BUNDLE_RULE, Reason.VERSION_NOT_ALLOWED)


@dataclass(frozen=True, slots=True)
class _Stop:
    request: RenderRequest
    release: RenderedRelease  # As it will be rendered once the hop before it is done.


class Route:
    """Works the hops out from the cluster alone, so that a run that was killed finds the rest of its way again."""

    def __init__(self, cluster: Cluster, request: RenderRequest, settings: Settings, connection: Connection) -> None:
        if request.bundle_input is None:
            problem = "--step-through needs a custom resource that a bundle handles, and there is none"
            raise PlannerError(problem, remedy="leave it out: only a bundle knows the versions in between")
        self._cluster, self._request, self._settings, self._connection = cluster, request, settings, connection
        self._input, self._goal = request.bundle_input, request.bundle_input.version.name
        state = load(cluster, request.name, request.namespace).state
        self._stops = list(self._rendered(self._versions(state), state.record.version))
        refuse_strangers(connection, [target for stop in self._stops for target in stop.release.targets])

    @property
    def versions(self) -> list[str]:
        return [str(stop.release.version) for stop in self._stops]

    def plan(self, index: int) -> AbstractContextManager[list[ClusterPlan]]:
        """Gives a hop's plans for the clusters as they are now."""
        return self._plan(self._stops[index].request, [target.id for target in self._stops[index].release.targets])

    def foresee(self, first: Sequence[ClusterPlan]) -> tuple[list[ClusterPlan], list[Hop]]:
        """Returns the first hop's plans with what the later hops will object to, and an estimate of each later hop."""
        known: set[Finding] = {each for it in first for each in (*it.plan.blockers, *it.plan.accepted)}
        known |= {each for it in first for each in it.plan.warnings}
        findings: list[Finding] = [*self._about_pins(), *self._stale_pins()]
        hops = []
        for index, (before, stop) in enumerate(pairwise(self._stops), start=1):
            version = self.versions[index]
            estimate = plan_changes(stop.release, before.release, f"hop {index}", self._settings)
            with self.plan(index) as plans:
                found = [each for it in plans for each in (*it.plan.blockers, *it.plan.accepted)]
            pauses = tuple(filter(needs_work_first, stop.release.blockers))
            later: list[Finding] = [each for each in found if each.reason not in _OF_THE_MOVE]
            later += [each for each in stop.release.blockers if each not in pauses]
            later += [each for each in estimate.warnings if each.reason is not Reason.NOT_CHECKED]
            for each in dict.fromkeys(each for each in later if each not in known):
                findings.append(replace(each, message=f"at the hop to {version}: {each.message}"))
            known.update(later)
            findings += (_announcement(version, each) for each in pauses)
            hops.append(Hop(replace(estimate, blockers=(), accepted=(), warnings=()), pauses))
        return [replace(first[0], plan=first[0].plan.with_findings(findings)), *first[1:]], hops

    def _versions(self, state: ReleaseState) -> list[str]:
        if start := self._unfinished(state):
            return [
                start,
                *(upgrade_path(self._input.versions, self._input.version, [start], None).hops or [self._goal]),
            ]
        found = look_up(self._cluster, self._request.lookups)
        facts = facts_from(self._cluster, self._request, self._request.lookups, found, state.record.version)
        path = upgrade_path_for(self._input, facts)
        return list(path.hops) if path.hops and not path.down else [self._goal]

    def _unfinished(self, state: ReleaseState) -> str | None:
        """Returns an earlier version that some node or cluster has yet to reach. Going on would make it skip that."""
        version = state.transaction.target.version if isinstance(state, Open) else state.record.version
        if version not in {each.name for each in self._input.versions} or rank(str(version)) >= rank(self._goal):
            return None
        if not isinstance(state, Deployed):
            return version
        workloads = [entry.address for ref, entry in state.record.inventory.items() if ref.kind == "DaemonSet"]
        if any(live and is_held(live) for live in look_up(self._cluster, workloads).values()):
            return version
        if not (targets := state.record.current.rules.targets if state.record.current else ()):
            return None
        with self._plan(self._at(str(version)), targets) as plans:
            return version if any(_is_behind(each, str(version)) for each in plans) else None

    def _rendered(self, versions: Sequence[str], recorded: str | None) -> Iterator[_Stop]:
        written: LiveObjects = {}
        for version in versions:
            request = self._at(version)
            found = {**look_up(self._cluster, request.lookups), **written}
            with self._naming(version):
                release = render(request, facts_from(self._cluster, request, request.lookups, found, recorded))
            yield _Stop(request, release)
            by_ref = {Ref.of(each): each for each in release.objects}
            recorded, written = version, {ref: by_ref[ref] for ref in by_ref.keys() - release.rules.create_only}

    def _at(self, version: str) -> RenderRequest:
        with self._naming(version):
            return self._request if version == self._goal else self._request.at_hop(version)

    @contextmanager
    def _naming(self, version: str) -> Iterator[None]:
        """The resource is written for the last version, so an error about another must say why that one matters."""
        try:
            yield
        except InputError as error:
            if version == self._goal:
                raise
            lead = f"the way to {self._goal} goes through {version}, and there"
            raise InputError(replace(each, message=f"{lead} {each.message}") for each in error.problems) from None

    def _plan(self, request: RenderRequest, targets: Sequence[str]) -> AbstractContextManager[list[ClusterPlan]]:
        contexts = {key: value for key, value in self._connection.target_contexts.items() if key in targets}
        connection = replace(self._connection, target_contexts=contexts)
        return plan_clusters(self._cluster, Command.applying(request), self._settings, connection)

    def _about_pins(self) -> Iterator[Notice]:
        first = self._stops[0].request.bundle_input
        if first and first.given.document.content != self._input.given.document.content:
            yield Notice(
                Reason.PINS_WAIT,
                f"the images and versions that the resource names apply to the last hop, {self._goal}. The others use "
                "the vendor's; the override imageRegistry takes those from a mirror",
            )

    def _stale_pins(self) -> Iterator[Blocker]:
        """Finds a driver's image that was left in the resource, and that would undo the hops at their end."""
        if len(self._stops) < 2:
            return
        reached, drivers = self.versions[-2], self._input.bundle.driver_containers
        pods = (each for manifest in self._stops[-1].release.objects for each in containers(manifest))
        for image in sorted({str(each.get("image")) for each in pods if each.get("name") in drivers}):
            tag = image_tag(image)
            if any(each.name == tag for each in self._input.versions) and rank(tag) < rank(reached):
                yield Blocker(
                    Reason.VERSION_NOT_ALLOWED,
                    f"the last hop would take the driver from {reached} back to {image}, which the resource or a patch "
                    f"names: name the image of {self._goal}, or none",
                )


def _is_behind(planned: ClusterPlan, version: str) -> bool:
    state = planned.stored.state
    has_nodes_left = any(is_held(each.live or {}) for each in planned.diff.comparisons)
    return not isinstance(state, Deployed) or state.record.version != version or has_nodes_left


def _announcement(version: str, blocker: Blocker) -> Notice:
    return Notice(
        Reason.PAUSE_AHEAD,
        f"the run will pause before the hop to {version}: {blocker.message} "
        f"--accept {blocker.id} counts only in a run that starts at that hop",
    )
