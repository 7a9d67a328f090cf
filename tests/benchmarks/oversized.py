"""Inputs that pass a limit, each with words from its refusal. Where it can, the fault comes as late as it may."""

import json
from functools import cache

from planner.documents.limits import MAX_ENTRIES, MAX_INPUT_BYTES, MAX_OBJECTS
from planner.documents.write import to_yaml, to_yaml_stream
from tests.benchmarks.offline_inputs import deployments
from tests.support.manifests import config_map

_DEEP = "nested more than"
_LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
_BRACKETS = "deep: " + "[" * 200 + "]" * 200 + "\n"
_INDENTED = "".join(f"{' ' * depth}a:\n" for depth in range(200))


@cache
def _one():
    return deployments(1, False)[0]


def _stream(count=40_000):
    return to_yaml_stream([_one()]) * count


def _keys(count):
    return "metadata: {}\n" + "".join(f"key-{number:07}: {'x' * 48}\n" for number in range(count))


def _yaml_list():
    return "kind: List\nitems:\n" + to_yaml([_one()]) * 40_000 + f"- {_BRACKETS}"


def _json_list():
    items = (json.dumps(_one()) + ",\n") * 20_000
    return '{"kind": "List", "items": [' + items + "[" * 200 + "]" * 200 + "]}"


OVERSIZED = {
    "over 64 MiB": (lambda: "#" * (MAX_INPUT_BYTES + 1), "larger than 64 MiB"),
    "too many items": (lambda: "a: [" + "1," * MAX_ENTRIES + "]", "lines and items"),
    "too many YAML objects": (lambda: _stream(MAX_OBJECTS + 1), "50,000 objects"),
    "too many JSON objects": (lambda: json.dumps(config_map("a", b="c" * 900)) * (MAX_OBJECTS + 1), "50,000 objects"),
    "one mapping of 62 MB": (lambda: _keys(1_000_000), "larger than 8 MiB"),
    "a million levels": (lambda: "a: " + "[" * 1_000_000, _DEEP),
    "aliases that double 40 times": (lambda: _LAUGHS, "aliases expand"),
    "nesting at the end of an object of 8 MB": (lambda: _keys(130_000) + _BRACKETS, _DEEP),
    "brackets after 40,000 Deployments": (lambda: f"{_stream()}---\n{_BRACKETS}", _DEEP),
    "indentation after 40,000 Deployments": (lambda: f"{_stream()}---\n{_INDENTED}", _DEEP),
    "aliases after 40,000 Deployments": (lambda: f"{_stream()}---\n{_LAUGHS}", "aliases expand"),
    "nesting at the end of a YAML List": (_yaml_list, _DEEP),
    "nesting at the end of a JSON List": (_json_list, _DEEP),
}
