"""Checks an object of a built-in kind with no cluster, against the models that come with the `kubernetes` package."""

import re
from collections.abc import Iterator
from typing import Any

from kubernetes import client

from planner.documents.validate import nearest
from planner.kube.kinds import BUILT_IN_SCOPES
from planner.kube.objects import Manifest, Ref
from planner.kube.scope import is_built_in

_SCALARS = {
    "str": ((str,), "text"),
    "bool": ((bool,), "true or false"),
    "int": ((int,), "a whole number"),
    "float": ((int, float), "a number"),
}
# The models call a quantity text, and the server takes a number for one too.
_QUANTITIES = {"limits", "requests", "hard", "capacity", "overhead", "sizeLimit", "divisor", "averageValue"}
_QUANTITIES |= {"default", "defaultRequest", "max", "min", "maxLimitRequestRatio", "maximumVolumeSize"}


def misfits(manifest: Manifest) -> Iterator[str]:
    """Yields each unknown field, missing field and value of the wrong type. A kind with no model has none."""
    group, version = Ref.of(manifest).group, manifest["apiVersion"].rpartition("/")[2].capitalize()
    if not is_built_in(group):
        return
    kind, prefix = manifest["kind"], (group.partition(".")[0] or "core").capitalize()
    names = (f"{prefix}{version}{kind}", f"{version}{kind}")
    groups = [its_group for its_group, its_kind in BUILT_IN_SCOPES if its_kind == kind]
    if groups and group not in groups:
        yield f"{kind} belongs to {f'the group {groups[0]}' if groups[0] else 'the core group, v1'}"
    elif name := next((name for name in names if hasattr(client, name)), None):
        yield from _misfits(manifest, name, "", "")
    elif hasattr(client, f"V1{kind}") and version[1:].isdigit():  # The package has every stable version.
        yield f"there is no {kind} in {manifest['apiVersion']}"


def _misfits(value: Any, kind: str, path: str, field: str) -> Iterator[str]:
    if value is None:
        return
    if listed := re.fullmatch(r"List\[(.*)\]", kind):
        if not isinstance(value, list):
            yield f"{path} must be a list"
            return
        for index, item in enumerate(value):
            yield from _misfits(item, listed[1], f"{path}[{index}]", field)
    elif kind in _SCALARS:
        types, words = _SCALARS[kind]
        is_quantity = type(value) in (int, float) and (field in _QUANTITIES or path.endswith(".target.value"))
        if type(value) not in types and not is_quantity:
            yield f"{path} must be {words}"
    elif (mapped := re.fullmatch(r"Dict\[str, (.*)\]", kind)) or hasattr(client, kind):
        if not isinstance(value, dict):
            yield f"{path} must be a mapping"
        elif mapped:
            for key, item in value.items():
                yield from _misfits(item, mapped[1], f"{path}.{key}", field)
        else:
            yield from _in_model(value, getattr(client, kind), f"{path}." if path else "")


def _in_model(value: Manifest, model: Any, prefix: str) -> Iterator[str]:
    kinds = {key: model.openapi_types[attribute] for attribute, key in model.attribute_map.items()}
    for attribute, field in model.model_fields.items():
        if field.is_required() and value.get(key := model.attribute_map.get(attribute, attribute)) is None:
            yield f"{prefix}{key} is missing"
    for key, item in value.items():
        if key in kinds:
            yield from _misfits(item, kinds[key], prefix + key, key)
        else:
            yield f"{prefix}{key} is unknown" + (f" (did you mean {meant}?)" if (meant := nearest(key, kinds)) else "")
