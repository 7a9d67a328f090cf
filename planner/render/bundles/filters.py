"""The filters and tests that templates have beside Jinja's own."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any

from planner.documents.parse import parse_yaml
from planner.documents.write import to_yaml
from planner.errors import InputError
from planner.kube.objects import Manifest
from planner.kube.quantity import canonical_quantity
from planner.render.bundles.versions import rank
from planner.render.merge import merge
from planner.render.schema import leaves

_PLACEHOLDER = re.compile(r"^<[^<>]+>$|< [^<>]+ >")
_GO_ESCAPES = {code: f"\\u{code:04x}" for code in (*b"<>&", 0x2028, 0x2029)}


def _by(items: Iterable[Manifest], key: str) -> Manifest:
    return {item[key]: item for item in items if key in item}


def _compact(mapping: Manifest) -> Manifest:
    return {key: value for key, value in mapping.items() if value not in (None, "", [], {})}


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


FILTERS: dict[str, Callable[..., Any]] = {
    "by": _by,
    "compact": _compact,
    "from_yaml": _from_yaml,
    "merge": _merge,
    "placeholders": _placeholders,
    "quantity": canonical_quantity,
    "to_json": _to_json,
    "to_yaml": to_yaml,
}
TESTS: dict[str, Callable[..., Any]] = {
    "before": lambda version, other: rank(version) < rank(other),
    "matching": lambda text, pattern: re.fullmatch(pattern, text) is not None,
    "since": lambda version, other: rank(version) >= rank(other),
}
