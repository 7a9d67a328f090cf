"""The addresses and node ports that the server allocates for a Service."""

import copy

from planner.kube.objects import Manifest, Ref, dig, entries

_ALLOCATED = "(chosen by the server)"
NEW_ADDRESS = {"clusterIP": _ALLOCATED, "clusterIPs": [_ALLOCATED]}


def is_headless(manifest: Manifest) -> bool:
    return Ref.of(manifest)[:2] == ("", "Service") and dig(manifest, "spec", "clusterIP") == "None"


def needs_an_address(manifest: Manifest) -> bool:
    spec = manifest.get("spec")
    is_service = Ref.of(manifest)[:2] == ("", "Service") and isinstance(spec, dict)
    return is_service and not dig(spec, "clusterIP") and dig(spec, "type") != "ExternalName"


def has_an_address(manifest: Manifest) -> bool:
    return needs_an_address(manifest) or dig(manifest, "spec", "clusterIP", default="None") not in ("None", "")


def without_made_up_values(predicted: Manifest, *known: Manifest) -> Manifest:
    """A dry run allocates no address or node port, and answers with one that the Service will not get."""
    if Ref.of(predicted)[:2] != ("", "Service"):
        return predicted
    real = [holder[key] for service in known for holder, key in _node_ports(service)]
    shown = copy.deepcopy(predicted)
    if dig(shown, "spec", "clusterIP") and not any(dig(service, "spec", "clusterIP") for service in known):
        shown["spec"] |= NEW_ADDRESS
    for holder, key in _node_ports(shown):
        if holder[key] not in real:
            holder[key] = _ALLOCATED
    return shown


def _node_ports(service: Manifest) -> list[tuple[Manifest, str]]:
    places = [(port, "nodePort") for port in entries(service, "spec", "ports")]
    places.append((dig(service, "spec"), "healthCheckNodePort"))
    return [(holder, key) for holder, key in places if dig(holder, key)]
