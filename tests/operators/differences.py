"""Compares an operator's objects with planner's, field by field."""

from typing import NamedTuple

from planner.kube.objects import Ref

# What the API server, a controller or one of the two writers adds to any object, whatever the resource says.
_NOISE = {
    "status", "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "ownerReferences",
    "clusterIP", "clusterIPs", "deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation",
    "csi.ibm.com/restartedAt", "planner.dev/config-hash", "kubernetes.io/service-account.uid",
}  # fmt: skip


class Difference(NamedTuple):
    """`path` is like `containers[driver].env[X].value`. A list's order is at `containers(order)`. None is absence."""

    object: str
    path: str
    theirs: object
    ours: object

    def __str__(self):
        return f"{self.object} {self.path}: the operator has {self.theirs!r:.300}, and planner {self.ours!r:.300}"


def differences(theirs, ours):
    left, right = ({Ref.of(each).id: _without_noise(each) for each in objects} for objects in (theirs, ours))
    return [
        Difference(name, path.removeprefix(".").removeprefix("spec.template.spec."), *values)
        for name in sorted(left | right)
        for path, *values in _compare("", left.get(name), right.get(name))
    ]


def _without_noise(manifest):
    def cleaned(value, is_schema):
        if isinstance(value, list):
            return [cleaned(item, is_schema) for item in value]
        if not isinstance(value, dict):
            return value
        kept = {
            key: cleaned(item, is_schema or key == "openAPIV3Schema")
            for key, item in value.items()
            if is_schema or key not in _NOISE
        }
        return {key: item for key, item in kept.items() if item or key != "annotations"}

    if manifest.get("type") == "kubernetes.io/service-account-token":  # A controller fills it in.
        manifest = {key: value for key, value in manifest.items() if key != "data"}
    return cleaned(manifest, False)


def _compare(path, left, right):
    if left == right:
        return
    if isinstance(left, dict) and isinstance(right, dict):
        for key in left | right:
            yield from _compare(f"{path}.{key}", left.get(key), right.get(key))
    elif (by_left := _by_name(left)) is not None and (by_right := _by_name(right)) is not None:
        for name in by_left | by_right:
            yield from _compare(f"{path}[{name}]", by_left.get(name), by_right.get(name))
        orders = [[name for name in each if name in by_left and name in by_right] for each in (by_left, by_right)]
        if orders[0] != orders[1]:
            yield f"{path}(order)", *orders
    else:
        yield path, left, right


def _by_name(items):
    """Returns a list of named items as a mapping, in which a repeated name is followed by `#2`. Otherwise None."""
    if not isinstance(items, list) or not all(isinstance(item, dict) and "name" in item for item in items):
        return None
    named, seen = {}, []
    for item in items:
        seen.append(item["name"])
        times = seen.count(item["name"])
        named[item["name"] if times == 1 else f"{item['name']}#{times}"] = item
    return named
