"""planner apply"""

import click

from planner.cli.connection import Connection, cluster_options
from planner.cli.inputs import Inputs, input_options
from planner.cli.planning import plan_documents, settings_options, targets_option
from planner.cli.running import Manner, carry_out, manner_options
from planner.plan.settings import Settings


@click.command("apply")
@input_options
@cluster_options
@targets_option
@settings_options
@manner_options
def command(
    *, inputs: Inputs, connection: Connection, targets: dict[str, str], settings: Settings, manner: Manner
) -> int:
    """Install or upgrade a release, phase by phase, with health gates.

    After any interruption, the same command finishes the job.

    \b
    Example:
      planner apply -f driver.yaml -f overrides.yaml
      helm template app ./chart | planner apply -f - --release app --yes
    """
    with plan_documents(inputs.read(), inputs.options, connection, settings, targets) as sites:
        return carry_out(sites, manner)
