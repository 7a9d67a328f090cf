import pytest

from planner.documents.parse import parse
from planner.documents.validate import nearest, validate

SCHEMA = {
    "type": "object",
    "additionalProperties": False,
    "required": ["replicas"],
    "properties": {
        "replicas": {"type": "integer", "minimum": 1},
        "version": {"type": "string"},
        "level": {"enum": ["DEBUG", "INFO"]},
        "budget": {"type": "string", "pattern": "^[0-9]+%$", "x-remedy": "write a percentage, such as 10%"},
        "port": {"anyOf": [{"type": "integer", "maximum": 65535}, {"type": "string"}]},
        "hosts": {"type": "array", "items": {"type": "object", "required": ["ip", "name"]}},
        "env": {"propertyNames": {"pattern": "^[A-Z]+$"}},
    },
}

CASES = {
    "valid": ("replicas: 1", []),
    "a typo is one mistake": ("replcas: 1", [(1, "unknown key 'replcas'", "rename it to 'replicas'")]),
    "missing": ("version: a", [(1, "replicas is missing", "add 'replicas'")]),
    "quoted number": ("replicas: '2'", [(1, "replicas must be a whole number", "remove the quotes")]),
    "all at once, by line": (
        "level: debg\nversion: 2.10\nreplicas: 0\nbudget: hunter2",
        [
            (1, "level must be one of DEBUG, INFO", "change it to 'DEBUG'"),
            (2, "version must be text", "quote it"),
            (3, "replicas must be at least 1", "change it to fit"),
            (4, "budget must match the pattern ^[0-9]+%$", "write a percentage, such as 10%"),
        ],
    ),
    "the alternative that was meant": (
        "replicas: 1\nport: 70000",
        [(2, "port must be at most 65535", "change it to fit")],
    ),
    "no alternative": (
        "replicas: 1\nport:",
        [(2, "port must be a whole number or text", "give it a value, or remove it")],
    ),
    "in a list": (
        "replicas: 1\nhosts:\n- {ip: a, name: b}\n- {}",
        [(4, "hosts[1].ip is missing", "add 'ip'"), (4, "hosts[1].name is missing", "add 'name'")],
    ),
    "a key's form": (
        "replicas: 1\nenv:\n  a: b",
        [(3, "the key env.a must match the pattern ^[A-Z]+$", "change it to fit")],
    ),
}


@pytest.mark.parametrize(("text", "expected"), CASES.values(), ids=CASES)
def test_validate(text, expected):
    problems = validate(parse(text, "f")[0], SCHEMA)
    assert [(problem.location.line, problem.message, problem.remedy) for problem in problems] == expected


def test_a_part_is_reported_under_its_full_path():
    [problem] = validate(parse("kind: A\nspec:\n  replicas: 1\n  zzz: 1", "f")[0], SCHEMA, path=("spec",))
    assert str(problem).startswith("f:4: unknown key 'zzz' in spec\n  fix: remove it; the keys here are replicas, ")


def test_nearest():
    assert nearest("host_netwrok", ["HOST_NETWORK", "LOG_LEVEL"]) == "HOST_NETWORK"
    assert nearest("colour", ["HOST_NETWORK", "LOG_LEVEL"]) is None
