"""A project's Python models and macros. Each is known by a digest and by the words in it."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from downwind.project.templates.unknown import digest
from downwind.python.source.parsing import parse
from downwind.repository.files import Files, stem
from downwind.repository.sites import Site
from downwind.support.graphs import reachable

_IMPORT = re.compile(r"^[ \t]*(?:from +[\w.]+ +)?import +(?:\([^()]*\)|.*)", re.MULTILINE)


class Function(NamedTuple):
    """`texts` are the strings in it and in all that it uses, where its tables and columns must be named."""

    path: str
    name: str
    decorator: ast.Call | None
    digest: str
    texts: tuple[str, ...]


def decorated(word: str, path: str, text: str, shared: Mapping[str, str]) -> Iterator[Function]:
    """The functions of a file with this decorator. They may import the `shared` files."""
    own = parse(path, text).statements
    imported = reachable(_imported(text, shared), lambda other: _imported(shared[other], shared))
    defining: dict[str, list[ast.stmt]] = {}
    for statement in (*own, *(each for other in imported for each in parse(other, shared[other]).statements)):
        for name in _defined(statement):
            defining.setdefault(name, []).append(statement)

    def used(statement: ast.stmt) -> Iterator[ast.stmt]:
        return (each for node in _meaning(statement) for each in defining.get(_name_of(node), ()))

    for function in (node for statement in own for node in ast.walk(statement) if isinstance(node, ast.FunctionDef)):
        for decorator in function.decorator_list:
            call = decorator if isinstance(decorator, ast.Call) else None
            if _name_of(call.func if call else decorator) == word:
                # One that a loop defines depends on the loop.
                outermost = next(statement for statement in own if function in ast.walk(statement))
                nodes = [node for statement in reachable([outermost], used) for node in _meaning(statement)]
                texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
                yield Function(path, function.name, call, digest(repr(list(map(_own_part, nodes)))), tuple(texts))


def constant(files: Files, paths: Sequence[str], function: Function) -> list[str] | None:
    """The SQL that a macro gives with no arguments, if the interpreter can tell all of it."""
    from downwind.python.execution import ExhaustedError, Shared
    from downwind.python.interpreter import Interpreter
    from downwind.python.source.codebase import Codebase
    from downwind.python.values.basic import Func, Opaque, Seq, Text

    run = Interpreter(Shared(Codebase(files, paths), lambda paths: None), function.path)
    try:
        macro = run.module(function.path).names.get(function.name)
        result = run.call(macro, [Opaque()], {}, Site(function.path, 1)) if isinstance(macro, Func) else None
    except (ExhaustedError, RecursionError):
        return None
    items = result.items if isinstance(result, Seq) and not result.open else [result]
    texts = [each.text for each in items if isinstance(each, Text) and each.known and each.sure and not each.settable]
    return texts if len(texts) == len(items) else None


def _imported(text: str, shared: Mapping[str, str]) -> list[str]:
    words = set(re.findall(r"\w+", " ".join(_IMPORT.findall(text))))
    return [path for path in shared if stem(path) in words]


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
