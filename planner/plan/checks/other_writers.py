"""What other managers have in the release's objects: the fields that `ignore` leaves to them, and what they add."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.diff.change import Comparison
from planner.diff.ignored import inside_atomic, path_in
from planner.diff.ownership import editor_of, fields_of, managers
from planner.findings import Blocker, Finding, Notice
from planner.kube.objects import FIELD_MANAGER, Manifest, entries
from planner.kube.pods import is_rolling
from planner.plan.plan import Plan
from planner.reasons import Reason
from planner.wording import counted, listed

_POD = ("spec", "template", "spec")


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Finding]:
    if plan.diff.reconciler or plan.basis.intent.is_restore:
        return
    count, named, matched = 0, set[str](), set[str]()
    for comparison in plan.diff.comparisons:
        ignored, stored = plan.release.rules.ignored.get(comparison.ref, ()), comparison.live or comparison.predicted
        for path in inside_atomic(fields_of(managers(stored)), stored, ignored) if ignored and stored else ():
            problem = f"{comparison.ref}: {path} cannot be ignored, since it is part of a list or a map that the server"
            yield Blocker(Reason.INPUT, f"{problem} takes only as a whole. Ignore all of that, or none")
        matched |= {path for path in ignored if path_in(comparison.live or {}, path) or path_in(comparison.after, path)}
        named.update(ignored)
        if comparison.live:
            count += sum(path_in(comparison.live, path) is not None for path in ignored)
        if added := list(_added_by_others(comparison, ignored)):
            message = f"{comparison.ref} has what the input lacks, and planner leaves it: {listed(added)}"
            yield Notice(Reason.ADDED_BY_OTHERS, message)
    if unmatched := sorted(named - matched):
        yield Notice(Reason.INPUT, f"no target of the override ignore has {listed(unmatched)}; check the spelling")
    if count:
        yield Notice(Reason.FIELDS_IGNORED, f"{counted(count, 'field')} not compared, as the override ignore asks")


def _added_by_others(comparison: Comparison, ignored: tuple[str, ...]) -> Iterator[str]:
    """Yields the containers and env vars that will stay although the input lacks them, each with its manager."""
    live, after = comparison.live, comparison.predicted
    if not (live and after and is_rolling(comparison.ref)):
        return
    silent = [path for text in ignored if (path := path_in(live, text))]

    def manager_of(*inside: str | int) -> str | None:
        path = [*_POD, *inside]
        return None if any(path[: len(each)] == each for each in silent) else editor_of(live, path, (FIELD_MANAGER,))

    for key in ("initContainers", "containers"):
        wanted, staying = (_by_name(each, *_POD, key) for each in (comparison.desired, after))
        for index, container in enumerate(entries(live, *_POD, key)):
            if (name := container["name"]) in staying.keys() - wanted.keys():
                if manager := manager_of(key, index):
                    yield f"the container {name} (by {manager})"
                continue
            extra = _by_name(staying.get(name), "env").keys() - _by_name(wanted.get(name), "env").keys()
            for at, variable in enumerate(entries(container, "env")):
                if variable["name"] in extra and (manager := manager_of(key, index, "env", at)):
                    yield f"the env var {variable['name']} of {name} (by {manager})"


def _by_name(parent: Manifest | None, *path: str) -> dict[str, Manifest]:
    return {str(each.get("name")): each for each in entries(parent, *path)}
