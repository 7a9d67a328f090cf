"""The order in which a release's objects are applied.

An extension, here, is an object that makes the API server call a Service: a webhook configuration or an APIService.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from planner.kube.hooks import SYNC_WAVE, whole_number
from planner.kube.node_rollout import daemonset_of, is_node_rollout
from planner.kube.objects import Manifest, Ref, annotations_of, dig, entries, labels_of, texts_at
from planner.kube.pods import configuration_read, is_workload, pod_template
from planner.kube.scope import definitions, is_built_in


class Tier(IntEnum):
    """A class of objects that are applied together. A lower tier goes first."""

    FOUNDATION = 0  # Namespaces and CRDs.
    IDENTITY = 1
    CONFIGURATION = 2
    WORKLOADS = 3
    WEBHOOKS = 4
    RESOURCES = 5  # Custom resources that the release's own webhooks or API servers must admit.


WEBHOOK_KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")

_TIERS = {
    "Namespace": Tier.FOUNDATION,
    "CustomResourceDefinition": Tier.FOUNDATION,
    "ServiceAccount": Tier.IDENTITY,
    "ClusterRole": Tier.IDENTITY,
    "Role": Tier.IDENTITY,
    "ClusterRoleBinding": Tier.IDENTITY,
    "RoleBinding": Tier.IDENTITY,
    "APIService": Tier.WEBHOOKS,
    **dict.fromkeys(WEBHOOK_KINDS, Tier.WEBHOOKS),
}
_SECURITY_CONSTRAINTS = ("security.openshift.io", "SecurityContextConstraints")
# Webhooks can need each other's resources, but real chains are short. A longer one is taken for a cycle.
_MOST_ROUNDS = 4


@dataclass(frozen=True, slots=True)
class Stage:
    """The objects of one round, tier and sync wave."""

    name: str  # Made from the round, tier and sync wave alone, so it stays the same when other stages come or go.
    tier: Tier
    objects: tuple[Manifest, ...]


def stages(objects: Iterable[Manifest], waves: Mapping[Ref, int]) -> list[Stage]:
    """Returns the objects in stages, ordered so that none waits for what a later stage provides.

    `waves` has the sync waves that the bundle gives to workloads. Argo CD's annotation overrides them.
    """
    by_ref = {Ref.of(manifest): manifest for manifest in objects}
    tiers = {ref: _tier(ref) for ref in by_ref}
    needs = _needs(by_ref, tiers)
    tiers |= {ref: Tier.RESOURCES for ref in needs if tiers[ref] is Tier.CONFIGURATION}
    rounds = _rounds(needs, tiers)

    grouped: dict[tuple[int, Tier, int], list[Manifest]] = defaultdict(list)
    for ref in sorted(by_ref, key=is_binding):
        # A NodeRollout is not Ready without its DaemonSet, and nothing after that DaemonSet may start until it is.
        leader = daemonset_of(by_ref[ref]) if is_node_rollout(ref) and daemonset_of(by_ref[ref]) in by_ref else ref
        wave = wave_of(by_ref[leader], waves) if tiers[leader] is Tier.WORKLOADS else 0
        grouped[rounds.get(leader, 0), tiers[leader], wave].append(by_ref[ref])
    return [Stage(_name(*place), place[1], tuple(manifests)) for place, manifests in sorted(grouped.items())]


def is_binding(ref: Ref) -> bool:
    """Whether the object is a RoleBinding or a ClusterRoleBinding.

    A binding is applied after its role, because only a user who may bind any role can refer to a missing one.
    """
    return ref.group == "rbac.authorization.k8s.io" and ref.kind.endswith("Binding")


def _tier(ref: Ref) -> Tier:
    if is_workload(ref) or is_node_rollout(ref):
        return Tier.WORKLOADS
    if (ref.group, ref.kind) == _SECURITY_CONSTRAINTS:
        return Tier.IDENTITY
    return _TIERS.get(ref.kind, Tier.CONFIGURATION) if is_built_in(ref.group) else Tier.CONFIGURATION


def wave_of(workload: Manifest, waves: Mapping[Ref, int]) -> int:
    """Returns a workload's sync wave: the one in its annotation, or else the one that the bundle gives it."""
    declared = annotations_of(workload).get(SYNC_WAVE)
    return waves.get(Ref.of(workload), 0) if declared is None else whole_number(declared)


def _name(round_: int, tier: Tier, wave: int) -> str:
    wave_part = f"-wave-{wave}".replace("--", "-minus-") if wave else ""
    return f"{tier.name.lower()}{wave_part}" + (f"-round-{round_ + 1}" if round_ else "")


def _needs(objects: Mapping[Ref, Manifest], tiers: Mapping[Ref, Tier]) -> dict[Ref, list[Ref]]:
    """Returns, for each object that cannot work until other objects of the release do, those other objects."""
    workloads = [ref for ref in objects if tiers[ref] is Tier.WORKLOADS]
    extensions = [ref for ref in objects if tiers[ref] is Tier.WEBHOOKS]
    crds = definitions(objects.values())
    needs = {ref: list(_backends(_services(objects[ref]), objects, workloads)) for ref in extensions}

    for ref, manifest in objects.items():
        if tiers[ref] is not Tier.CONFIGURATION or is_built_in(ref.group):
            continue
        crd = crds.get((ref.group, ref.kind))
        plural = dig(crd, "spec", "names", "plural")
        converters = [dig(crd, "spec", "conversion", "webhook", "clientConfig", "service")]
        needed = [each for each in extensions if _intercepts(objects[each], manifest, plural)]
        if needed := needed + list(_backends(converters, objects, workloads)):
            needs[ref] = needed

    # A resource such as a Certificate names the Secret that its controller will write.
    issuers = {
        Ref("", "Secret", ref.namespace, secret): ref
        for ref in needs
        if isinstance(secret := dig(objects[ref], "spec", "secretName"), str)
    }
    for ref in workloads if issuers else ():
        needs[ref] = [issuers[read] for read in configuration_read(objects[ref]) if read in issuers]
    return needs


def _rounds(needs: Mapping[Ref, Sequence[Ref]], tiers: Mapping[Ref, Tier]) -> dict[Ref, int]:
    """Returns the round in which each dependent object is applied, or nothing if the dependencies form a cycle.

    A round is one pass through the tiers. An object that needs one of a later tier has to wait for the next round.
    """
    rounds: dict[Ref, int] = {}
    for _ in range(3 * _MOST_ROUNDS):
        updated = {
            ref: max((rounds.get(other, 0) + (tiers[other] > tiers[ref]) for other in others), default=0)
            for ref, others in needs.items()
        }
        if updated == rounds:
            return rounds
        rounds = updated
    return {}


def _services(extension: Manifest) -> list[object]:
    hooks = [dig(hook, "clientConfig", "service") for hook in entries(extension, "webhooks")]
    return [*hooks, dig(extension, "spec", "service")]


def _backends(services: Iterable[object], objects: Mapping[Ref, Manifest], workloads: Sequence[Ref]) -> Iterator[Ref]:
    """Yields the workloads whose pods stand behind the given Service references."""
    for service in services:
        namespace = str(dig(service, "namespace"))
        selector = dig(objects.get(Ref("", "Service", namespace, str(dig(service, "name")))), "spec", "selector")
        if isinstance(selector, dict) and selector:
            for ref in workloads:
                labels = labels_of(pod_template(objects[ref]))
                if ref.namespace == namespace and all(labels.get(key) == value for key, value in selector.items()):
                    yield ref


def _intercepts(extension: Manifest, resource: Manifest, plural: str | None) -> bool:
    """Whether requests for the custom resource go through this webhook configuration or APIService."""
    group = Ref.of(resource).group
    if extension["kind"] == "APIService":
        return bool(dig(extension, "spec", "group") == group)
    rules = [rule for hook in entries(extension, "webhooks") for rule in entries(hook, "rules")]
    # Without its CRD a kind's plural is unknown, so match its start: `Policy` gives `polic`, as in `policies`.
    stem = plural or resource["kind"].lower().removesuffix("y")
    return any(
        any(name in ("*", group) for name in texts_at(rule, "apiGroups"))
        and any(name.startswith(("*", stem)) for name in texts_at(rule, "resources"))
        for rule in rules
    )
