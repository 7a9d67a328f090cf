"""Rewrites a template's syntax tree before Jinja compiles it, so that the template gives data rather than text."""

from collections.abc import Iterator

from jinja2 import Environment, TemplateSyntaxError, nodes

from planner.render.bundles.placeholders import mark_lines

AS_DATA = "_as_data"  # The filter that reads a `set` block as YAML.

# Each of these would write a value straight into the output, without a placeholder.
_UNSUPPORTED: dict[type[nodes.Node], str] = {
    nodes.Block: "block",
    nodes.CallBlock: "call",
    nodes.EvalContextModifier: "autoescape",
    nodes.Extends: "extends",
    nodes.FilterBlock: "filter",
    nodes.ScopedEvalContextModifier: "autoescape",
}


def rewritten_tree(environment: Environment, name: str, source: str) -> nodes.Template:
    """Returns the template's tree with its lines marked and its `set` blocks read as YAML. Errors show `name`."""
    tree = environment.parse(source if source.endswith("\n") else f"{source}\n", name, name)
    for node in _walk(tree):
        if type(node) in _UNSUPPORTED or (isinstance(node, nodes.For) and node.recursive):
            message = f"bundles cannot use '{_UNSUPPORTED.get(type(node), 'recursive')}'; a macro can do the same"
            raise TemplateSyntaxError(message, node.lineno, name, name)
        if isinstance(node, nodes.TemplateData):
            node.data = mark_lines(node.data, name, node.lineno)
        elif isinstance(node, nodes.AssignBlock):
            _read_as_data(node)
    return tree


def _walk(node: nodes.Node) -> Iterator[nodes.Node]:
    yield node
    for child in node.iter_child_nodes():
        yield from _walk(child)


def _read_as_data(block: nodes.AssignBlock) -> None:
    """Makes `AS_DATA` the first filter of a `set` block, so that the block's own filters get data."""
    ours = nodes.Filter(None, AS_DATA, [], [], None, None, lineno=block.lineno)
    first = block.filter
    if first is None:
        block.filter = ours
        return
    while isinstance(first.node, nodes.Filter):
        first = first.node
    first.node = ours
