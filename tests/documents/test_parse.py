import codecs
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planner.documents.parse import parse, parse_yaml
from planner.errors import InputError, Location
from planner.render.sources.files import read_bytes

CLEAN = "name: café\nitems:\n- size: 1\n  note: |\n    a\n    b\n"
VALUE = {"name": "café", "items": [{"size": 1, "note": "a\nb\n"}]}

SAVED_AS = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "PowerShell": codecs.BOM_UTF16_LE + CLEAN.replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "UTF-32": CLEAN.encode("utf-32"),
    "no final newline": CLEAN.rstrip().encode(),
    "empty documents": f"---\n---\n# note\n--- # here\n{CLEAN}...\n---\nnull\n---\n".encode(),
    "directive": f"%YAML 1.2\n---\n{CLEAN}".encode(),
    "directive after a comment": f"# note\n%YAML 1.1\n---\n{CLEAN}".encode(),
    "joined with cat": b"# first\n---\n" + CLEAN.encode("utf-8-sig"),
    "JSON": json.dumps(VALUE).encode(),
    "JSON with tabs": json.dumps(VALUE, indent="\t").encode("utf-16"),
    "JSON before a separator": f"{json.dumps(VALUE)}\n---\n".encode(),
    "flow style": '{name: café, items: [{size: 1.0, note: "a\\nb\\n"}]}'.encode(),
    "merge key": '<<: {name: café}\nitems:\n- <<: [{size: 1}, {size: 2}]\n  note: "a\\nb\\n"\n'.encode(),
}


@pytest.mark.parametrize("data", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_means_the_same_however_it_was_saved(data):
    assert [document.content for document in parse(data, "f.yaml")] == [VALUE]


ERRORS = {
    "duplicate key": (b"a: hunter2\nb: 1\na: hunter2\n", 3, "duplicate key 'a'"),
    "keys that become equal": (b"1: hunter2\n'1': x\n", 2, "duplicate key '1'"),
    "missing separator": (b"kind: A\nkind: B\n", 2, "put '---' between"),
    "duplicate JSON key": (b'{"a": "hunter2",\n"a": 2}', 2, "duplicate key 'a'"),
    "tab": (b"a:\n\tb: hunter2\n", 2, "a tab"),
    "tab after a value": (b"a:\n  b: 1\n\tc: hunter2\n", 3, "a tab"),
    "no-break space": ("a:\n\xa0\xa0b: hunter2\n".encode(), 2, "no-break space"),
    "no-break space after a colon": ("a:\xa0hunter2\nb: 1\n".encode(), 1, "no-break space after"),
    "code fence": (b"```yaml\na: hunter2\n```\n", 1, "code fence"),
    "comment from JavaScript": (b'// hunter2\n{"a": 1}', 1, "a comment"),
    "open quote": (b'a: 1\nb: "hunter2\nc: 1\n', 2, "close the quotes"),
    "open bracket": (b"a: [hunter2\nb: 1\nc: 1\n", 1, "close the bracket"),
    "colon in a value": (b"a: 1\nb: hunter2: x\n", 2, "quote any value"),
    "no space after a colon": (b"a: 1\nb:hunter2\nc: 1\n", 2, "space after the colon"),
    "backslash": (b'a: "\\hunter2"\n', 1, "single quotes"),
    "looks like an alias": (b"a: *hunter2\n", 1, "alias"),
    "alias of itself": (b"a: &hunter2 [*hunter2]\n", 1, "alias"),
    "alias across documents": (b"a: &x 1\n---\nb: *x\n", 3, "alias"),
    "looks like a tag": (b"a: !hunter2\n", 1, "tag"),
    "python tag": (b"a: !!python/name:hunter2 ''\n", 1, "tag"),
    "reserved character": (b"a: @hunter2\n", 1, "in quotes"),
    "template": (b"a: 1\nb: {{ hunter2 }}\n", 2, "render it first"),
    "merge conflict": (b"a: 1\n<<<<<<< HEAD\nb: hunter2\n", 2, "merge conflict"),
    "merge of a scalar": (b"a: 1\n<<: hunter2\n", 2, "only merge mappings"),
    "Latin-1": ("a: 1\nb: hunter2é\n".encode("latin-1"), 2, "UTF-8"),
    "control character": (b"a: 1\n---\nb: hunter2\x1b\n", 3, "control character"),
    "infinity": (b"a: .inf\n", 1, "infinite"),
    "null key": (b"a: 1\n~: hunter2\n", 2, "key is not text"),
    "trailing comma in JSON": (b'{"a": "hunter2",\n"b": 2,}', 2, "invalid JSON"),
    "infinity in JSON": (b'{"a": 1}\n{"hunter2": 1e999}', 2, "infinite"),
    "half a UTF-16 character": ("a: 1\nb: hunter2".encode("utf-16")[:-1], 2, "UTF-16"),
    "escape beyond Unicode": (b'a: [a:1, "hunter2\\UFFFFFFFF"]\n', 1, "not Unicode"),
    "tab beside a colon in brackets": (b"a: [a:1]\nb: hunter2\t\n", 2, "replace the tab"),
    "broken JSON": (b'{"a": "hunter2"\n "b": 2}', 2, "invalid JSON"),
}


@pytest.mark.parametrize(("data", "line", "words"), ERRORS.values(), ids=ERRORS)
def test_an_error_is_named_with_its_line_and_no_value(data, line, words):
    with pytest.raises(InputError) as caught:
        parse(data, "f.json")
    assert [problem.location for problem in caught.value.problems] == [Location("f.json", line)]
    assert words in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_each_bad_document_is_reported():
    with pytest.raises(InputError) as caught:
        parse("a: [\n---\nfine: 1\n---\nb: 1\nb: 2\n", "f")
    assert len(caught.value.problems) == 2
    assert caught.value.problems[1].location.line == 6


def test_positions_and_spellings():
    text = "a: 1\n---\n# note\nbase: &b\n  version: 2.10\nlist:\n- 007\n- <<: *b\n  flag: yes\n  url: [a:1]\n  none:\n"
    document = parse(text, "f")[1]
    assert document.location == Location("f", 4)
    assert [document.locate(path).line for path in (["list"], ["list", 1, "flag"], ["list", 1, "absent", 0])] == [
        6,
        9,
        8,
    ]
    paths = (["list", 0], ["list", 1, "version"], ["list", 1, "flag"], ["list", 1, "url", 0], ["list", 1, "none"])
    assert [document.written(path) for path in paths] == ["007", "2.10", "yes", "a:1", ""]
    assert [document.written(path) for path in (["list"], ["absent"], ["list", 2], ["list", 0, "x"])] == [None] * 4


def test_json_values_in_a_row_keep_their_positions():
    first, second = parse('{"a": "\\ud83d\\ude00\\/\\ud800"}\n{\n"b": [{},\n2.10]}', "f")
    assert first.content == {"a": "😀/\ufffd"}
    assert (second.location.line, second.locate(["b", 1]).line, second.written(["b", 1])) == (2, 4, "2.10")


def test_json_that_is_not_yaml_is_read_with_the_lines_that_can_be_found():
    odd_text, odd_key = parse('{"a": "\x7f\u2028\\\\ud800",\n"b": 1}\n{\n"a"\n: 2}', "f")
    assert (odd_text.content["a"], odd_text.locate(["b"]).line) == ("\x7f\u2028\\ud800", 2)
    assert (odd_key.content, odd_key.locate(["a"]).line, odd_key.written(["a"])) == ({"a": 2}, 3, "2")


def test_a_colon_in_brackets_is_part_of_the_text():
    (document,) = parse("args: [--address=unix:///csi.sock, {image: a:1}]\nmode: 0644\n", "f")
    assert document.content == {"args": ["--address=unix:///csi.sock", {"image": "a:1"}], "mode": 420}


def test_embedded_yaml_may_start_like_json():
    assert parse_yaml('{"a": yes, b: 1,}', "f")[0].content == {"a": True, "b": 1}


def test_aliases_do_not_share_their_value():
    content = parse("a: &x {b: [1]}\nc: *x\n", "f")[0].content
    content["a"]["b"].append(2)
    assert content["c"] == {"b": [1]}


PIECES = [
    *("apiVersion: v1\n", "kind: List\n", "kind: A\n", "metadata:\n", "  name: a\n", "  labels:", "items:", "spec:"),
    *("---\n", "...\n", "%YAML 1.1\n", "%TAG ", "\n", "  ", "- ", "? ", ": ", ":", ",", "<<: ", "&a ", "*a ", "|", ">"),
    *("a: [a:1]\n", '{"a":'),
    *("!!int ", "!!binary ", "!", "!<", "%ff", '"a"', "1", "0x", "1e9", "~", "\\u", "\\ud800", "\u2028", "\x85", "\0"),
    *"[]{}\"'#\t\r\\",
]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map(lambda parts: "".join(parts).encode()) | st.binary())
def test_any_input_gives_documents_or_an_input_error(data):
    for reader in (parse, read_bytes):
        try:
            locations = [document.locate(["metadata", "name"]) for document in reader(data, "f")]
        except InputError as error:
            locations = [problem.location for problem in error.problems]
        assert all(location.file == "f" and (location.line or 1) <= len(data) + 2 for location in locations)
