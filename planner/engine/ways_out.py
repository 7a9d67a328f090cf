"""The commands that end a halt, written so that they work when pasted."""

import shlex

from planner.cluster.client import Cluster
from planner.release.model import Open, ReleaseState, transactions_of
from planner.release.state import is_removal


def command_on(cluster: Cluster, state: ReleaseState, command: str, *flags: str) -> str:
    record = state.record
    return shlex.join(["planner", command, record.name, "-n", record.namespace, *cluster.flags, *flags])


def way_back(cluster: Cluster, state: Open) -> str:
    """Returns the command that gives the open change up."""
    if not state.record.current:
        return command_on(cluster, state, "uninstall")
    is_one_way = any(each.one_way for each in transactions_of(state))
    to = ("--to", str(state.record.revision))
    return command_on(cluster, state, "rollback", *to, *(("--accept", "one-way") if is_one_way else ()))


def after_a_halt(cluster: Cluster, state: Open, skippable_hook: str | None) -> list[str]:
    """Returns lines on the state that the cluster is left in, and on each way out of it."""
    record, transaction = state.record, state.transaction
    earlier = " ".join(filter(None, (f"revision {record.revision}", record.version and f"({record.version})")))
    if is_removal(transaction):
        standing = "the release is removed in part"
    else:
        standing = f"revision {transaction.target.number} is not committed, and what it has written stays"
        standing += f"; the last good one is {earlier}" if record.current else "; there is no earlier one"
    lines = [f"state: {standing}", f"to look: {command_on(cluster, state, 'status')}"]
    lines.append("to go on: fix the cause, and run the same command again")
    if skippable_hook:
        lines.append(f"to go on without the hook: add --accept {shlex.quote(f'skip-hook:{skippable_hook}')}")
    if record.current or not is_removal(transaction):
        lines.append(f"to {'go back' if record.current else 'give up'}: {way_back(cluster, state)}")
    return lines
