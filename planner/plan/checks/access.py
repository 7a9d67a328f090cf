"""Rights that the plan needs and the credentials lack. Only a plan that is meant to run is checked for these."""

from collections import defaultdict
from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.cluster.reads import WIDTH
from planner.findings import Blocker
from planner.kube.objects import dig
from planner.kube.scope import definitions
from planner.plan.permissions import Permission, needed_permissions
from planner.plan.plan import Plan
from planner.reasons import Reason


def check(plan: Plan, cluster: Cluster) -> Iterator[Blocker]:
    if plan.is_idle or cluster.allowed("*", "*", "*"):
        return
    crds = definitions(plan.release.objects)

    def plural(permission: Permission) -> str | None:
        resource = cluster.preferred(*permission.ref[:2])
        return resource.plural if resource else dig(crds.get(permission.ref[:2]), "spec", "names", "plural")

    def is_allowed(permission: Permission) -> bool:
        verb, ref, subresource = permission
        name = plural(permission)
        return name is None or cluster.allowed(verb, ref.group, name, ref.namespace, ref.name, subresource)

    def is_lacking(group: tuple[Permission, list[Permission]]) -> bool:
        """A right to the whole kind settles it. Failing that, a rule may still name each object."""
        whole, each = group
        return not is_allowed(whole) and not all(one != whole and is_allowed(one) for one in each)

    groups: dict[Permission, list[Permission]] = defaultdict(list)
    for permission in sorted(needed_permissions(plan)):
        groups[permission._replace(ref=permission.ref._replace(name=""))].append(permission)
    verbs: dict[str, list[str]] = defaultdict(list)
    for whole, lacks in zip(groups, cluster.map(is_lacking, groups.items(), width=WIDTH), strict=True):
        if lacks:
            resource = ".".join(filter(None, (plural(whole), whole.ref.group)))
            where = f"in namespace {whole.ref.namespace}" if whole.ref.namespace else "across the cluster"
            verbs[f"{'/'.join(filter(None, (resource, whole.subresource)))} {where}"].append(whole.verb)
    for target, denied in sorted(verbs.items()):
        yield Blocker(Reason.FORBIDDEN, f"these credentials may not {', '.join(denied)} {target}, which the plan needs")
