"""Empty maps, such as `securityContext: {}`, in pod templates.

Server-side apply cannot make a map empty: when it removes the last key, it removes the map too. So an empty map in the
input needs care, or it causes a restart or changes a volume's type.
"""

import copy
from typing import Any

from planner.kube.objects import Manifest, entries
from planner.kube.pods import pod_template

# For these fields, an empty map means the same as an absent one.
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


def fill_volume_defaults(workload: Manifest) -> None:
    """Writes out, in place, the defaults of the volumes that have no source or an empty one."""
    for volume in entries(pod_template(workload), "spec", "volumes"):
        # The server would add this emptyDir with no owner. No later apply could then remove it to set another source.
        if volume.keys() == {"name"}:
            volume["emptyDir"] = {}
        # An apply that emptied this map would remove it, and the volume would default to an emptyDir.
        for source in ("projected", "downwardAPI"):
            if volume.get(source) == {}:
                volume[source] = {"defaultMode": _DEFAULT_MODE}


def match_live_empty_maps(desired: Manifest, live: Manifest) -> None:
    """Rewrites the empty pod settings of `desired`, in place, as the live object has them: as `{}`, or absent.

    An apply that empties a setting removes its map. Sending `{}` again would change the template and restart the pods.
    """
    _match((pod_template(desired) or {}).get("spec"), (pod_template(live) or {}).get("spec"))


def _match(desired: Any, live: Any) -> None:
    if not (isinstance(desired, dict) and isinstance(live, dict)):
        return
    for key in ("initContainers", "containers"):
        running = {container.get("name"): container for container in entries(live, key)}
        for container in entries(desired, key):
            _match(container, running.get(str(container.get("name"))))
    for key in desired.keys() & _SAME_AS_ABSENT:
        if not _is_empty(desired[key]):
            _match(desired[key], live.get(key))
        elif _is_empty(live.get(key)):
            desired[key] = copy.deepcopy(live[key])
        else:
            del desired[key]


def _is_empty(value: Any) -> bool:
    """Whether the value is `{}`, or a map of nothing but settings that are empty in turn."""
    return isinstance(value, dict) and all(key in _SAME_AS_ABSENT and _is_empty(item) for key, item in value.items())
