"""Changes that let in traffic or requests which were kept out: at a Service, a NetworkPolicy or an admission check."""

from collections.abc import Iterator
from ipaddress import ip_network

from planner.diff.estimate import implied_policy_types
from planner.kube.objects import Manifest, dig, entries, texts_at
from planner.plan.risks.risk import Altered, move

_OPENNESS = {"NodePort": 1, "LoadBalancer": 2}
_PEERS = {"Ingress": "from", "Egress": "to"}


def opened(altered: Altered) -> Iterator[str]:
    ref, before, after, _ = altered
    if ref[:2] == ("", "Service"):
        yield from _of_service(altered)
    elif before and ref[:2] == ("networking.k8s.io", "NetworkPolicy"):
        for direction, peers in _PEERS.items():
            if _limits_peers(before, direction) and not _limits_peers(after, direction):
                yield f"now allows {direction.lower()} {peers} anywhere"
    elif before and ref.group == "admissionregistration.k8s.io":
        had, has = _enforced(before), _enforced(after)
        yield from (f"{name} no longer refuses a request when it fails" for name in had if name not in has)


def _of_service(altered: Altered) -> Iterator[str]:
    old_type, new_type = altered.at("spec", "type", default="ClusterIP")
    if _OPENNESS.get(str(new_type), 0) > _OPENNESS.get(str(old_type), 0):
        yield f"is opened beyond the cluster, as a {new_type}"
    old, new = map(texts_at, altered.at("spec", "externalIPs"))
    if added := [address for address in new if address not in old]:
        yield f"takes the traffic for {', '.join(added)}"
    old, new = map(texts_at, altered.at("spec", "loadBalancerSourceRanges"))
    if old and new_type == "LoadBalancer" and not (new and all(any(_is_within(a, b) for b in old) for a in new)):
        yield f"loadBalancerSourceRanges {move(', '.join(old), ', '.join(new) or None)}"


def _is_within(inner: str, outer: str) -> bool:
    try:
        small, large = (ip_network(each.strip(), strict=False) for each in (inner, outer))
    except ValueError:
        return inner == outer
    return small.network_address in large and small.broadcast_address in large


def _limits_peers(policy: Manifest, direction: str) -> bool:
    """Whether the policy covers that direction, with no rule that is for every peer."""
    implied = implied_policy_types(dig(policy, "spec"))
    rules = entries(policy, "spec", direction.lower())
    is_covered = direction in (texts_at(policy, "spec", "policyTypes") or implied)
    return is_covered and all(rule.get(_PEERS[direction]) for rule in rules)


def _enforced(configuration: Manifest) -> list[str]:
    """Returns the webhooks, or the admission policy, whose failure refuses the request."""
    checks = {f"webhook {each.get('name')}": each for each in entries(configuration, "webhooks")}
    if isinstance(configuration.get("spec"), dict):
        checks["the policy"] = configuration["spec"]
    return [name for name, check in checks.items() if check.get("failurePolicy") != "Ignore"]
