"""A digest of what some code means, for code that is handed on and not followed, such as a UDF.

It covers the functions, constants and settings that the code uses, wherever they are. The names of functions and of
variables play no part, nor do comments, annotations and logging.
"""

import ast
from collections.abc import Callable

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
        own = self._variables(root, scope)
        numbers: dict[str, str] = {}
        tokens: list[str] = []
        stack: list[object] = [root]
        while stack:
            node = stack.pop()
            self.effort += 1
            if isinstance(node, list):
                stack += ["]", *reversed(node)]
            elif not isinstance(node, ast.AST):
                tokens.append(hex(node) if isinstance(node, int) else repr(node))
            elif isinstance(node, ast.expr) and (value := _outer_value(node, scope, own)):
                tokens.append(self.of(value))
            elif not is_printing(node) and not isinstance(node, ast.Import | ast.ImportFrom):
                fields = {key: each for key, each in ast.iter_fields(node) if key not in _NO_MEANING}
                if isinstance(node, ast.keyword) and node.arg:
                    self._keywords.add(node.arg)
                for key in ("id", "name") if not isinstance(node, ast.arg) else ("arg",):
                    if isinstance(name := fields.get(key), str) and (name in own or node is root):
                        number = numbers.setdefault(name, f"#{len(numbers)}")
                        fields[key] = name if key == "arg" and name in self._keywords else number
                tokens.append(type(node).__name__)
                stack += reversed(fields.values())
        return hashed(*tokens)

    def _variables(self, root: ast.AST, scope: Namespace) -> set[str]:
        """The names that the code binds itself. What it imports goes into the scope."""
        own: set[str] = set()
        shared = set(scope.parent.names if scope.parent and isinstance(root, ast.Lambda | ast.FunctionDef) else ())
        for node in ast.walk(root):
            match node:
                case ast.Import() | ast.ImportFrom():
                    self._importer(node, scope)
                case ast.Global(names=names) | ast.Nonlocal(names=names):
                    shared.update(names)
                case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name) | ast.ExceptHandler(name=str(name)):
                    own.add(name)
                case _ if isinstance(node, _DEFINITIONS) and node is not root:
                    own.add(node.name)
        # A default is worked out before the parameters exist, as in `lambda days=days:`.
        defaults = root.args.defaults if isinstance(root, ast.Lambda | ast.FunctionDef) else []
        shared.update(node.id for each in defaults for node in ast.walk(each) if isinstance(node, ast.Name))
        return own - shared


def _outer_value(node: ast.expr, scope: Namespace, own: set[str]) -> Value | None:
    """Of a constant or of a name from outside. Of `CONFIG["days"]`, only that part of the settings."""
    match node:
        case ast.Constant(value=str(text)):
            return Text(text)
        case ast.Constant(value=bool() | float() | None):
            return Const(node.value)
        case ast.Constant(value=int(number)) if number.bit_length() < 1000:
            return Const(number)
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
