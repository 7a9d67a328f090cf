"""Where the fixtures are, and how they are read and written."""

import json
from pathlib import Path

from ruamel.yaml import YAML

FIXTURES = Path(__file__).parent / "fixtures"
EXAMPLES = FIXTURES / "examples"


def read(name):
    return json.loads((FIXTURES / f"{name}.json").read_text())


def write(name, value, depth):
    """Writes JSON that is indented down to `depth`. Anything deeper stays on one line, which keeps the files short."""
    path = FIXTURES / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_indented(value, depth, "\n") + "\n")


def documents(text):
    return list(YAML(typ="safe").load_all(text))


def stream(objects):
    return "---\n".join(json.dumps(each) + "\n" for each in objects)


def _indented(value, depth, margin):
    if not (depth and value and isinstance(value, dict | list)):
        return json.dumps(value)
    inner = margin + " "
    if isinstance(value, list):
        return "[" + ",".join(inner + _indented(item, depth - 1, inner) for item in value) + margin + "]"
    rows = (f"{inner}{json.dumps(key)}: {_indented(item, depth - 1, inner)}" for key, item in value.items())
    return "{" + ",".join(rows) + margin + "}"
