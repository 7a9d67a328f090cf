"""Wiring for `apply --from-cluster` and `apply --watch`."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache

from planner.apply.follow import Follower
from planner.apply.interrupts import deferring_interrupts
from planner.apply.triggers import Triggers, by_name
from planner.cli.connection import Connection
from planner.cli.inputs import Inputs
from planner.cli.output.progress import progress_printer
from planner.cli.planning import plan_documents
from planner.cli.running import Manner, carry_out
from planner.plan.settings import Settings
from planner.survey.sites import Site
from planner.survey.stored_inputs import locate_resource, read_stored


def apply_from(
    reference: str | None,
    inputs: Inputs,
    connection: Connection,
    settings: Settings,
    targets: Mapping[str, str],
    manner: Manner,
    *,
    watch: bool,
) -> int:
    """`reference` names a custom resource in the cluster. Files given beside it join the release."""
    read_files = cache(inputs.read) if "-" in inputs.files else inputs.read
    with connection.open() as cluster, closing(Triggers(cluster, inputs.files)) as triggers:
        address = locate_resource(cluster, reference, inputs.options.namespace) if reference else None
        options = replace(inputs.options, namespace=address.namespace) if address else inputs.options

        @contextmanager
        def plan() -> Iterator[list[Site]]:
            documents = list(read_files()) if inputs.files or not address else []
            if address:
                triggers.follow([by_name(address)] if watch else [])
                stored, places = read_stored(cluster, address, options)
                triggers.follow(map(by_name, places) if watch else [])
                documents += stored
            with plan_documents(documents, options, connection, settings, targets) as sites:
                yield sites

        if not watch:
            with plan() as sites:
                return carry_out(sites, manner)
        if not address:
            read_files()  # With no input at all there is nothing to wait for.
        with deferring_interrupts(), progress_printer(manner.output) as emit:
            try:
                Follower(cluster, plan, triggers, emit).run()
            except KeyboardInterrupt:
                return 0
        return 3
