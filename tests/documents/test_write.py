import json

from planner.documents.parse import parse
from planner.documents.write import to_json, to_yaml, to_yaml_stream


def test_yaml_is_written_as_people_write_it():
    shared = {"a": 1}
    value = {
        "z": [shared, shared, [1, 2], {}, []],
        "args": ["--address=unix:///csi.sock", "word " * 30 + "end"],
        "texts": ["yes", "0644", "2.10", "2024-01-01", "1:30", "", "10.0.0.1", "é", "\x1b[2J"],
        "script": "set -e\n\n  run\n",
    }
    assert to_yaml(value).splitlines() == [
        *("z:", "- a: 1", "- a: 1", "- - 1", "  - 2", "- {}", "- []"),
        *("args:", "- --address=unix:///csi.sock", "- " + "word " * 30 + "end"),
        *("texts:", '- "yes"', '- "0644"', '- "2.10"', '- "2024-01-01"', '- "1:30"', '- ""', "- 10.0.0.1", "- é"),
        *('- "\\u001b[2J"', "script: |", "  set -e", "", "    run"),
    ]


def test_a_stream_keeps_trailing_blank_lines_apart():
    values = [{"a": "x\n\n\n"}, {"b": "---\n"}, {"k" * 2000: {"c": "d\ne"}}]
    assert [document.content for document in parse(to_yaml_stream(values), "f")] == values


def test_json_shows_accents_and_hides_nothing():
    text = to_json({"a": "é\u202e"})
    assert text == '{\n  "a": "é\\u202e"\n}\n'
    assert json.loads(text) == {"a": "é\u202e"}
