"""Python's operators and subscripts: as SQL on columns, and exactly on what is known."""

import ast
from dataclasses import replace

from downwind.python import interpreter
from downwind.python.execution import Execution
from downwind.python.plans import terms
from downwind.python.plans.plan import Api
from downwind.python.translations import containers, frames, series
from downwind.python.values import exact, operators
from downwind.python.values.basic import (
    Const,
    Either,
    Map,
    Opaque,
    Seq,
    Text,
    Value,
    digest_of,
    is_none,
    opaque,
    options,
)
from downwind.python.values.frames import ColumnNames, Frame, derived
from downwind.python.values.merging import merged
from downwind.python.values.planned import Column, api_of, term_of, unknown_term
from downwind.repository.sites import Site

_SQL = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Mod: "%",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.Eq: "=",
    ast.NotEq: "<>",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_OF_SETS = {ast.BitOr: "union", ast.BitAnd: "intersection", ast.Sub: "difference"}


def _on_columns(op: ast.operator | ast.cmpop, left: Value, right: Value) -> Column | None:
    if not any(isinstance(each, Column) for side in (left, right) for each in options(side)):
        return None
    if type(op) in _SQL:
        return Column(terms.infix(term_of(left), _SQL[type(op)], term_of(right)))
    if isinstance(op, ast.Pow):
        return Column(terms.function("power", term_of(left), term_of(right)))
    return None if isinstance(op, ast.cmpop) else Column(unknown_term(type(op).__name__, left, right))


def binary(run: Execution, op: ast.operator, left: Value, right: Value) -> Value:
    if result := _on_columns(op, left, right) or exact.calculated(op, left, right):
        return result
    if isinstance(left, Frame) or isinstance(right, Frame):
        return derived(type(op).__name__, left, right)
    if isinstance(left, Seq | ColumnNames) or isinstance(right, Seq | ColumnNames):
        if isinstance(op, ast.Add):
            parts = [containers.spliced(left), containers.spliced(right)]
            kind = exact.Tuple if isinstance(left, exact.Tuple) else Seq
            return kind([*parts[0].items, *parts[1].items], parts[0].open or parts[1].open)
        if not isinstance(left, Text):
            how = _OF_SETS.get(type(op), type(op).__name__)
            return containers.combined(how, left, right) or containers.unlisted(how, left, right)
    return operators.binary(op, left, right)


def compare(op: ast.cmpop, left: Value, right: Value) -> Value:
    is_negated = isinstance(op, ast.NotIn | ast.IsNot)
    if isinstance(op, ast.Is | ast.IsNot) and isinstance(left, Column) and is_none(right):
        return Const(is_negated)
    frame = right.frame if isinstance(right, ColumnNames) else right
    plan = frame.plan if isinstance(frame, Frame) else None
    if isinstance(op, ast.In | ast.NotIn) and plan and (name := containers.strings(left)):
        has = False if name[0].lower() in getattr(right, "but", ()) else plan.has(name[0])
        if has is False or name[0] in plan.names:
            return Const(bool(has) != is_negated)
        return opaque(type(op).__name__, name[0], repr(sorted(filter(None, plan.reads))))
    return _on_columns(op, left, right) or exact.calculated(op, left, right) or operators.compare(op, left, right)


def unary(op: ast.unaryop, value: Value) -> Value:
    if any(isinstance(each, Column) for each in options(value)) and not isinstance(op, ast.Not):
        template = {ast.Invert: "not {}", ast.USub: "- {}"}.get(type(op), "+ {}")
        return Column(terms.operation(template, term_of(value)))
    return interpreter.unary(op, value)


def item(run: Execution, container: Value, key: Value, site: Site) -> Value:
    match container, key:
        case Frame(), _:
            subscript = series.item if api_of(container) is Api.OTHER else frames.item
            return subscript(run, container, key, site)
        case Column(), Text() | Const() | Column():
            return Column(terms.filled("{}[{}]", terms.enclosed(container.term), term_of(key)))
        case Column(), _:
            return Column(unknown_term("item", container, key))
        case _, Either():
            return merged([item(run, container, each, site) for each in key.options], key.digest)
        case Map(), _ if (name := exact.key_for(key)) in container.items:
            return container.items[name]
        case Map(), _ if container.items and not containers.is_known(key):
            run.approximated(digest_of(key), *container.items)
        case Seq(open=False) | Text(), Opaque(path="slice", args=ends):
            whole = container if isinstance(container, Text) else Seq([*map(Const, range(len(container.items)))])
            part = exact.evaluated(lambda of, *at: of[slice(*at)], whole, *ends)
            if isinstance(container, Seq) and part:
                return replace(container, items=[container.items[at] for at in exact.concrete(part)])
            return part or containers.unlisted("slice", container, key)
        case Text(), Const():
            return exact.evaluated(lambda of, at: of[at], container, key) or opaque(container, key)
        case Seq(), _ if container.open or not isinstance(key, Const):
            return derived("[]", container, key)
    return operators.item(container, key)
