"""Empty maps, such as `securityContext: {}`, in pod templates and custom resources.

Server-side apply cannot make a map empty: when it removes the last key, it removes the map too. So an empty map in the
input needs care, or it causes a restart, changes a volume's type, or takes a second apply.
"""

import copy
from typing import Any

from planner.diff.fieldsets import FieldSet, by_item, item_identity, key_fields
from planner.diff.ownership import fields_of, managers
from planner.kube.applyset import is_applier
from planner.kube.objects import Manifest, Ref, entries
from planner.kube.pods import pod_template
from planner.kube.scope import is_built_in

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


def with_maps_emptied(live: Manifest, desired: Manifest, owners: list[Manifest] | None = None) -> Manifest | None:
    """Returns a live custom resource without our keys in the maps that `desired` has as `{}`, or None if it has none.

    In a custom resource `{}` is a value, such as `selfSigned: {}`. An apply keeps it once a patch has removed the keys.
    `owners` are the managedFields to go by, in place of the object's own.
    """
    if is_built_in(Ref.of(live).group):
        return None
    owners = managers(live) if owners is None else owners
    ours = fields_of([entry for entry in owners if is_applier(entry)])
    theirs = fields_of([entry for entry in owners if not is_applier(entry)])
    body = {key: value for key, value in desired.items() if key != "metadata"}
    emptied: Manifest = _emptied(live, body, ours, theirs)
    return None if emptied == live else emptied


def _emptied(live: Any, desired: Any, ours: FieldSet, theirs: FieldSet) -> Any:
    if not ours:  # The value is not ours, or it is atomic and so is replaced whole.
        return live
    if isinstance(live, dict) and isinstance(desired, dict):
        return {
            key: _emptied(value, desired.get(key), ours.get(f"f:{key}", {}), theirs.get(f"f:{key}", {}))
            for key, value in live.items()
            if desired or f"f:{key}" not in ours or f"f:{key}" in theirs
        }
    if isinstance(live, list) and isinstance(desired, list) and (names := key_fields(ours)):
        wanted = {item_identity(item, names): item for item in desired}
        mine, others = by_item(ours, names), by_item(theirs, names)
        return [
            _emptied(item, wanted.get(key), ours.get(mine.get(key, ""), {}), theirs.get(others.get(key, ""), {}))
            for item in live
            for key in [item_identity(item, names)]
        ]
    return live
