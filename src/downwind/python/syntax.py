"""Questions about a piece of syntax that need no values."""

import ast
import hashlib
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from downwind.support.regexes import regex

_LOGGER = regex(r"(?i)_*(log|logger|logging|warnings|\w+_logger|get_?\w*logger)")
_LEVELS = {"debug", "info", "warning", "warn", "error", "exception", "critical", "success", "trace", "log"}
_PRINTERS = {"print", "pprint", "display", "displayHTML", "echo", "secho"}
# Metaflow's decorators that say when and where a step runs, and with which libraries.
_HOSTING = {"batch", "card", "conda", "kubernetes", "pip", "pypi", "resources", "retry", "schedule", "timeout"}


class Fingerprint(NamedTuple):
    text: str
    names: tuple[str, ...]


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def last_name(node: ast.AST) -> str:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return last_name(inner)
    return ""


def is_idle(node: ast.AST) -> bool:
    """A docstring, or a statement that a linter would remove."""
    match node:
        case ast.Assign(targets=[ast.Name(id=target)], value=ast.Name(id=value)):
            return target == value
    return isinstance(node, ast.Pass) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant | ast.Name)
    )


def is_printing(node: ast.AST) -> bool:
    """A print, a line of logging, or a statement that does nothing."""
    match node:
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner, attr=level))) if level in _LEVELS:
            return bool(_LOGGER.fullmatch(last_name(owner)))
        case ast.Expr(value=ast.Call(func=function)):
            return last_name(function) in _PRINTERS
    return is_idle(node)


@lru_cache(maxsize=1024)
def fingerprint(root: ast.AST) -> Fingerprint:
    """A hash of what some code does, and the names that it uses."""
    tokens: list[str] = []
    names: dict[str, None] = {}
    imports: dict[str, list[str]] = {}  # by the name that they bind. Those of an unused name do not count
    stack: list[object] = [root]
    while stack:
        node = stack.pop()
        if isinstance(node, list):
            stack.extend(["]", *node])
        elif not isinstance(node, ast.AST):
            tokens.append(hex(node) if isinstance(node, int) else repr(node))
        elif isinstance(node, ast.Import | ast.ImportFrom) and isinstance(root, ast.FunctionDef | ast.ClassDef):
            module = f"{'.' * node.level}{node.module}" if isinstance(node, ast.ImportFrom) else ""
            for each in node.names:
                name = each.asname or each.name.partition(".")[0]
                imports.setdefault(name, []).append(f"{module} {each.name if each.asname else name}")
        elif not is_printing(node):
            tokens.append(type(node).__name__)
            stack.extend(_meaningful_fields(node))
            if isinstance(node, ast.Name):
                names[node.id] = None
    tokens += (f"{name}={list(dict.fromkeys(imports[name]))}" for name in sorted(imports.keys() & names))
    return Fingerprint(hashlib.blake2b(" ".join(tokens).encode(), digest_size=8).hexdigest(), tuple(names))


def _meaningful_fields(node: ast.AST) -> Iterator[object]:
    for key, value in ast.iter_fields(node):
        if key == "decorator_list":
            yield [each for each in value if last_name(each) not in _HOSTING]
        elif key not in ("annotation", "returns", "kind"):
            yield value


@lru_cache(maxsize=1024)
def spells_a_fit(root: ast.AST) -> bool:
    return any(isinstance(node, ast.Call) and last_name(node) in ("fit", "backward") for node in ast.walk(root))


def without_case_changes(node: ast.expr) -> ast.expr:
    match node:
        case ast.Call(func=ast.Attribute(value=inner, attr="lower" | "upper" | "strip"), args=[]):
            return without_case_changes(inner)
    return node


@lru_cache(maxsize=1024)
def definitions_used(root: ast.AST) -> frozenset[str]:
    """The names by which some code may use its neighbours: variables, and attributes of `self`."""
    found = set()
    for node in ast.walk(root):
        match node:
            case ast.Name(id=name) | ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name):
                found.add(name)
    return frozenset(found)
