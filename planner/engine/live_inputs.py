"""Inputs that are read anew for each plan: files, and a custom resource that is kept in the cluster."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache, partial

from planner.cluster.client import Cluster
from planner.cluster.reads import name_query
from planner.engine.command import ClusterPlan
from planner.engine.connection import Connection
from planner.engine.inputs import Inputs, Sources
from planner.engine.multicluster import plan_input
from planner.engine.reconcile_loop import ReconcileLoop
from planner.engine.result import Result
from planner.engine.run import Runtime
from planner.engine.stored_inputs import locate_resource, read_stored
from planner.engine.triggers import Triggers
from planner.plan.settings import Settings
from planner.render.request import RenderOptions
from planner.render.sources.files import Input, Purpose


def read_from_cluster(reference: str, inputs: Inputs, connection: Connection) -> tuple[Sources, RenderOptions]:
    """`reference` names a custom resource in the cluster. Files that are given beside it join the release."""
    with connection.open() as cluster:
        return _reading(cluster, reference, inputs, None)()


def watch(
    reference: str | None, inputs: Inputs, connection: Connection, settings: Settings, runtime: Runtime
) -> Result:
    """Applies the input whenever anything changes. It returns only if it is interrupted in the middle of a change."""
    with connection.open() as cluster, closing(Triggers(cluster, inputs.paths, runtime.checkpoint)) as triggers:
        read = _reading(cluster, reference, inputs, triggers)

        @contextmanager
        def plan() -> Iterator[list[ClusterPlan]]:
            with plan_input(*read(), connection, settings) as plans:
                yield plans

        return ReconcileLoop(cluster, plan, triggers, runtime).run()


def _reading(
    cluster: Cluster, reference: str | None, inputs: Inputs, triggers: Triggers | None
) -> Callable[[], tuple[Sources, RenderOptions]]:
    read = partial(inputs.read, Purpose.APPLY)
    read_files = cache(read) if "-" in inputs.paths else read
    address = locate_resource(cluster, reference, inputs.options.namespace) if reference else None
    options = replace(inputs.options, namespace=address.namespace) if address else inputs.options
    if address is None:
        read_files()  # With no input at all there is nothing to wait for.

    def read_all() -> tuple[Sources, RenderOptions]:
        given = read_files() if inputs.files or inputs.chart else Sources(Input())
        if triggers:
            triggers.follow_folders(given.files.folders)
        if address:
            if triggers:
                triggers.follow([name_query(address)])
            stored, places = read_stored(cluster, address, options)
            if triggers:
                triggers.follow(map(name_query, places))
            given = replace(given, files=replace(given.files, documents=[*stored, *given.files.documents]))
        return given, options

    return read_all
