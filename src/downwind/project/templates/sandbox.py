"""The Jinja environment. It has no loader, so it reads no file, and it is given nothing of the process."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any, NamedTuple

import jinja2
from jinja2 import meta, nodes
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment
from jinja2.visitor import NodeTransformer

from downwind.errors import DownwindError
from downwind.project.templates import branches, limits, plain
from downwind.project.templates.unknown import WORD, Assumed, Missing, Unknown
from downwind.repository.files import UnreadableError
from downwind.support.regexes import regex

_TEXT_AT, _VALUE_AT = "\0text ", "\0value "
_CAPTURING = (nodes.AssignBlock, nodes.CallBlock, nodes.FilterBlock, nodes.Macro)
_BEFORE_TABLE = regex(r"\b(?:from|join)\Z", re.IGNORECASE)
_LAZY = ("builtins", "itertools")
_FIX = "Check that the project compiles. If it does, review compiled manifests with --manifest."


class Rendered(NamedTuple):
    """`lines[n]` is the line of the template that gave line n + 1 of the text."""

    text: str
    lines: tuple[int, ...]


class _Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset(SandboxedEnvironment.default_binop_table)

    def call(self, context: Context, function: Any, /, *arguments: Any, **named: Any) -> Any:
        method = getattr(function, "__wrapped__", function)  # Jinja wraps `str.format`
        subject = getattr(method, "__self__", None)
        given = {name: value for name, value in named.items() if name not in ("_loop_vars", "_block_vars")}
        limits.check_call(getattr(method, "__name__", ""), subject, arguments, given)
        try:
            return limits.weighed(_listed(super().call(context, function, *arguments, **named)))
        except TypeError:
            if not WORD.search(repr(arguments)):
                raise
            return Unknown(getattr(method, "__name__", "call"), (subject, *arguments), given)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, Unknown) or isinstance(right, Unknown):
            return Unknown("operation", (left, operator, right))
        limits.check_operation(operator, left, right)
        return super().call_binop(context, operator, left, right)

    def unsafe_undefined(self, obj: Any, attribute: str) -> jinja2.Undefined:
        raise jinja2.exceptions.SecurityError(f"the attribute {attribute!r} is not allowed")


def _listed(value: Any) -> Any:
    """A lazy sequence has no size to check, and prints as an address in memory."""
    return list(_counted(value)) if hasattr(type(value), "__next__") and type(value).__module__ in _LAZY else value


def _counted(members: Iterable[Any], unpacked_into: int = 0) -> Iterator[Any]:
    for member in members:
        limits.spend(steps=1)
        yield [member[n] for n in range(unpacked_into)] if unpacked_into and isinstance(member, Unknown) else member


def _printed(value: Any) -> Any:
    if isinstance(value, FunctionType | MethodType | BuiltinFunctionType):
        return value.__name__
    return limits.weighed(value)


def _guarded(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @jinja2.pass_context  # which also keeps Jinja from running it while compiling
    def guarded(context: Context, subject: Any, /, *arguments: Any, **named: Any) -> Any:
        if isinstance(subject, Unknown):
            return subject if name.startswith("as_") else Unknown(name, (subject, *arguments), named)
        limits.check_call(name, limits.weighed(subject), arguments, named)
        result = limits.weighed(_listed(context.call(function, subject, *arguments, **named)))
        return Assumed(result) if isinstance(subject, Assumed) and isinstance(result, str) else result

    return guarded


@cache
def _environment() -> _Sandbox:
    environment = _Sandbox(
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
        undefined=Missing,
        finalize=jinja2.pass_context(lambda _, value: _printed(value)),
        optimized=False,
    )
    filters: dict[str, Any] = environment.filters | dict.fromkeys(
        ("as_bool", "as_native", "as_number", "as_text"), lambda value: value
    )
    filters["random"] = lambda members: Unknown("random", (members,))
    filters["is_list"] = lambda value: isinstance(value, list)
    environment.filters = {name: _guarded(name, function) for name, function in filters.items()}
    environment.filters |= {
        "_counted": jinja2.pass_context(lambda _, *arguments: _counted(*arguments)),
        "_weighed": jinja2.pass_context(lambda _, value: limits.weighed(value)),
    }
    environment.filters |= {
        name: jinja2.pass_context(lambda _, *arguments, watcher=watcher: watcher(*arguments))
        for name, watcher in branches.FILTERS.items()
    }
    del environment.globals["lipsum"]
    return environment


class _Metering(NodeTransformer):
    """Makes loops, `~` and text count against the limits. Jinja's sandbox has no hook for them."""

    def visit_For(self, node: nodes.For) -> nodes.Node:  # noqa: N802
        self.generic_visit(node)
        names = len(node.target.items) if isinstance(node.target, nodes.Tuple) else 0
        node.iter = _filtered(node.iter, "_counted", nodes.Const(names))
        return node

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:  # noqa: N802
        self.generic_visit(node)
        node.nodes = [_filtered(part, "_weighed") for part in node.nodes]
        return node

    def visit_TemplateData(self, node: nodes.TemplateData) -> nodes.Node:  # noqa: N802
        is_mark = node.data.startswith((_TEXT_AT, _VALUE_AT)) and len(node.data) < 20
        return node if is_mark else _filtered(nodes.Const(node.data, lineno=node.lineno), "_weighed")


def _filtered(value: nodes.Node, name: str, *arguments: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(value, name, list(arguments), [], None, None, lineno=value.lineno)


class _LineMarking(NodeTransformer):
    """Puts out, before each piece of output, the line that it comes from."""

    def visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> Any:
        if isinstance(node, nodes.Output):
            marked = (part for piece in node.nodes for part in (nodes.TemplateData(_mark(piece)), piece))
            return [nodes.Output([part], lineno=node.lineno) for part in marked]
        return node if isinstance(node, (*_CAPTURING, nodes.Expr)) else self.generic_visit(node)


def _mark(piece: nodes.Expr) -> str:
    return f"{_TEXT_AT if isinstance(piece, nodes.TemplateData) else _VALUE_AT}{piece.lineno}"


@lru_cache(maxsize=4096)
def _prepared(source: str) -> nodes.Template | jinja2.Template:
    environment = _environment()
    tree = environment.parse(source)
    if plain.is_plain(tree):
        return tree
    for transformer in (branches.BranchWatching(), _LineMarking(), _Metering()):
        tree = transformer.visit(tree)
    return environment.from_string(tree.set_environment(environment))  # type: ignore[arg-type]


def _output(source: str, names: "TemplateNames") -> Iterator[str]:
    template = _prepared(source)
    if isinstance(template, jinja2.Template):
        yield from template.root_render_func(template.new_context(names, shared=True))
        return
    context = Context(_environment(), names, None, {})
    for piece in plain.pieces_of(template):
        yield _mark(piece)
        yield str(_printed(plain.value_of(piece, context)))


class TemplateNames(dict[str, Any]):
    """What a template can name. The rest, such as a project's macros, are looked up when they are first used."""

    def __init__(self, known: Mapping[str, Any], find: Callable[[str], Any] = lambda name: None) -> None:
        super().__init__(_environment().globals | dict(known))
        self._find = find

    def __contains__(self, name: object) -> bool:
        if not super().__contains__(name) and (found := self._find(str(name))) is not None:
            self[str(name)] = found
        return super().__contains__(name)


def is_template(text: str) -> bool:
    return "{{" in text or "{%" in text or "{#" in text


def render(source: str, names: TemplateNames, first_line: int = 1) -> Rendered:
    if not is_template(source):
        return Rendered(source, tuple(range(first_line, first_line + source.count("\n") + 1)))
    with _explained(first_line), limits.budget():
        return _assemble(_output(source, names), first_line - 1)


def undeclared_names(source: str) -> set[str]:
    """Those that a template reads and does not set."""
    with _explained(1):
        return meta.find_undeclared_variables(_environment().parse(source))


def define(source: str, name: str, names: TemplateNames) -> Callable[..., Any]:
    """The macro that this source defines. Call it only while rendering."""
    template = _prepared(source)
    assert isinstance(template, jinja2.Template)
    macro: Callable[..., Any] = getattr(template.make_module(names, shared=True), name)
    return macro


def _assemble(pieces: Iterable[str], offset: int) -> Rendered:
    """Each line of output is credited to the source of the first thing on it."""
    kept: list[str] = []
    lines, size, line, advances, blank = [offset + 1], 0, 1, True, True
    for piece in pieces:
        if piece.startswith((_TEXT_AT, _VALUE_AT)):
            advances, line = piece.startswith(_TEXT_AT), offset + int(piece.rpartition(" ")[2])
            continue
        if not advances and not blank:
            piece = _separator(kept[-1], piece, line != lines[-1]) + piece
        size += len(piece)
        limits.check_size(size)
        kept += filter(None, [piece])
        for number, part in enumerate(piece.split("\n")):
            if number:
                line += advances
                lines.append(line)
                blank = True
            if blank and part.strip():
                lines[-1], blank = line, False
    return Rendered("".join(kept), tuple(lines))


def _separator(before: str, value: str, from_later_line: bool) -> str:
    """dbt's quotes, or a real macro's first line break, would keep these two apart. What stands in for them must."""
    if from_later_line and WORD.fullmatch(value) and "--" in before.rpartition("\n")[2]:
        return "\n"
    return " " if _BEFORE_TABLE.search(before[-6:]) else ""


@contextmanager
def _explained(first_line: int) -> Iterator[None]:
    try:
        yield
    except DownwindError:
        raise
    except jinja2.TemplateSyntaxError as error:
        line = error.lineno + first_line - 1
        raise UnreadableError(f"The Jinja does not parse at line {line}: {_sentence(error.message)}", _FIX) from error
    except RecursionError:
        raise limits.LimitError("The template nests or recurses too deeply.", _FIX) from None
    except Exception as error:  # a template can make any Python operation fail
        raise UnreadableError(f"The template cannot be rendered: {_sentence(error)}", _FIX) from error


def _sentence(error: object) -> str:
    return " ".join(str(error).split())[:300].rstrip(".") + "."
