"""The cluster IPs and node ports that the API server allocates for a Service."""

import copy

from planner.kube.objects import Manifest, Ref, dig, entries

_ALLOCATED = "(chosen by the server)"
NEW_CLUSTER_IP = {"clusterIP": _ALLOCATED, "clusterIPs": [_ALLOCATED]}


def is_headless(manifest: Manifest) -> bool:
    return Ref.of(manifest)[:2] == ("", "Service") and dig(manifest, "spec", "clusterIP") == "None"


def needs_cluster_ip(manifest: Manifest) -> bool:
    """Whether the object is a Service that leaves it to the server to choose its cluster IP."""
    spec = manifest.get("spec")
    is_service = Ref.of(manifest)[:2] == ("", "Service") and isinstance(spec, dict)
    return is_service and not dig(spec, "clusterIP") and dig(spec, "type") != "ExternalName"


def gets_cluster_ip(manifest: Manifest) -> bool:
    """Whether the Service will have a cluster IP, either its own choice or the server's."""
    return needs_cluster_ip(manifest) or dig(manifest, "spec", "clusterIP", default="None") not in ("None", "")


def with_allocation_placeholders(predicted: Manifest, *known: Manifest) -> Manifest:
    """Returns `predicted` with a placeholder for each cluster IP and node port that none of `known` has.

    A dry run allocates nothing, and answers with values that the Service will not really get.
    """
    if Ref.of(predicted)[:2] != ("", "Service"):
        return predicted
    real = [parent[key] for service in known for parent, key in _node_ports(service)]
    shown = copy.deepcopy(predicted)
    if dig(shown, "spec", "clusterIP") and not any(dig(service, "spec", "clusterIP") for service in known):
        shown["spec"] |= NEW_CLUSTER_IP
    for parent, key in _node_ports(shown):
        if parent[key] not in real:
            parent[key] = _ALLOCATED
    return shown


def _node_ports(service: Manifest) -> list[tuple[Manifest, str]]:
    places = [(port, "nodePort") for port in entries(service, "spec", "ports")]
    places.append((dig(service, "spec"), "healthCheckNodePort"))
    return [(parent, key) for parent, key in places if dig(parent, key)]
