"""Plans for all of a release's clusters: the source, and the targets that its bundle names."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from planner.cluster.client import Cluster
from planner.cluster.connect import connect, connect_untrusted, context_names
from planner.cluster.errors import ClusterError
from planner.diff.reconciler_inventory import usual_reconciler
from planner.engine.charts import request_on
from planner.engine.command import ClusterPlan, Command
from planner.engine.connection import Connection
from planner.engine.inputs import Sources
from planner.engine.planning import plan_command, plan_to_run
from planner.errors import PlannerError
from planner.findings import Notice
from planner.kube.node_rollout import has_digest
from planner.kube.objects import Ref
from planner.plan.settings import Settings
from planner.reasons import Reason
from planner.redact import Redactor
from planner.release.operations import Operation
from planner.render.facts import secret_data
from planner.render.release import TargetCluster
from planner.render.request import RenderOptions, RenderRequest

_HOSTS_FILE = Path("/etc/hosts")


@contextmanager
def plan_input(
    given: Sources,
    options: RenderOptions,
    connection: Connection,
    settings: Settings,
    *,
    is_review: bool = False,
    reviews_gated: bool = False,
) -> Iterator[list[ClusterPlan]]:
    """Yields a plan for each of the release's clusters, the source first. They stay connected for the block.

    With `reviews_gated`, the plan for a gated release that Argo CD or Flux applies is a review: nobody will apply it.
    """
    with (
        open_input(given, options, connection) as (cluster, request),
        plan_clusters(
            cluster, Command.applying(request), settings, connection, is_review=is_review, reviews_gated=reviews_gated
        ) as plans,
    ):
        yield plans


@contextmanager
def open_input(
    given: Sources, options: RenderOptions, connection: Connection
) -> Iterator[tuple[Cluster, RenderRequest]]:
    """Yields the source cluster, and the input as it is read for that cluster."""
    options = replace(options, resolve=tuple(connection.resolve.items()))
    try:
        cluster = connection.open()
    except PlannerError:
        if given.chart is None:  # A fault in the input is reported first. A chart's may be for want of the cluster.
            given.files.request(replace(options, default_namespace="default"))
        raise
    with cluster, Redactor(document.content for document in given.files.documents).errors():
        options = replace(options, default_namespace=cluster.default_namespace)
        yield cluster, request_on(cluster, given, options, connection)


@contextmanager
def plan_operation(
    name: str, namespace: str | None, operation: Operation, connection: Connection, settings: Settings
) -> Iterator[list[ClusterPlan]]:
    """Yields the plan for a release that is named. It is never looked for in another namespace than the one meant."""
    with connection.open() as cluster, Redactor().errors():
        yield [plan_to_run(cluster, Command(name, namespace or cluster.default_namespace, operation), settings)]


@contextmanager
def plan_clusters(
    source: Cluster,
    command: Command,
    settings: Settings,
    connection: Connection,
    *,
    is_review: bool = False,
    reviews_gated: bool = False,
) -> Iterator[list[ClusterPlan]]:
    def plan(cluster: Cluster, command: Command) -> ClusterPlan:
        if not is_review:
            planned = plan_to_run(cluster, command, settings)
            if not (reviews_gated and _is_gated_under_tool(planned)):
                return planned
        return plan_command(cluster, command, settings, is_review=True)

    with ExitStack() as stack:
        plans = [plan(source, command)]
        stack.enter_context(plans[0].plan.redactor.errors())
        targets = plans[0].release.targets
        refuse_strangers(connection, targets)
        for target in targets:
            try:
                cluster = stack.enter_context(_reach(target, plans[0], connection))
                plans.append(plan(cluster, replace(command, target=target.id)))
            except ClusterError as error:
                raise ClusterError(f"target cluster {target.id}: {error.problem}", remedy=error.remedy) from None
            _refuse_same_cluster(plans)
        if targets:
            plans[0] = replace(plans[0], plan=plans[0].plan.with_findings(_local_names(plans, connection)))
        yield plans


def refuse_strangers(connection: Connection, targets: Sequence[TargetCluster]) -> None:
    known = dict.fromkeys(target.id for target in targets)
    if strangers := connection.target_contexts.keys() - known.keys():
        remedy = f"it has: {', '.join(known) or 'none'}"
        raise PlannerError(f"--cluster {min(strangers)} names no target of this release", remedy=remedy)


def _is_gated_under_tool(planned: ClusterPlan) -> bool:
    compared, basis = planned.diff.comparisons, planned.plan.basis
    is_gated = any(has_digest(each.live) or basis.node_rollout_of(each.ref) for each in compared)
    return is_gated and not planned.stored.exists and usual_reconciler(each.live for each in compared) is not None


def _reach(target: TargetCluster, source: ClusterPlan, connection: Connection) -> Cluster:
    context, known = connection.target_contexts.get(target.id, target.id), context_names(connection.kubeconfig)
    if context in known:
        return connect(connection.kubeconfig, context, resolve=connection.resolve)
    if target.id in connection.target_contexts:
        remedy = f"name one of {', '.join(sorted(known))}" if known else "give a kubeconfig that has it"
        raise PlannerError(f"--cluster {target.id}={context}: the kubeconfig has no such context", remedy=remedy)
    given = next((manifest for manifest in source.release.objects if Ref.of(manifest) == target.secret.ref), None)
    secret = given or source.cluster.get(target.secret)
    if not (kubeconfig := secret_data(secret or {}).get(target.key)):
        raise PlannerError(
            f"no way to reach target cluster {target.id}: there is no context of that name, "
            f"and no kubeconfig under the key {target.key} of {target.secret.ref}",
            remedy=f"pass --cluster {target.id}=CONTEXT",
        )
    return connect_untrusted(kubeconfig.encode(), target.id, resolve=connection.resolve)


def _local_names(plans: Sequence[ClusterPlan], connection: Connection) -> Iterator[Notice]:
    """A name that only this machine's hosts file knows works for planner, but not for pods that call that server."""
    lines: list[str] = []
    with suppress(OSError):
        lines = _HOSTS_FILE.read_text(errors="replace").lower().splitlines()
    local = {name for line in lines for name in line.partition("#")[0].split()[1:]} - {"localhost", *connection.resolve}
    for host in sorted({urlsplit(planned.cluster.server).hostname or "" for planned in plans} & local):
        yield Notice(
            Reason.LOCAL_HOST_NAME,
            f"{host} is in {_HOSTS_FILE}, which pods do not read. Unless DNS has it too, pass --resolve {host}=IP: "
            "the pods that call the other clusters then get it as a hostAlias",
        )


def _refuse_same_cluster(plans: Sequence[ClusterPlan]) -> None:
    """Two plans for one cluster would share a record, and each would prune the other's objects."""
    *others, last = plans
    for other in others:
        if other.plan.basis.cluster.is_same_as(last.plan.basis.cluster):
            twin = f"target {other.target}" if other.target else "the source"
            problem = f"target cluster {last.target} is the same cluster as {twin}"
            raise PlannerError(problem, remedy=f"pass --cluster {last.target}=CONTEXT")
