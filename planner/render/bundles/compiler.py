"""Turns a template's text into code, and keeps the code of planner's own templates between runs."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType

import jinja2
from jinja2 import Environment, FileSystemBytecodeCache, TemplateSyntaxError, nodes

from planner.documents.package_data import shipped
from planner.render.bundles.placeholders import mark_lines

AS_DATA = "_as_data"  # The filter that reads a `set` block as YAML.

# Each of these would put text into the output past the slots.
_UNSUPPORTED: dict[type[nodes.Node], str] = {
    nodes.Block: "block",
    nodes.CallBlock: "call",
    nodes.EvalContextModifier: "autoescape",
    nodes.Extends: "extends",
    nodes.FilterBlock: "filter",
    nodes.ScopedEvalContextModifier: "autoescape",
}
_MOST_KEPT = 256
_compiled: dict[tuple[str, str], CodeType] = {}


def compiled(environment: Environment, name: str, source: str, *, built_in: bool) -> CodeType:
    """`name` is the one that errors show."""
    if (name, source) not in _compiled:
        if len(_compiled) >= _MOST_KEPT:
            _compiled.clear()
        _compiled[name, source] = (_stored if built_in else _compile)(environment, name, source)
    return _compiled[name, source]


def _stored(environment: Environment, name: str, source: str) -> CodeType:
    """Like Python's own bytecode: beside the source, where only those who could edit planner can write."""
    store = FileSystemBytecodeCache(str(shipped("templates") / "__pycache__"), f"%s.{sys.implementation.cache_tag}.pyc")
    try:
        bucket = store.get_bucket(environment, name, None, _compiler_digest() + source)
    except Exception:  # A damaged file can fail in any way, and is only a cache.
        return _compile(environment, name, source)
    if bucket.code is None:
        bucket.code = _compile(environment, name, source)
        with suppress(OSError):
            Path(store.directory).mkdir(exist_ok=True)
            store.set_bucket(bucket)
    return bucket.code


@cache
def _compiler_digest() -> str:
    sources = (
        Path(__file__).with_name(name).read_bytes() for name in ("compiler.py", "templates.py", "placeholders.py")
    )
    return jinja2.__version__ + hashlib.sha256(b"".join(sources)).hexdigest()


def _compile(environment: Environment, name: str, source: str) -> CodeType:
    tree = environment.parse(source if source.endswith("\n") else f"{source}\n", name, name)
    for node in _walk(tree):
        if type(node) in _UNSUPPORTED or (isinstance(node, nodes.For) and node.recursive):
            message = f"bundles cannot use '{_UNSUPPORTED.get(type(node), 'recursive')}'; a macro can do the same"
            raise TemplateSyntaxError(message, node.lineno, name, name)
        if isinstance(node, nodes.TemplateData):
            node.data = mark_lines(node.data, name, node.lineno)
        elif isinstance(node, nodes.AssignBlock):
            _read_as_data(node)
    return environment.compile(tree, name, name)


def _walk(node: nodes.Node) -> Iterator[nodes.Node]:
    yield node
    for child in node.iter_child_nodes():
        yield from _walk(child)


def _read_as_data(block: nodes.AssignBlock) -> None:
    """Puts our filter before any that the block has."""
    ours = nodes.Filter(None, AS_DATA, [], [], None, None, lineno=block.lineno)
    first = block.filter
    if first is None:
        block.filter = ours
        return
    while isinstance(first.node, nodes.Filter):
        first = first.node
    first.node = ours
