"""A release's clusters: the source, and the targets that its bundle names. All are checked before any is written."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from planner.cluster.client import Cluster
from planner.cluster.connect import connect, connect_untrusted, context_names
from planner.cluster.errors import ClusterError
from planner.errors import PlannerError
from planner.kube.objects import Ref
from planner.plan.make import with_findings
from planner.plan.plan import Plan
from planner.plan.settings import Settings
from planner.render.facts import secret_data
from planner.render.release import TargetCluster
from planner.survey.access import with_access_checked
from planner.survey.goals import Goal, applying
from planner.survey.proposal import propose

_HOSTS_FILE = Path("/etc/hosts")


@dataclass(frozen=True, slots=True)
class Site:
    cluster: Cluster
    goal: Goal
    plan: Plan
    target: str | None = None  # None for the source cluster.

    def about(self, message: str) -> str:
        return f"target cluster {self.target}: {message}" if self.target else message

    def warnings_beside(self, source: "Site") -> list[str]:
        """For where no plan says which cluster is meant. A target does not repeat those of the source."""
        return [self.about(each) for each in self.plan.warnings if self is source or each not in source.plan.warnings]


@dataclass(frozen=True, slots=True, kw_only=True)
class Routes:
    """How the user says that target clusters are reached."""

    kubeconfig: str | None = None
    contexts: Mapping[str, str] = field(default_factory=dict)  # By target id.
    resolve: Mapping[str, str] = field(default_factory=dict)


@contextmanager
def planned_sites(
    source: Cluster, goal: Goal, settings: Settings, routes: Routes, *, reviewing: bool = False
) -> Iterator[list[Site]]:
    """`reviewing` asks only what would change: as Argo CD or Flux would apply it, and by whoever has the rights."""

    def site(cluster: Cluster, goal: Goal, target: str | None) -> Site:
        plan = propose(cluster, goal, settings, as_reconciler=reviewing)
        return Site(cluster, goal, plan if reviewing else with_access_checked(cluster, plan), target)

    with ExitStack() as stack:
        sites = [site(source, goal, None)]
        targets = sites[0].plan.release.targets
        if strangers := routes.contexts.keys() - {target.id for target in targets}:
            known = ", ".join(target.id for target in targets) or "none"
            raise PlannerError(f"--cluster {min(strangers)} names no target of this release", remedy=f"it has: {known}")
        for target in targets:
            assert goal.request, "only rendering names targets"
            try:
                cluster = stack.enter_context(_reach(target, sites[0], routes))
                sites.append(site(cluster, applying(goal.request, target=target.id), target.id))
            except ClusterError as error:
                raise ClusterError(f"target cluster {target.id}: {error.problem}", remedy=error.remedy) from None
            _refuse_twins(sites)
        yield [_minding_names(sites[0], sites, routes), *sites[1:]] if targets else sites


def _reach(target: TargetCluster, source: Site, routes: Routes) -> Cluster:
    context, known = routes.contexts.get(target.id, target.id), context_names(routes.kubeconfig)
    if context in known:
        return connect(routes.kubeconfig, context, resolve=routes.resolve)
    if target.id in routes.contexts:
        remedy = f"name one of {', '.join(sorted(known))}" if known else "give a kubeconfig that has it"
        raise PlannerError(f"--cluster {target.id}={context}: the kubeconfig has no such context", remedy=remedy)
    given = next((m for m in source.plan.release.objects if Ref.of(m) == target.secret.ref), None)
    secret = given or source.cluster.get(target.secret)
    if not (kubeconfig := secret_data(secret or {}).get(target.key)):
        raise PlannerError(
            f"no way to reach target cluster {target.id}: there is no context of that name, "
            f"and no kubeconfig under the key {target.key} of {target.secret.ref}",
            remedy=f"pass --cluster {target.id}=CONTEXT",
        )
    return connect_untrusted(kubeconfig.encode(), target.id, resolve=routes.resolve)


def _minding_names(source: Site, sites: list[Site], routes: Routes) -> Site:
    """A name that only this machine's hosts file knows works for planner, and not for the replication controllers."""
    try:
        lines = _HOSTS_FILE.read_text(errors="replace").lower().splitlines()
    except OSError:
        return source
    local = {name for line in lines for name in line.partition("#")[0].split()[1:]} - {"localhost", *routes.resolve}
    hosts = sorted({urlsplit(site.cluster.server).hostname or "" for site in sites} & local)
    warnings = [
        f"{host} is in {_HOSTS_FILE}, which pods do not read. Unless DNS has it too, pass --resolve {host}=IP: "
        "the replication controllers then get it as a hostAlias"
        for host in hosts
    ]
    return replace(source, plan=with_findings(source.plan, warnings))


def _refuse_twins(sites: list[Site]) -> None:
    """Two plans for one cluster would share a record, and each prune the other's objects."""
    last = sites[-1].plan.snapshot.cluster
    for other in sites[:-1]:
        seen = other.plan.snapshot.cluster
        if seen.uid == last.uid if seen.uid and last.uid else seen.server == last.server:
            twin = f"target {other.target}" if other.target else "the source"
            problem = f"target cluster {sites[-1].target} is the same cluster as {twin}"
            raise PlannerError(problem, remedy=f"pass --cluster {sites[-1].target}=CONTEXT")
