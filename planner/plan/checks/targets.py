"""The release's further clusters, where a plan leaves them out."""

from collections.abc import Iterator

from planner.plan.snapshot import Snapshot
from planner.release.record import Operation


def clusters_left_out(snapshot: Snapshot) -> Iterator[str]:
    release = snapshot.release
    is_apply = snapshot.operation in (Operation.INSTALL, Operation.UPGRADE)
    command = f"planner {'uninstall' if is_apply else snapshot.operation} {release.name} -n {release.namespace}"
    for target in snapshot.record.rules.targets if snapshot.record else ():
        if not is_apply:
            yield f"this leaves the target cluster {target} as it is; run `{command}` with its --context too"
        elif target not in release.rules.targets:
            yield (
                f"{target} is no longer a target: what the release runs there stays, and is not updated. "
                f"To remove it, run `{command}` with that cluster's --context"
            )
