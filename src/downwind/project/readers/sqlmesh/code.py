"""A project's Python models and macros. Neither is followed: each is known by a digest and by the words in it."""

import ast
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from downwind.project.templates.unknown import digest
from downwind.python.source.parsing import parse
from downwind.support.graphs import reachable


class Function(NamedTuple):
    """`texts` are the strings in it and in all that it uses, where its tables and columns must be named."""

    name: str
    decorator: ast.Call | None
    digest: str
    texts: tuple[str, ...]


def decorated(word: str, path: str, text: str, shared: Mapping[str, str]) -> Iterator[Function]:
    """The functions of a file with this decorator. They may use what the `shared` files define."""
    own = parse(path, text).statements
    others = [each for other, source in shared.items() if other != path for each in parse(other, source).statements]
    defining: dict[str, list[ast.stmt]] = {}
    for statement in (*own, *others):
        for name in _defined(statement):
            defining.setdefault(name, []).append(statement)

    def used(statement: ast.stmt) -> Iterator[ast.stmt]:
        return (each for node in ast.walk(statement) for each in defining.get(_name_of(node), ()))

    for function in (node for statement in own for node in ast.walk(statement) if isinstance(node, ast.FunctionDef)):
        for decorator in function.decorator_list:
            call = decorator if isinstance(decorator, ast.Call) else None
            if _name_of(call.func if call else decorator) == word:
                # One that a loop defines depends on the loop.
                outermost = next(statement for statement in own if function in ast.walk(statement))
                nodes = [node for statement in reachable([outermost], used) for node in _meaning(statement)]
                texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
                yield Function(function.name, call, digest(repr(list(map(_own_part, nodes)))), tuple(texts))


def _defined(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(each.asname or each.name).partition(".")[0] for each in statement.names}
    # Any other statement may alter what it names, as `COLUMNS.append("km")` does.
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}


def _name_of(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _meaning(node: ast.AST) -> Iterator[ast.AST]:
    """Its nodes in order, without docstrings, descriptions and the names that an import also brings."""
    yield node
    for child in () if isinstance(node, ast.Import | ast.ImportFrom) else ast.iter_child_nodes(node):
        if not _is_prose(child):
            yield from _meaning(child)


def _is_prose(node: ast.AST) -> bool:
    if isinstance(node, ast.keyword):
        return node.arg in ("description", "column_descriptions", "owner", "tags", "cron", "audits")
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _own_part(node: ast.AST) -> object:
    """Its kind, its plain fields and the length of each list of children, which with their order give the tree."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        return getattr(node, "module", None)
    values = (value for _, value in ast.iter_fields(node) if not isinstance(value, ast.AST))
    plain = (sum(not _is_prose(each) for each in value) if isinstance(value, list) else value for value in values)
    return type(node).__name__, *plain
