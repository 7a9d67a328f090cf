"""Rules about the source that import-linter cannot express."""

import ast
import functools
import typing
from pathlib import Path

import pytest

from planner.reasons import Reason
from planner.release.operations import Operation, OperationKind

PACKAGE = Path(__file__).parent.parent / "planner"
STATE_MACHINE = "release/state.py"
OPERATIONS = {operation.__name__ for operation in typing.get_args(Operation)}


@functools.cache
def modules():
    return {path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py")}


def name_resolver(tree):
    """Returns a function that gives the last part of a dotted name, as it was before any `import ... as`."""
    imports = (alias for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) for alias in node.names)
    originals = {alias.asname: alias.name for alias in imports if alias.asname}

    def name_of(node):
        return originals.get(node.id, node.id) if isinstance(node, ast.Name) else getattr(node, "attr", None)

    return name_of


def is_operation_field(node):
    """Returns whether the expression is like `transaction.operation` or `intent.kind`, with or without `.value`."""
    return isinstance(node, ast.Attribute) and ast.unparse(node).removesuffix(".value").endswith(
        (".operation", "intent.kind", "intent.command")
    )


def operation_comparisons(tree):
    """Returns the lines that tell one operation from another. To construct one, or to print one, is not that."""
    name_of = name_resolver(tree)

    def names_an_operation(*nodes):
        return any(name_of(part) in OPERATIONS for node in nodes for part in ast.walk(node))

    def compares(node):
        match node:
            case ast.Attribute(value=owner, attr=member):
                return name_of(owner) == "OperationKind" and member in OperationKind.__members__
            case ast.Subscript(value=owner, slice=key):
                return name_of(owner) == "OperationKind" or is_operation_field(key)
            case ast.Call(func=ast.Name("isinstance" | "issubclass"), args=[_, classes]):
                return names_an_operation(classes)
            case ast.MatchClass(cls=pattern):
                return names_an_operation(pattern)
            case ast.Match(subject=subject):
                return is_operation_field(subject)
            case ast.Compare(left=left, comparators=others):
                sides = [left, *others]
                is_parsed = any(isinstance(s, ast.Call) and name_of(s.func) == "OperationKind" for s in sides)
                return is_parsed or names_an_operation(*sides) or any(map(is_operation_field, sides))
        return False

    return sorted({node.lineno for node in ast.walk(tree) if compares(node)})


def reasons_named(tree):
    name_of = name_resolver(tree)
    return {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute) and name_of(node.value) == "Reason"}


def test_only_the_state_machine_compares_operations():
    found = {path: lines for path, tree in modules().items() if (lines := operation_comparisons(tree))}
    assert found.pop(STATE_MACHINE)
    assert found == {}


VIOLATIONS = {
    "a member": "is_removal = kind is OperationKind.UNINSTALL",
    "a member through its module": "hooks = {op.OperationKind.INSTALL: 'install'}",
    "a member under an alias": "from planner.release.operations import OperationKind as Kind; x = Kind.REPAIR",
    "a member by name": "x = OperationKind['RESTART']",
    "a parsed member": "x = kind is OperationKind('restart')",
    "isinstance": "x = isinstance(operation, RollBack)",
    "isinstance with a union": "x = isinstance(operation, int | op.Restart)",
    "type": "x = type(operation) is Uninstall",
    "an instance": "x = operation == Repair()",
    "a class pattern": "match operation:\n    case op.ApplyInput(): pass",
    "a string": "x = state.transaction.operation == 'uninstall'",
    "a string's value": "x = intent.kind.value in ('install', 'upgrade')",
    "a string pattern": "match plan.basis.intent.kind:\n    case 'restart': pass",
    "a table": "x = WORDS[entry.operation]",
}
ALLOWED = {
    "parsing": "x = OperationKind(content['operation'])",
    "constructing": "x = run(release, RollBack(to))",
    "annotating": "def f(kind: OperationKind) -> Restart: ...",
    "printing": "x = f'the {transaction.operation}'",
    "an object's kind": "x = ref.kind == 'Secret'",
}


@pytest.mark.parametrize("source", VIOLATIONS.values(), ids=VIOLATIONS)
def test_a_comparison_would_be_noticed(source):
    assert operation_comparisons(ast.parse(source))


@pytest.mark.parametrize("source", ALLOWED.values(), ids=ALLOWED)
def test_other_uses_of_an_operation_are_allowed(source):
    assert operation_comparisons(ast.parse(source)) == []


def test_every_reason_is_used():
    used = set().union(*map(reasons_named, modules().values()))
    assert sorted(Reason.__members__.keys() - used) == []


def test_only_code_counts_as_a_use_of_a_reason():
    source = "Reason.PAUSED, Outcome.HALTED, 'Reason.ERROR'  # Reason.MISSING"
    assert reasons_named(ast.parse(source)) == {"PAUSED"}
