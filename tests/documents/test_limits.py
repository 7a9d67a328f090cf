import json

import pytest

from planner.documents.limits import MAX_DEPTH, MAX_ENTRIES, MAX_INPUT_BYTES, MAX_OBJECTS, MIB
from planner.documents.parse import parse
from planner.documents.screen import screen
from planner.errors import InputError
from planner.render.sources.files import read_bytes, read_paths

LAUGHS = b"a0: &a0 [x]\n" + b"".join(b"a%d: &a%d [*a%d, *a%d]\n" % (n + 1, n + 1, n, n) for n in range(40))
TOO_MUCH = {
    "bytes": (lambda: b"#" * (MAX_INPUT_BYTES + 1), "larger than 64 MiB"),
    "items": (lambda: b"a: [" + b"1," * MAX_ENTRIES + b"]", "lines and items"),
    "documents": (lambda: b"a: 1\n---\n" * (MAX_OBJECTS + 1), "50,000 objects"),
    "JSON documents": (lambda: b"{}" * (MAX_OBJECTS + 1), "50,000 objects"),
    "list items": (lambda: b'{"kind": "List", "items": [' + b"{}," * MAX_OBJECTS + b"{}]}", "50,000 objects"),
    "flow nesting": (lambda: b"a: " + b"[" * 1_000_000, "nested more than"),
    "block nesting": (lambda: b"- " * 1_000_000, "nested more than"),
    "JSON nesting": (lambda: b'{"a":' * 1_000_000, "nested more than"),
    "nesting by alias": (lambda: b"a: &a %s\nb: %s" % (nested(60), nested(60, b"*a")), "nested more than"),
    "aliases of aliases": (lambda: LAUGHS, "aliases expand"),
    "aliases of a long text": (
        lambda: b"a: &a " + b"x" * 1_000_000 + b"\nb: [" + b"*a," * 999 + b"]",
        "aliases expand",
    ),
}


def nested(depth, core=b"1"):
    return b"[" * depth + core + b"]" * depth


@pytest.mark.parametrize(("make", "words"), TOO_MUCH.values(), ids=TOO_MUCH)
def test_too_much_is_refused(make, words):
    with pytest.raises(InputError, match=words):
        read_bytes(make(), "f")


@pytest.mark.parametrize("core", [b"1", b"yaml"])
def test_the_depth_limit_is_exact(core):
    assert len(parse(nested(MAX_DEPTH, core), "f")) == 1
    with pytest.raises(InputError, match="nested"):
        parse(nested(MAX_DEPTH + 1, core), "f")


def test_files_share_one_allowance(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.yaml").write_bytes(b"---\n" * (MAX_OBJECTS // 2 + 2))
    with pytest.raises(InputError, match=r"b\.yaml: the input has more than") as caught:
        read_paths([str(tmp_path)])
    assert len(caught.value.problems) == 1


FILLER = b"x" * MIB
LATE_FAULTS = {
    "JSON": b'{"a": "%s \\\\", "b": "\\" ]]]",\n"c": %s}' % (FILLER, nested(MAX_DEPTH)),
    "flow": b"a: %s\n---\nb: %s" % (FILLER, nested(MAX_DEPTH)),
    "block": b"a: %s\n---\n%s" % (FILLER, b"".join(b" " * n + b"a:\n" for n in range(MAX_DEPTH + 1))),
    "aliases in a List": b"items:\n- a: %s\n- apiVersion: v1\n  %s" % (FILLER, LAUGHS.replace(b"\n", b"\n  ")),
    "items of a List": b'{"kind": "List", "items": [%s{}]}' % (b'{"metadata": {"a": 1}},' * (MAX_OBJECTS + 1)),
}


@pytest.mark.parametrize("text", LATE_FAULTS.values(), ids=LATE_FAULTS)
def test_looking_ahead_finds_what_parsing_would(text, monkeypatch):
    with pytest.raises(InputError) as ahead:
        screen([(text, "f")])
    monkeypatch.setattr("planner.render.sources.files.screen", lambda _: None)
    with pytest.raises(InputError) as parsed:
        read_bytes(text, "f")
    assert ahead.value.problems[0] in parsed.value.problems


def test_brackets_in_a_large_text_are_not_nesting():
    data = {"filler": FILLER.decode(), "path": "C:\\", "quoted": '"' + "[{" * MAX_DEPTH, "plain": "[" * 2 * MAX_DEPTH}
    config_map = json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data})
    for text in (config_map, f"# YAML\n{config_map}"):
        assert read_bytes(text.encode(), "f")[0].content["data"] == data
