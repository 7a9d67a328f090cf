"""Asks the server whether these credentials may do all that a plan needs."""

from collections import defaultdict
from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.cluster.parallel import parallel_map
from planner.cluster.reads import WIDTH
from planner.errors import Blocker
from planner.kube.objects import dig
from planner.kube.scope import definitions
from planner.plan.make import with_findings
from planner.plan.permissions import Permission, needed_permissions
from planner.plan.plan import Plan


def with_access_checked(cluster: Cluster, plan: Plan) -> Plan:
    return with_findings(plan, _missing_permissions(cluster, plan))


def _missing_permissions(cluster: Cluster, plan: Plan) -> Iterator[Blocker]:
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

    def lacking(group: tuple[Permission, list[Permission]]) -> bool:
        """A right to the whole kind settles it. Failing that, a rule may still name each object."""
        whole, each = group
        return not is_allowed(whole) and not all(one != whole and is_allowed(one) for one in each)

    groups: dict[Permission, list[Permission]] = defaultdict(list)
    for permission in sorted(needed_permissions(plan)):
        groups[permission._replace(ref=permission.ref._replace(name=""))].append(permission)
    verbs: dict[str, list[str]] = defaultdict(list)
    for whole, is_lacking in zip(groups, parallel_map(lacking, groups.items(), width=WIDTH), strict=True):
        if is_lacking:
            resource = ".".join(filter(None, (plural(whole), whole.ref.group)))
            where = f"in namespace {whole.ref.namespace}" if whole.ref.namespace else "across the cluster"
            verbs[f"{'/'.join(filter(None, (resource, whole.subresource)))} {where}"].append(whole.verb)
    for target, denied in sorted(verbs.items()):
        yield Blocker(None, f"these credentials may not {', '.join(denied)} {target}, which the plan needs")
