"""Runs a template that has only text and calls, as most models do. Compiling it would take ten times as long."""

from collections.abc import Iterator
from typing import Any

from jinja2 import nodes
from jinja2.runtime import Context

_PLAIN = (
    *(nodes.Output, nodes.TemplateData, nodes.Const, nodes.Name, nodes.Getattr),
    *(nodes.Call, nodes.Keyword, nodes.List, nodes.Dict, nodes.Pair),
)


def is_plain(tree: nodes.Template) -> bool:
    return all(
        isinstance(node, _PLAIN) and not (isinstance(node, nodes.Call) and (node.dyn_args or node.dyn_kwargs))
        for node in tree.find_all(nodes.Node)
    )


def pieces_of(tree: nodes.Template) -> Iterator[nodes.Expr]:
    return (piece for output in tree.find_all(nodes.Output) for piece in output.nodes)


def value_of(node: nodes.Node, context: Context) -> Any:
    """Attributes and calls go through the sandbox, just as those of a compiled template do."""
    sandbox: Any = context.environment
    match node:
        case nodes.TemplateData():
            return node.data
        case nodes.Name():
            return context.resolve(node.name)
        case nodes.Getattr():
            return sandbox.getattr(value_of(node.node, context), node.attr)
        case nodes.List():
            return [value_of(item, context) for item in node.items]
        case nodes.Dict():
            return {value_of(pair.key, context): value_of(pair.value, context) for pair in node.items}
        case nodes.Call():
            function, arguments = value_of(node.node, context), [value_of(each, context) for each in node.args]
            return sandbox.call(
                context, function, *arguments, **{k.key: value_of(k.value, context) for k in node.kwargs}
            )
    assert isinstance(node, nodes.Const)
    return node.value
