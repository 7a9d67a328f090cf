"""The paths and values that a diff reports. Saved plans store them, so they must not change."""

import copy
import json
import random
import re

import pytest

from planner.diff.change import FieldChange
from planner.diff.fields import changed_fields

A, B, C = ({"name": name, "value": "1"} for name in "abc")


def with_spec(spec):
    return {"apiVersion": "example.test/v1", "kind": "Thing", "metadata": {"name": "thing"}, "spec": spec}


CASES = {
    "true is not 1": ({"a": True}, {"a": 1}, [FieldChange("spec.a", True, 1)]),
    "nor in a list without keys": ([True], [1], [FieldChange("spec", [True], [1])]),
    "null is a value": (
        {"a": None, "b": 1},
        {"b": None},
        [FieldChange("spec.a", None, None, null="before"), FieldChange("spec.b", 1, None, null="after")],
    ),
    "a map whose keys all change": (
        {"__a": 1},
        {"b.c/d": 2},
        [FieldChange("spec.__a", 1, None), FieldChange('spec["b.c/d"]', None, 2)],
    ),
    "text of several lines": ("a\nb\n", "a\nc\n", [FieldChange("spec", "a\nb\n", "a\nc\n")]),
    "an insertion is no change of order": ([A, B], [C, A, B], [FieldChange("spec[c]", None, C)]),
    "another item in the same place": ([A], [B], [FieldChange("spec[a]", A, None), FieldChange("spec[b]", None, B)]),
    "an emptied list": ([A], [], [FieldChange("spec[a]", A, None)]),
    "an item that moves and changes": (
        [A, B, C],
        [B | {"value": "2"}, A],
        [
            FieldChange("spec.(order)", ["a", "b"], ["b", "a"]),
            FieldChange("spec[b].value", "1", "2"),
            FieldChange("spec[c]", C, None),
        ],
    ),
    "a repeated name leaves the list without keys": ([A, B], [A, A], [FieldChange("spec", [A, B], [A, A])]),
    "unless another field tells the items apart": (
        [A | {"mountPath": "/x"}, A | {"mountPath": "/y"}],
        [A | {"mountPath": "/x"}],
        [FieldChange("spec[/y]", A | {"mountPath": "/y"}, None)],
    ),
}


@pytest.mark.parametrize(("before", "after", "expected"), CASES.values(), ids=CASES)
def test_paths_and_values(before, after, expected):
    assert repr(changed_fields(with_spec(before), with_spec(after))) == repr(tuple(expected))


def test_the_editor_is_asked_about_the_place_that_an_item_had_before_it_moved():
    changes = changed_fields(with_spec([A, B]), with_spec([C, A, B | {"value": "2"}]), editor=repr)
    assert {each.path: each.changed_by for each in changes} == {
        "spec[b].value": "('spec', 1, 'value')",
        "spec[c]": None,
    }


def random_value(rng, depth):
    match rng.randrange(6) if depth else None:
        case 0 | 1:
            keys = rng.sample(["a", "b", "__c", "d.e/f", "it's"], rng.randrange(4))
            return {key: random_value(rng, depth - 1) for key in keys}
        case 2 | 3:
            return [{"name": name, "v": random_value(rng, depth - 1)} for name in rng.sample("wxyz", rng.randrange(5))]
        case 4:
            return rng.choices([A, B, 1, True, None], k=rng.randrange(3))
    return rng.choice([None, True, False, 0, 1, "1", "", "a\nb", {}, []])


def mutated(rng, value):
    if rng.random() < 0.15:
        return random_value(rng, 2)
    if isinstance(value, dict):
        return {k: v if k == "name" else mutated(rng, v) for k, v in value.items() if rng.random() < 0.95}
    if isinstance(value, list):
        items = [mutated(rng, item) for item in value if rng.random() < 0.9]
        if rng.random() < 0.3:
            items.insert(rng.randint(0, len(items)), {"name": rng.choice("uvw")})
        return rng.sample(items, len(items)) if rng.random() < 0.3 else items
    return value


def patched(manifest, changes):
    """Returns the manifest with the changes made. Each must state the value that it finds there."""
    manifest = copy.deepcopy(manifest)
    for change in changes:
        *parents, last = re.findall(r'\["[^"]*"\]|\[\w*\]|[\w()]+', change.path)
        parent = manifest
        for step in parents:
            parent = parent[index_in(parent, step)]
        if last == "(order)":
            places = [index_in(parent, f"[{name}]") for name in change.before]
            assert places == sorted(places)
            continue
        index = index_in(parent, last)
        if change.before is not None or change.null == "before":
            assert json.dumps(parent.pop(index)) == json.dumps(change.before)
        else:
            assert index not in (parent if isinstance(parent, dict) else range(len(parent)))
        if change.after is not None or change.null == "after":
            if isinstance(parent, dict):
                parent[index] = change.after
            else:
                parent.insert(index, change.after)
    return manifest


def index_in(parent, step):
    if isinstance(parent, list):
        return next((index for index, item in enumerate(parent) if f"[{item['name']}]" == step), len(parent))
    return json.loads(step[1:-1]) if step.startswith("[") else step


def as_text(value):
    """Returns JSON with named items sorted, since a diff does not say where an added item goes."""
    if isinstance(value, list):
        is_named = all(isinstance(item, dict) and "name" in item for item in value)
        return "[" + ",".join((sorted if is_named else list)(map(as_text, value))) + "]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{as_text(value[key])}" for key in sorted(value)) + "}"
    return json.dumps(value)


def test_making_the_reported_changes_gives_the_later_state():
    rng = random.Random(1)
    for _ in range(500):
        spec = json.loads(json.dumps({key: random_value(rng, 3) for key in "ab"}))
        before, after = with_spec(spec), with_spec(mutated(rng, spec))
        changes = changed_fields(before, after)
        assert bool(changes) == (json.dumps(before, sort_keys=True) != json.dumps(after, sort_keys=True))
        assert as_text(patched(before, changes)) == as_text(after)
