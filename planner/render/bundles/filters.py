"""The filters and tests that templates have beside Jinja's own."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any

from planner.documents.document import path_text
from planner.documents.parse import parse_yaml
from planner.documents.validate import Schema, violations
from planner.documents.write import to_yaml
from planner.errors import InputError
from planner.kube.objects import Manifest
from planner.kube.quantity import canonical_quantity
from planner.render.bundles import container_filters
from planner.render.bundles.versions import rank
from planner.render.merge import merge
from planner.render.schema import leaves

_PLACEHOLDER = re.compile(r"^<[^<>]+>$|< [^<>]+ >")
_GO_BOOLEANS = {
    **dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True),
    **dict.fromkeys(("0", "f", "F", "false", "False", "FALSE"), False),
}
_GO_ESCAPES = {code: f"\\u{code:04x}" for code in (*b"<>&", 0x2028, 0x2029)}


def _by(items: Iterable[Manifest], key: str) -> Manifest:
    return {item[key]: item for item in items if key in item}


def _compact(value: Any, deep: bool = False) -> Any:
    """Returns the value without the keys that are none or empty: with `deep`, at every level."""
    if isinstance(value, list):
        return [_compact(item, deep) for item in value] if deep else value
    if not isinstance(value, dict):
        return value
    items = ((key, _compact(item, deep) if deep else item) for key, item in value.items())
    return {key: item for key, item in items if item not in (None, "", [], {})}


def _merge(base: object, *patches: object) -> object:
    return reduce(merge, (patch for patch in patches if patch), base)


def _to_json(value: object) -> str:
    """Returns JSON as Go's encoder spells it, so that it equals what a vendor's operator wrote into the cluster."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False).translate(_GO_ESCAPES)


def _from_yaml(text: str) -> object:
    try:
        documents = parse_yaml(str(text), "")
    except InputError:
        return None
    return documents[0].content if documents else None


def _placeholders(value: object) -> Iterator[tuple[str, str]]:
    for path, text in leaves(value):
        if isinstance(text, str) and _PLACEHOLDER.search(text):
            yield ".".join(map(str, path)), text


def _go_bool(text: object) -> bool | None:
    """Returns what Go's ParseBool makes of the text, or None where that fails."""
    return _GO_BOOLEANS.get(str(text))


def _with_keys(value: object, keys: Iterable[str]) -> object:
    """Returns the value with these keys spelt as given at every level, since Go's decoder ignores their case."""
    spelt = {key.lower(): key for key in keys}
    if isinstance(value, dict):
        return {spelt.get(key.lower(), key): _with_keys(item, spelt.values()) for key, item in value.items()}
    return [_with_keys(item, spelt.values()) for item in value] if isinstance(value, list) else value


def _schema_problems(value: Any, schema: Schema) -> list[Manifest]:
    """Returns where the value breaks a JSON Schema, and the remedies. No text quotes a value, so it may be secret."""
    return [{"at": path_text(path), "fix": remedy} for path, _, remedy in violations(value, schema)]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]


FILTERS: dict[str, Callable[..., Any]] = {
    "by": _by,
    "compact": _compact,
    "digest": _digest,
    "env_values": container_filters.env_values,
    "flag_value": container_filters.flag_value,
    "from_yaml": _from_yaml,
    "go_bool": _go_bool,
    "image_tag": container_filters.image_tag,
    "in_registry": container_filters.in_registry,
    "merge": _merge,
    "placeholders": _placeholders,
    "quantity": canonical_quantity,
    "schema_problems": _schema_problems,
    "to_json": _to_json,
    "to_yaml": to_yaml,
    "with_env": container_filters.with_env,
    "with_flags": container_filters.with_flags,
    "with_keys": _with_keys,
}
TESTS: dict[str, Callable[..., Any]] = {
    "before": lambda version, other: rank(version) < rank(other),
    "matching": lambda text, pattern: re.fullmatch(pattern, text) is not None,
    "since": lambda version, other: rank(version) >= rank(other),
}
