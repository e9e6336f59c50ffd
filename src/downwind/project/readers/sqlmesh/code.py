"""A project's Python models and macros. Each is known by a digest and by the words in it."""

import ast
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from downwind.project.templates.unknown import digest
from downwind.python.source.parsing import parse
from downwind.repository.files import Files, joined, stem
from downwind.repository.sites import Site
from downwind.support.graphs import reachable

_IMPORT = re.compile(r"^[ \t]*(?:from +[\w.]+ +)?import +(?:\([^()]*\)|.*)", re.MULTILINE)
_PROSE_ARGUMENTS = ("description", "column_descriptions", "owner", "tags", "cron", "audits")  # of `@model`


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
    statements = [*own, *(each for other in imported for each in parse(other, shared[other]).statements)]
    prose = {node for statement in statements for node in _prose(statement)}
    defining: dict[str, list[ast.stmt]] = {}
    for statement in (single for each in statements for single in _one_import_each(each)):
        for name in _defined(statement):
            defining.setdefault(name, []).append(statement)

    def used(statement: ast.stmt) -> Iterator[ast.stmt]:
        return (each for node in _meaning(statement, prose) for each in defining.get(_name_of(node), ()))

    # A function that a loop defines depends on the loop, so each starts from its outermost statement.
    for outermost in own:
        for name, call in _decorations(word, outermost):
            nodes = [node for statement in reachable([outermost], used) for node in _meaning(statement, prose)]
            texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
            yield Function(path, name, call, digest(repr([_own_part(node, prose) for node in nodes])), tuple(texts))


def _decorations(word: str, statement: ast.stmt) -> Iterator[tuple[str, ast.Call | None]]:
    """The name of each function in it that has this decorator, and the decorator if that is a call."""
    for function in (node for node in ast.walk(statement) if isinstance(node, ast.FunctionDef)):
        for decorator in function.decorator_list:
            call = decorator if isinstance(decorator, ast.Call) else None
            if _name_of(call.func if call else decorator) == word:
                yield function.name, call


def import_roots(files: Files, folder: str) -> list[str]:
    """SQLMesh puts the project's `folder` on Python's path. The repository's own packages may be installed too."""
    sources = {found[0] for path in files.under("") if (found := re.match(r"(?:.*?/)??src(?=/.*\.py$)", path))}
    return list(dict.fromkeys([folder, "", *sorted(sources)]))


def imported_files(path: str, files: Files, roots: Sequence[str]) -> list[str]:
    """The repository's files that this one imports."""
    modules = []
    for node in (node for statement in parse(path, files.legible(path)).statements for node in ast.walk(statement)):
        if isinstance(node, ast.Import):
            modules += [joined(root, *each.name.split(".")) for root in roots for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            for start in [joined(path, *[".."] * node.level)] if node.level else roots:
                module = joined(start, *(node.module or "").split("."))
                modules += [module, *(joined(module, each.name) for each in node.names)]
    candidates = (each for module in modules for each in (f"{module}.py", joined(module, "__init__.py")))
    return list(filter(files.has, candidates))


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
    return [path for path in shared if _module_name(path) in words]


def _module_name(path: str) -> str:
    return posixpath.basename(posixpath.dirname(path)) if stem(path) == "__init__" else stem(path)


def _one_import_each(statement: ast.stmt) -> list[ast.stmt]:
    """So that a function does not depend on the other names that an import brings."""
    if isinstance(statement, ast.Import):
        return [ast.Import([each]) for each in statement.names]
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [each], statement.level) for each in statement.names]
    return [statement]


def _defined(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    nodes = list(ast.walk(statement))
    imported = {(node.asname or node.name).partition(".")[0] for node in nodes if isinstance(node, ast.alias)}
    # Any other statement may alter what it names, as `COLUMNS.append("km")` does.
    return imported | {node.id for node in nodes if isinstance(node, ast.Name)}


def _name_of(node: ast.AST) -> str:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name):
            return name
    return ""


def _prose(statement: ast.stmt) -> Iterator[ast.AST]:
    """Its docstrings, and the arguments of `@model` that decide no rows. In another call, `owner=` may be a column."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            yield node
    for _, call in _decorations("model", statement):
        if call:
            yield from (each for each in call.keywords if each.arg in _PROSE_ARGUMENTS)


def _meaning(node: ast.AST, prose: Collection[ast.AST]) -> Iterator[ast.AST]:
    """Its nodes in order."""
    yield node
    for child in ast.iter_child_nodes(node):
        if child not in prose:
            yield from _meaning(child, prose)


def _own_part(node: ast.AST, prose: Collection[ast.AST]) -> object:
    """Its kind, its plain fields and the length of each list of children, which with their order give the tree."""
    values = (value for _, value in ast.iter_fields(node) if not isinstance(value, ast.AST))
    plain = (sum(each not in prose for each in value) if isinstance(value, list) else value for value in values)
    return type(node).__name__, *plain
