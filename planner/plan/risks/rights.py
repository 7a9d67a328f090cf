"""What a change lets an account do through the API server that it could not do before."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from math import prod
from typing import NamedTuple

from planner.kube.node_rollout import RBAC
from planner.kube.objects import Manifest, Ref, dig, entries, labels_of, texts_at
from planner.kube.pods import pod_template
from planner.kube.references import account_of
from planner.plan.risks.risk import Altered, as_workload, move

_MOST_SPELT_OUT = 10_000  # A rule grants the product of its lists, which a few lines can make enormous.


class _Target(NamedTuple):
    group: str
    resource: str  # Or a URL's path.
    name: str | None  # None for every object.

    def __str__(self) -> str:
        resource, slash, subresource = self.resource.partition("/")
        whole = f"{resource}.{self.group}{slash}{subresource}" if self.group else self.resource
        return whole if self.name is None else f"{whole} named {self.name}"


def gained(altered: Altered) -> Iterator[str]:
    ref, before, after, _ = altered
    if ref.group == RBAC and ref.kind.endswith("Role"):
        # In another namespace, the same rules are about other objects.
        is_in_place = before and Ref.of(before).namespace == Ref.of(after).namespace
        yield from _new_rules(entries(before, "rules") if is_in_place else [], entries(after, "rules"))
        yield from _new_aggregation(altered)
    elif ref.group == RBAC:
        had = set(_bound(before, ref.namespace))
        if new := [subject for role, subject in _bound(after, ref.namespace) if (role, subject) not in had]:
            yield f"grants {_role(after)} to {', '.join(new)}"
    elif before and pod_template(as_workload(after)):
        old, now = (account_of(as_workload(each)).name for each in (before, after))
        if old != now:
            yield f"service account {move(old, now)}"


def _new_rules(before: list[Manifest], after: list[Manifest]) -> Iterator[str]:
    """Yields the verbs that no earlier rule allowed, so that regrouping or narrowing rules is no risk."""
    known = set(map(repr, before))
    allowed = _verbs_by_target(rule for rule in before if not _is_vast(rule))
    changed = [rule for rule in after if repr(rule) not in known]
    targets_by_verbs = defaultdict(list)
    for target, verbs in _verbs_by_target(rule for rule in changed if not _is_vast(rule)).items():
        had = {verb for wider in _covering(target) for verb in allowed.get(wider, ())}
        if "*" not in had and (new := tuple(verb for verb in verbs if verb not in had)):
            targets_by_verbs[new].append(str(target))
    yield from (f"gains {', '.join(verbs)} on {', '.join(targets)}" for verbs, targets in targets_by_verbs.items())
    if any(map(_is_vast, changed)):
        yield f"gains or changes a rule that grants more than {_MOST_SPELT_OUT:,} rights"


def _is_vast(rule: Manifest) -> bool:
    return prod(len(texts_at(items)) or 1 for items in rule.values()) > _MOST_SPELT_OUT


def _verbs_by_target(rules: Iterable[Manifest]) -> dict[_Target, dict[str, None]]:
    found: dict[_Target, dict[str, None]] = defaultdict(dict)
    for rule in rules:
        names: list[str | None] = [*texts_at(rule, "resourceNames")] or [None]
        resources = product(texts_at(rule, "apiGroups"), texts_at(rule, "resources"), names)
        for target in (*resources, *(("", url, None) for url in texts_at(rule, "nonResourceURLs"))):
            found[_Target(*target)] |= dict.fromkeys(texts_at(rule, "verbs"))
    return found


def _covering(target: _Target) -> Iterator[_Target]:
    """Yields the target, and each with wildcards that includes it."""
    group, resource, name = target
    if resource.startswith("/"):
        yield from (target, *(_Target("", f"{resource[:end]}*", None) for end in range(len(resource[:200]) + 1)))
    else:
        resources = (resource, "*", f"*/{resource.partition('/')[2]}")
        yield from (_Target(*each) for each in product((group, "*"), resources, (name, None)))


def _new_aggregation(altered: Altered) -> Iterator[str]:
    had = labels_of(altered.before)
    for key, value in labels_of(altered.after).items():
        if "aggregate-to-" in key and value == "true" and had.get(key) != value:
            yield f"its rules join the role {key.partition('aggregate-to-')[2]}"
    old, new = (entries(each, "aggregationRule", "clusterRoleSelectors") for each in (altered.before, altered.after))
    if set(map(repr, new)) - set(map(repr, old)):
        yield "aggregates the rules of further roles"


def _role(binding: Manifest | None) -> str:
    return f"{dig(binding, 'roleRef', 'kind')} {dig(binding, 'roleRef', 'name')}"


def _bound(binding: Manifest | None, namespace: str) -> Iterator[tuple[str, str]]:
    """Yields the role with each of its subjects, and where it holds, which a move to another namespace changes."""
    role = f"{_role(binding)} in {dig(binding, 'metadata', 'namespace')}"
    for subject in entries(binding, "subjects"):
        home = f"{subject.get('namespace') or namespace}/" if subject.get("kind") == "ServiceAccount" else ""
        yield role, f"{subject.get('kind')} {home}{subject.get('name')}"
