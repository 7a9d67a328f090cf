"""Input files with no object, as a failed command leaves them. What they should have held must not be pruned."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Blocker
from planner.kube.objects import Ref
from planner.plan.plan import Plan
from planner.reasons import Reason
from planner.wording import listed


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Blocker]:
    leaving = sorted({*plan.pruned, *(Ref.of(borrowed.live) for borrowed in plan.diff.to_disown)})
    for file in plan.release.empty_files if leaving else ():
        yield Blocker(
            Reason.EMPTY_FILE,
            f"{file} holds no objects, and this would remove {listed([str(ref) for ref in leaving], 3)} from the "
            "release. Fill the file again, or delete it if its objects should go",
            f"empty-file:{file}",
        )
