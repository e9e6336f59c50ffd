"""A digest of what some code means, for code that is handed on and not followed, such as a UDF.

It covers the functions, constants and settings that the code uses, wherever they are. The names of functions and of
variables play no part, nor do comments, annotations and logging.
"""

import ast
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

from msgspec import Struct

from downwind.python.syntax import is_printing
from downwind.python.values.basic import (
    Class,
    Const,
    Either,
    Func,
    Instance,
    Map,
    Namespace,
    Seq,
    Text,
    Value,
    digest_of,
    hashed,
)
from downwind.python.values.frames import Frame

Importer = Callable[[ast.Import | ast.ImportFrom, Namespace], None]

_NO_MEANING = frozenset({"annotation", "returns", "kind", "ctx", "type_comment"})
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Meaning:
    """`frames` are the data that the code was found to use."""

    def __init__(self, importer: Importer) -> None:
        self.frames: list[Frame] = []
        self.effort = 0
        self._importer = importer
        self._digests: dict[object, str] = {}
        self._keywords: set[str] = set()

    def of(self, value: Value) -> str:
        key = (value.node, value.scope, value.bound) if isinstance(value, Func) else value
        if key not in self._digests:
            self._digests[key] = "itself"
            self._digests[key] = self._of(value)
        return self._digests[key]

    def covers(self, value: Value) -> bool:
        return value in self._digests

    def _of(self, value: Value) -> str:
        self.effort += 1
        match value:
            case Func():
                scope = Namespace(value.scope.path, parent=value.scope)
                if value.bound and (parameters := value.node.args.args):
                    scope.names[parameters[0].arg] = value.bound
                given = [self.of(make()) for make in value.injected.values()]
                return hashed(self.of_code(value.node, scope), *given)
            case Class():
                members = (hashed(name, self.of(each)) for name, each in sorted(value.attrs.items()))
                return hashed(*map(self.of, value.bases), *members)
            case Instance():
                return hashed(value.digest, self.of(value.of), self.of(Map(value.attrs)))
            case Namespace():
                return hashed(
                    *(hashed(name, self.of(each)) for name in sorted(value.names) if (each := value.find(name)))
                )
            case Map():
                return hashed("dict", *(hashed(key, self.of(each)) for key, each in value.items.items()))
            case Seq() | Either():
                return hashed(type(value).__name__, value.digest, *map(self.of, value.parts()))
            case Frame():
                self.frames.append(value)
            case _ if not value.digest and (parts := list(value.parts())):
                return hashed(*map(self.of, parts))
        return digest_of(value)

    def of_code(self, root: ast.AST, outer: Namespace) -> str:
        """Of a function, or of a statement among the variables that it starts with."""
        scope = Namespace(outer.path, parent=outer)
        code = _flattened(root)
        for statement in code.imports:
            self._importer(statement, scope)
        own = code.own.difference(outer.names) if isinstance(root, ast.Lambda | ast.FunctionDef) else code.own
        numbers: dict[str, str] = {}
        tokens: list[str] = []
        steps = iter(code.steps)
        for step in steps:
            self.effort += 1
            if isinstance(step, str):
                tokens.append(step)
            elif isinstance(step, _Lookup):
                if step.root not in own and (value := _outer_value(step.node, scope, own)):
                    tokens.append(self.of(value))
                    next(islice(steps, step.size, step.size), None)
                else:
                    tokens.append(type(step.node).__name__)
            elif isinstance(step, ast.keyword):
                self._keywords.add(step.arg or "")
                tokens.append("keyword")
            elif step.name in own or step.is_title:
                number = numbers.setdefault(step.name, f"#{len(numbers)}")
                tokens.append(step.name if step.is_parameter and step.name in self._keywords else number)
            else:
                tokens.append(repr(step.name))
        return hashed("\0".join(tokens))


class _Lookup(Struct):
    """An expression that may be a value from outside, and then stands for the next `size` steps too."""

    node: ast.expr
    root: str
    size: int = 0


class _Name(Struct):
    """It may be a variable's, and then only its order counts. So it is with the code's own name, its title."""

    name: str
    is_parameter: bool
    is_title: bool


class _Flattened(Struct):
    """What the syntax alone says. `own` are the names that the code binds itself."""

    steps: list[str | _Lookup | _Name | ast.keyword]
    own: set[str]
    imports: list[ast.Import | ast.ImportFrom]


@lru_cache(maxsize=4096)  # a helper is met again at each call that is handed it
def _flattened(root: ast.AST) -> _Flattened:
    code = _Flattened([], *_variables(root))
    steps, stack = code.steps, list[object]([root])
    while stack:
        match node := stack.pop():
            case list():
                steps.append("[")
                stack += ["]", *reversed(node)]
            case (_Lookup() as lookup, int(start)):
                lookup.size = len(steps) - start
            case _Name():
                steps.append(node)
            case ast.Constant(value=str(text)):  # which counts as a named constant of that value does
                steps.append(digest_of(Text(text)))
            case ast.Constant(value=int() | float() | None as n) if not isinstance(n, int) or n.bit_length() < 1000:
                steps.append(digest_of(Const(n)))
            case ast.AST() if is_printing(node) or isinstance(node, ast.Import | ast.ImportFrom):
                continue
            case ast.AST():
                if isinstance(node, ast.expr) and (variable := _root_of(node)):
                    steps.append(lookup := _Lookup(node, variable))
                    stack.append((lookup, len(steps)))
                else:
                    steps.append(node if isinstance(node, ast.keyword) else type(node).__name__)
                stack += reversed(list(_fields(node, is_root=node is root)))
            case _:
                steps.append(hex(node) if isinstance(node, int) else repr(node))
    return code


def _root_of(node: ast.expr) -> str:
    """The variable that `CONFIG["days"]` or `self.days` starts at."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _fields(node: ast.AST, *, is_root: bool) -> Iterator[object]:
    is_parameter = isinstance(node, ast.arg)
    for key, each in ast.iter_fields(node):
        if isinstance(each, str) and (key in ("id", "name") or (is_parameter and key == "arg")):
            yield _Name(each, is_parameter, is_root)
        elif key not in _NO_MEANING:
            yield each


def _variables(root: ast.AST) -> tuple[set[str], list[ast.Import | ast.ImportFrom]]:
    own, shared, imports = set[str](), set[str](), []
    for node in ast.walk(root):
        match node:
            case ast.Import() | ast.ImportFrom():
                imports.append(node)
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                shared.update(names)
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name) | ast.ExceptHandler(name=str(name)):
                own.add(name)
            case _ if isinstance(node, _DEFINITIONS) and node is not root:
                own.add(node.name)
    # A default is worked out before the parameters exist, as in `lambda days=days:`.
    defaults = root.args.defaults if isinstance(root, ast.Lambda | ast.FunctionDef) else []
    shared.update(node.id for each in defaults for node in ast.walk(each) if isinstance(node, ast.Name))
    return own - shared, imports


def _outer_value(node: ast.expr, scope: Namespace, own: set[str]) -> Value | None:
    """Of a name from outside. Of `CONFIG["days"]`, only that part of the settings."""
    match node:
        case ast.Name(id=name, ctx=ast.Load()) if name not in own:
            found = scope.find(name)
            return None if getattr(found, "path", None) == name and not isinstance(found, Namespace) else found
        case ast.Attribute(value=inner, attr=name) | ast.Subscript(value=inner, slice=ast.Constant(value=str(name))):
            owner = _outer_value(inner, scope, own)
            if isinstance(owner, Instance):
                member = owner.attrs.get(name) or owner.of.find(name)
                return None if isinstance(member, Func) else member
            if isinstance(owner, Namespace | Class):
                return owner.find(name)
            return owner.items.get(name) if isinstance(owner, Map) else None
    return None
