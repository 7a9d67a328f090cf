"""Hides Secret values, and still shows which of them change."""

import base64
import binascii
import copy
from collections.abc import Collection, Iterator

from planner.kube.objects import Manifest, Ref, annotations_of, entries, is_secret
from planner.kube.pods import containers

HIDDEN = "(hidden)"
HIDDEN_AND_CHANGED = "(hidden, changed)"
# Text is not searched for shorter values, since one such as "1" turns up anywhere by chance.
_SHORTEST_SECRET = 4


def masked_pair(before: Manifest, after: Manifest, secret_env: Collection[str]) -> tuple[Manifest, Manifest]:
    """Returns two states of one object with each secret value replaced by HIDDEN or HIDDEN_AND_CHANGED.

    `secret_env` names the env vars whose values are secret too. The arguments are not changed.
    """
    if not secret_env and not is_secret(Ref.of(after)):
        return before, after
    before, after = copy.deepcopy(before), copy.deepcopy(after)
    values = secret_values(before) | secret_values(after)
    old = {identity: (parent, key) for identity, parent, key in _secret_fields(before, values, secret_env)}
    old_values = {identity: parent[key] for identity, (parent, key) in old.items()}
    for identity, parent, key in list(_secret_fields(after, values, secret_env)):
        parent[key] = HIDDEN if old_values.get(identity, parent[key]) == parent[key] else HIDDEN_AND_CHANGED
    for parent, key in old.values():
        parent[key] = HIDDEN
    return before, after


def masked(manifest: Manifest, secret_env: Collection[str] = ()) -> Manifest:
    """Returns the manifest with each secret value replaced by HIDDEN."""
    return masked_pair(manifest, manifest, secret_env)[1]


def secret_values(manifest: Manifest) -> set[str]:
    """Returns a Secret's values, both plain and in base64, for finding them in other text."""
    if not is_secret(Ref.of(manifest)):
        return set()
    values = set()
    for section in ("data", "stringData"):
        if isinstance(manifest.get(section), dict):
            for value in map(str, manifest[section].values()):
                values |= {value, base64.b64encode(value.encode()).decode(), _decoded(value)}
    return {value.strip() for value in values if len(value.strip()) >= _SHORTEST_SECRET}


def _secret_fields(
    manifest: Manifest, values: set[str], secret_env: Collection[str]
) -> Iterator[tuple[tuple[object, ...], Manifest, str]]:
    """Yields each secret field's identity, which is the same in both states, its parent map and its key."""
    for container in containers(manifest):
        for variable in entries(container, "env"):
            if variable.get("name") in secret_env and "value" in variable:
                yield (container.get("name"), variable["name"]), variable, "value"
    if not is_secret(Ref.of(manifest)):
        return
    for section in manifest.keys() - {"apiVersion", "kind", "metadata", "type", "immutable"}:
        if isinstance(manifest[section], dict):
            yield from (((section, key), manifest[section], key) for key in manifest[section])
        else:  # A section with a wrong name or shape may contain secrets all the same.
            yield (section,), manifest, section
    annotations = annotations_of(manifest)
    for key, text in annotations.items():
        # Tools keep whole earlier copies of an object in annotations, as JSON or compressed.
        if text.startswith(("{", "H4sI")) or any(value in text for value in values):
            yield ("annotations", key), annotations, key


def _decoded(text: str) -> str:
    try:
        return base64.b64decode(text).decode()
    except (binascii.Error, ValueError):
        return ""
