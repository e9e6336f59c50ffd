"""What Python code gives dbt as `--vars`. To run dbt is no write of the code's own, but these decide what it builds."""

import ast
import warnings
from collections.abc import Iterator
from itertools import pairwise

from downwind.support.graphs import reachable

OPTION = "--vars"


def variables_in(code: str) -> set[str]:
    """Each expression that is passed, and the assignments behind it."""
    try:
        with warnings.catch_warnings(action="ignore"):  # they would quote the code
            nodes = list(ast.walk(ast.parse(code if OPTION in code else "")))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {code}
    assignments = [node for node in nodes if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign)]

    def behind(node: ast.AST) -> Iterator[ast.AST]:
        used = _names(node, ast.Load)
        return (each for each in assignments if used & _names(_target(each)))

    return set(map(ast.dump, reachable((value for node in nodes for value in _passed(node)), behind)))


def _passed(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.List | ast.Tuple):
        yield from (value for option, value in pairwise(node.elts) if getattr(option, "value", None) == OPTION)
    elif isinstance(node, ast.JoinedStr) and OPTION in ast.unparse(node):
        yield node
    elif isinstance(node, ast.Constant) and isinstance(node.value, str) and f"{OPTION} " in node.value:
        yield ast.Constant(node.value.partition(OPTION)[2])


def _target(assignment: ast.Assign | ast.AugAssign | ast.AnnAssign) -> ast.expr:
    return assignment.targets[0] if isinstance(assignment, ast.Assign) else assignment.target


def _names(node: ast.AST, context: type[ast.expr_context] = ast.expr_context) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, context)}
