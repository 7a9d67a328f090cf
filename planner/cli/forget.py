"""planner forget"""

import click

from planner.cli.connection import cluster_options
from planner.cli.output.terminal import print_result, print_warning, printable, say
from planner.cli.running import ask, namespace_option, yes_option
from planner.engine.connection import Connection
from planner.wording import counted

_NEXT = (
    "Give the next owner exactly what runs now, and change it only afterwards. Otherwise pods restart, and fields may "
    "be left behind. For Helm, that is the last chart and values, and what planner's overrides have changed."
)


@click.command("forget")
@click.argument("release")
@namespace_option
@cluster_options
@yes_option
def command(*, release: str, namespace: str | None, connection: Connection, yes: bool) -> None:
    """Stop managing a release, and leave it running, so that Helm or an operator can take it.

    It removes planner's record, revisions, label and field ownership. No pod restarts.

    \b
    Example:
      planner forget nfs -n storage
    """
    from planner.engine.forget import forget, objects_to_let_go
    from planner.engine.releases import state_of

    with connection.open() as cluster:
        state = state_of(cluster, release, namespace or cluster.default_namespace)
        record, objects = state.record, objects_to_let_go(cluster, state)
        title = f"{record.name} in namespace {record.namespace}"
        for target in record.current.rules.targets if record.current else ():
            print_warning(f"this leaves out the target cluster {target}; forget it there too, with its --context")
        if not yes:
            history = counted(len(record.history), "revision")
            stays = f"{title}: {counted(len(objects), 'object')} stay as they are."
            say(printable(f"{stays} {history} go, and with them any rollback."), err=True)
            ask()
        count = forget(cluster, record, lambda message: say(printable(message), err=True))
    print_result(printable(f"{title} is forgotten, and its {counted(count, 'object')} are left as they were."))
    say(_NEXT, err=True)
