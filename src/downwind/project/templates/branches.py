"""Finds the branches of a template that hang on an assumed value, so that each can be taken both ways.

It watches what a condition reads while it is evaluated. So it needs to know no operator, filter or macro.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from downwind.project.templates.unknown import Assumed, Guesses, Unknown, current_guesses, digest


class BranchWatching(NodeTransformer):
    """Wraps each condition and each assignment in one of `FILTERS`."""

    def visit_If(self, node: nodes.If | nodes.CondExpr) -> nodes.Node:  # noqa: N802
        compared = [each for test in _within(node.test, nodes.Compare) for each in _compared_constants(test)]
        site = nodes.Const((digest(repr(node.test)), tuple(sorted(map(repr, compared)))))
        self.generic_visit(node)
        node.test = _watched(node.test, "_branch", site)
        return node

    visit_CondExpr = visit_If  # noqa: N815

    def visit_Assign(self, node: nodes.Assign) -> nodes.Node:  # noqa: N802
        self.generic_visit(node)
        targets = [each.name for each in (*_within(node.target, nodes.Name), *_within(node.target, nodes.NSRef))]
        node.node = _watched(node.node, "_assigned", nodes.Const(tuple(targets)))
        return node


def _within(node: nodes.Node, kind: Any) -> list[Any]:
    return [*([node] if isinstance(node, kind) else []), *node.find_all(kind)]


def _compared_constants(test: nodes.Compare) -> Iterator[Any]:
    for side in (test.expr, *(operand.expr for operand in test.ops)):
        if isinstance(side, nodes.Literal):
            yield from (constant.value for constant in _within(side, nodes.Const))


def _watched(value: nodes.Node, watcher: str, detail: nodes.Const) -> nodes.Filter:
    """Jinja evaluates a filter's subject before its arguments, so the count is taken before the value is."""
    names = sorted({name.name for name in _within(value, nodes.Name)} - {"caller", "varargs", "kwargs", "self"})
    read = nodes.Dict([nodes.Pair(nodes.Const(name), nodes.Name(name, "load")) for name in names])
    before = nodes.Filter(nodes.Const(None), "_assumptions", [], [], None, None)
    return nodes.Filter(before, watcher, [value, read, detail], [], None, None).set_lineno(value.lineno)  # type: ignore[return-value]


def _is_assumed(guesses: Guesses, before: int, read: Mapping[str, Any]) -> bool:
    return guesses.assumptions > before or any(
        name in guesses.assumed_names or isinstance(value, Assumed) for name, value in read.items()
    )


def _branch(before: int, test: Any, read: Mapping[str, Any], site: tuple[str, tuple[str, ...]]) -> Any:
    guesses, (key, constants) = current_guesses(), site
    if isinstance(test, Unknown) or not _is_assumed(guesses, before, read):
        return test
    guesses.assumptions += 1  # whatever is decided here is assumed too
    outcome = guesses.forced.get(key, bool(test))
    guesses.taken.append((key, outcome))
    guesses.compared.update(constants)
    return outcome


def _assigned(before: int, value: Any, read: Mapping[str, Any], targets: tuple[str, ...]) -> Any:
    if _is_assumed(guesses := current_guesses(), before, read):
        guesses.assumed_names.update(targets)
    return value


FILTERS: Mapping[str, Callable[..., Any]] = {
    "_assumptions": lambda _: current_guesses().assumptions,
    "_branch": _branch,
    "_assigned": _assigned,
}
