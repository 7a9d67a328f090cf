import json

import pytest

from planner.documents.hot_spots import WORTH_A_SEARCH
from planner.documents.limits import MAX_DEPTH, MAX_ENTRIES, MAX_INPUT_BYTES, MAX_OBJECT_SIZE, MAX_OBJECTS, MIB
from planner.documents.parse import parse
from planner.documents.write import to_json, to_yaml, to_yaml_stream
from planner.errors import InputError
from planner.render.sources.files import read_bytes, read_paths

LAUGHS = b"a0: &a0 [x]\n" + b"".join(b"a%d: &a%d [*a%d, *a%d]\n" % (n + 1, n + 1, n, n) for n in range(40))
TOO_MUCH = {
    "bytes": (lambda: b"#" * (MAX_INPUT_BYTES + 1), "larger than 64 MiB"),
    "items": (lambda: b"a: [" + b"1," * MAX_ENTRIES + b"]", "lines and items"),
    "documents": (lambda: b"a: 1\n---\n" * (MAX_OBJECTS + 1), "50,000 objects"),
    "documents that each start with a separator": (lambda: b"---\na: 1\n" * (MAX_OBJECTS + 1), "50,000 objects"),
    "JSON documents": (lambda: b'{"a": 1}' * (MAX_OBJECTS + 1), "50,000 objects"),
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


@pytest.mark.parametrize("mapping", [b'{"json": %s}', b"yaml: %s", b"yaml: %s\ncolon: [a:1]"])
def test_the_depth_limit_is_exact(mapping):
    assert len(parse(mapping % nested(MAX_DEPTH - 1), "f")) == 1
    with pytest.raises(InputError, match="nested"):
        parse(mapping % nested(MAX_DEPTH), "f")


LATE_FAULTS = {
    "brackets": (b"---\na: " + nested(200), "nested more than"),
    "indentation": (b"---\n" + b"".join(b" " * n + b"a:\n" for n in range(200)), "nested more than"),
    "aliases": (b"---\n" + LAUGHS, "aliases expand"),
    "in a List": (b"---\nitems:\n- a: 1\n- b: " + nested(200) + b"\n- c: 1\n", "nested more than"),
    "JSON": (b'{"a": "[[",\n"b": ' + nested(200) + b"}", "nested more than"),
}


@pytest.mark.parametrize(("fault", "words"), LATE_FAULTS.values(), ids=LATE_FAULTS)
def test_a_large_input_past_a_limit_is_refused_before_the_rest_is_parsed(tmp_path, fault, words):
    (tmp_path / "a.yaml").write_bytes(b"not: valid: yaml\n")
    lines = []
    for filler in (1, WORTH_A_SEARCH):
        (tmp_path / "b.yaml").write_bytes(b" " * filler + b"\n" + fault)
        with pytest.raises(InputError, match=words) as caught:
            read_paths([str(tmp_path)])
        lines.append([problem.location.line for problem in caught.value.problems])
    parsed_in_turn, refused_at_once = lines
    assert refused_at_once == parsed_in_turn[1:]


def test_what_only_looks_past_a_limit_is_read():
    """The aliases add more than half of what is allowed, so counting them twice would refuse them."""
    aliases = b"a: &a " + b"x" * 1_000_000 + b"\nb: [" + b"*a," * 10 + b"]\n"
    text = b"#" * WORTH_A_SEARCH + b"\n" + aliases + b"---\ntext: |\n  a\n" + b" " * 200 + b"[" * 200
    assert [list(each.content) for each in parse(text, "f")] == [["a", "b"], ["text"]]


def test_json_that_ends_inside_a_string_is_a_syntax_error():
    """Looking for each string's end from every quote would take half an hour."""
    with pytest.raises(InputError, match="invalid JSON"):
        parse('{"a": "' + "[" * 200 + '", "b": "' + '\\"' * WORTH_A_SEARCH, "f")


def test_files_share_one_budget(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.yaml").write_bytes(b"---\n" * (MAX_OBJECTS // 2 + 2))
    with pytest.raises(InputError, match=r"b\.yaml: the input has more than") as caught:
        read_paths([str(tmp_path)])
    assert len(caught.value.problems) == 1


FILLER = b"x" * MIB
LAYOUTS = {
    "YAML": to_yaml_stream,
    "YAML List": lambda items: to_yaml({"kind": "List", "items": items}),
    "JSON": lambda items: "".join(map(to_json, items)),
    "JSON List": lambda items: to_json({"kind": "List", "items": items}),
}


@pytest.mark.parametrize("write", LAYOUTS.values(), ids=LAYOUTS)
def test_the_size_limit_is_for_each_object(write):
    def sized(name, size):
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"a": "x" * size}}

    large = [sized(name, MAX_OBJECT_SIZE // 2) for name in "abc"]
    assert len(read_bytes(write(large).encode(), "f")) == 3
    text = write([sized("a", 1), sized("huge", MAX_OBJECT_SIZE), sized("c", 1)])
    with pytest.raises(InputError, match="larger than 8 MiB") as caught:
        read_bytes(text.encode(), "f")
    assert "huge" in text.splitlines()[caught.value.problems[0].location.line]


def test_a_document_that_is_no_manifest_may_be_larger_than_an_object():
    assert len(parse(b"plan: " + b"x" * MAX_OBJECT_SIZE, "f")[0].content["plan"]) == MAX_OBJECT_SIZE


def test_brackets_in_a_large_text_are_not_nesting():
    data = {"filler": FILLER.decode(), "path": "C:\\", "quoted": '"' + "[{" * MAX_DEPTH, "plain": "[" * 2 * MAX_DEPTH}
    config_map = json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data})
    for text in (config_map, f"# YAML\n{config_map}"):
        assert read_bytes(text.encode(), "f")[0].content["data"] == data
