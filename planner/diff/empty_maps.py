"""Empty mappings in a pod template. Server-side apply cannot empty a mapping: with its last key, it goes too."""

import copy
from typing import Any

from planner.kube.objects import Manifest, entries
from planner.kube.pods import pod_template

_SAME_AS_ABSENT = {
    "affinity",
    "capabilities",
    "dnsConfig",
    "lifecycle",
    "nodeAffinity",
    "podAffinity",
    "podAntiAffinity",
    "seLinuxOptions",
    "securityContext",
    "windowsOptions",
}
_DEFAULT_MODE = 0o644


def fill_volumes(workload: Manifest) -> None:
    for volume in entries(pod_template(workload), "spec", "volumes"):
        # The default must be ours, or it would stay in the way of a later source.
        if volume.keys() == {"name"}:
            volume["emptyDir"] = {}
        # Were the mapping to go, the volume would turn into an emptyDir.
        for source in ("projected", "downwardAPI"):
            if volume.get(source) == {}:
                volume[source] = {"defaultMode": _DEFAULT_MODE}


def match_live_empty_maps(desired: Manifest, live: Manifest) -> None:
    """Or the apply after one that emptied a setting would put `{}` back, and restart the pods again."""
    _spell((pod_template(desired) or {}).get("spec"), (pod_template(live) or {}).get("spec"))


def _spell(desired: Any, live: Any) -> None:
    if not (isinstance(desired, dict) and isinstance(live, dict)):
        return
    for key in ("initContainers", "containers"):
        running = {container.get("name"): container for container in entries(live, key)}
        for container in entries(desired, key):
            _spell(container, running.get(str(container.get("name"))))
    for key in desired.keys() & _SAME_AS_ABSENT:
        if not _is_hollow(desired[key]):
            _spell(desired[key], live.get(key))
        elif _is_hollow(live.get(key)):
            desired[key] = copy.deepcopy(live[key])
        else:
            del desired[key]


def _is_hollow(value: Any) -> bool:
    return isinstance(value, dict) and all(key in _SAME_AS_ABSENT and _is_hollow(item) for key, item in value.items())
