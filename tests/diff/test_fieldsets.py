import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner.diff import fieldsets

MAIN = {"name": "main", "image": "a", "args": ["-v"], "ports": [{"containerPort": 80, "protocol": "TCP"}]}
LIVE = {"replicas": 2, "finalizers": ["ours", "theirs"], "containers": [{"name": "injected", "image": "b"}, MAIN]}
PORTS = {'k:{"containerPort":80,"protocol":"TCP"}': {".": {}, "f:containerPort": {}}}
CONTAINERS = {'k:{"name":"main"}': {".": {}, "f:name": {}, "f:image": {}, "f:args": {}, "f:ports": PORTS}}
OURS = {"f:finalizers": {'v:"ours"': {}}, "f:containers": CONTAINERS}

# The paths all have one length, since a field cannot be both a leaf and a map.
PATHS = st.frozensets(st.tuples(*[st.sampled_from("abc")] * 3), max_size=8)


def set_of(paths):
    return fieldsets.union(fieldsets.from_path(*path) for path in paths)


@given(PATHS, PATHS)
def test_they_behave_as_sets_of_paths(first, second):
    assert fieldsets.union([set_of(first), set_of(second)]) == set_of(first | second)
    assert fieldsets.difference(set_of(first), set_of(second)) == set_of(first - second)
    assert fieldsets.size(set_of(first)) == len(first)
    for path in second:
        assert fieldsets.without(set_of(first), *path[:2]) == set_of({p for p in first if p[:2] != path[:2]})


def test_union_remembers_who_owned_the_whole_and_changes_neither_set():
    whole, part = {"f:a": {}}, {"f:a": {"f:b": {}}}
    assert fieldsets.union([whole, part]) == {"f:a": {".": {}, "f:b": {}}}
    assert (whole, part) == ({"f:a": {}}, {"f:a": {"f:b": {}}})


def test_a_part_of_an_atomic_value_cannot_be_given_up():
    assert fieldsets.without({"f:selector": {}}, "selector", "app") == {"f:selector": {}}


def test_extract_takes_our_items_with_their_keys():
    assert fieldsets.extract(LIVE, OURS) == {"finalizers": ["ours"], "containers": [MAIN]}
    hotfix = {"f:containers": {'k:{"name":"main"}': {"f:image": {}}}}
    assert fieldsets.extract(LIVE, hotfix) == {"containers": [{"name": "main", "image": "a"}]}


def test_restrict_finds_a_port_whose_protocol_is_left_out():
    wanted = {"containers": [{"name": "main", "ports": [{"containerPort": 80}]}, {"name": "new"}]}
    kept = fieldsets.restrict(OURS, wanted)
    assert fieldsets.size(kept) == 2
    assert fieldsets.extract(LIVE, kept) == {"containers": [{"name": "main", "ports": MAIN["ports"]}]}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (("replicas",), False),
        (("containers",), True),
        (("containers", 0, "image"), False),
        (("containers", 1, "image"), True),
        (("containers", 1, "args", 0), True),
        (("containers", 1, "ports", 0, "protocol"), False),
        (("finalizers", 0), True),
        (("finalizers", 1), False),
    ],
)
def test_contains(path, expected):
    assert fieldsets.contains(OURS, LIVE, path) is expected


def env(*names):
    return [{"name": name} for name in names]


ENV = {f'k:{{"name":"{name}"}}': {".": {}, "f:name": {}} for name in "AB"}
SETTLED = {
    "equal": ({"a": 1}, {"a": 1}, {"f:a": {}}, True),
    "beside a default": ({"a": 1}, {"a": 1, "b": 2}, {"f:a": {}}, True),
    "another value": ({"a": 1}, {"a": 2}, {"f:a": {}}, False),
    "true is not 1": ({"a": True}, {"a": 1}, {"f:a": {}}, False),
    "ours, and no longer wanted": ({"a": 1}, {"a": 1, "b": 2}, {"f:a": {}, "f:b": {}}, False),
    "equal, but not ours yet": ({"a": 1, "b": 2}, {"a": 1, "b": 2}, {"f:a": {}}, False),
    "an atomic mapping with more in it": ({"a": {"x": 1}}, {"a": {"x": 1, "y": 2}}, {"f:a": {}}, False),
    "a keyed list": (env("A", "B"), env("A", "B"), ENV, True),
    "in another order": (env("B", "A"), env("A", "B"), ENV, False),
    "with an item less": (env("A"), env("A", "B"), ENV, False),
}


@pytest.mark.parametrize(("desired", "live", "fields", "expected"), SETTLED.values(), ids=SETTLED)
def test_is_settled(desired, live, fields, expected):
    assert fieldsets.is_settled(desired, live, fields) is expected
