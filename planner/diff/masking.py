"""Hides Secret values, and still shows which of them change."""

import base64
import binascii
import copy
from collections.abc import Collection, Iterator

from planner.kube.objects import Manifest, Ref, annotations_of, entries, is_secret
from planner.kube.pods import containers

HIDDEN = "(hidden)"
HIDDEN_AND_CHANGED = "(hidden, changed)"
# A shorter value, such as "1", is found in any text by chance.
_SHORTEST_SOUGHT = 4


def masked_pair(before: Manifest, after: Manifest, secret_env: Collection[str]) -> tuple[Manifest, Manifest]:
    """Copies of two states of one object, with each secret value replaced by a word."""
    if not secret_env and not is_secret(Ref.of(after)):
        return before, after
    before, after = copy.deepcopy(before), copy.deepcopy(after)
    values = secret_values(before) | secret_values(after)
    old = {place: (holder, key) for place, holder, key in _secret_places(before, values, secret_env)}
    old_values = {place: holder[key] for place, (holder, key) in old.items()}
    for place, holder, key in list(_secret_places(after, values, secret_env)):
        holder[key] = HIDDEN if old_values.get(place, holder[key]) == holder[key] else HIDDEN_AND_CHANGED
    for holder, key in old.values():
        holder[key] = HIDDEN
    return before, after


def masked(manifest: Manifest, secret_env: Collection[str] = ()) -> Manifest:
    return masked_pair(manifest, manifest, secret_env)[1]


def secret_values(manifest: Manifest) -> set[str]:
    """A Secret's values, plain and in base64."""
    if not is_secret(Ref.of(manifest)):
        return set()
    values = set()
    for section in ("data", "stringData"):
        if isinstance(manifest.get(section), dict):
            for value in map(str, manifest[section].values()):
                values |= {value, base64.b64encode(value.encode()).decode(), _decoded(value)}
    return {value.strip() for value in values if len(value.strip()) >= _SHORTEST_SOUGHT}


def _secret_places(
    manifest: Manifest, values: set[str], secret_env: Collection[str]
) -> Iterator[tuple[tuple[object, ...], Manifest, str]]:
    for container in containers(manifest):
        for variable in entries(container, "env"):
            if variable.get("name") in secret_env and "value" in variable:
                yield (container.get("name"), variable["name"]), variable, "value"
    if not is_secret(Ref.of(manifest)):
        return
    for section in manifest.keys() - {"apiVersion", "kind", "metadata", "type", "immutable"}:
        if isinstance(manifest[section], dict):
            yield from (((section, key), manifest[section], key) for key in manifest[section])
        else:  # A misspelt or misshapen section is no less secret.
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
