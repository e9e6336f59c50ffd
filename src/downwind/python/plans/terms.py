"""An expression on the columns of a frame that is yet to be given."""

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

from sqlglot import exp

from downwind.python.plans.plan import Kind, Plan
from downwind.sql.parse.parser import UnreadableSqlError, parse
from downwind.sql.revision import OPAQUE_COLUMNS_PREFIX, OPAQUE_PREFIX

SUBQUERY = "(select "
_MOST_PARTS = 20_000  # an expression that is made of two others can double at each line
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("approx_count_distinct", "count", "datediff", "dense_rank", "rank", "row_number"), "integer"),
    **dict.fromkeys(("avg", "round", "stddev", "sum", "variance"), "number"),
    **dict.fromkeys(("concat_ws", "date_format", "lower", "regexp_extract", "regexp_replace", "upper"), "string"),
}


class Ref(NamedTuple):
    """A column or `*`, then fields, perhaps after a frame's alias. `owner` is the frame that it was taken from."""

    path: tuple[str, ...]
    owner: Plan | None = None


class String(NamedTuple):
    """A literal, which each dialect escapes in its own way."""

    text: str


Part = str | Ref | String | Plan


@dataclass(frozen=True, eq=False)
class Term:
    """`names` are those of the columns that it makes, where known. `operator` is its outermost, if that is infix."""

    parts: tuple[Part, ...]
    names: tuple[str, ...] = ()
    operator: str = ""
    direction: str = ""  # as a key to sort by
    kind: Kind | None = None

    @cached_property
    def digest(self) -> str:
        words = [_word(part) for part in self.parts]
        text = "\0".join([*words, *self.names, self.direction])
        return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()

    @property
    def ref(self) -> Ref | None:
        """If it is just a column."""
        return self.parts[0] if len(self.parts) == 1 and isinstance(self.parts[0], Ref) else None

    @property
    def refs(self) -> list[Ref]:
        return list(dict.fromkeys(part for part in self.parts if isinstance(part, Ref)))

    def named(self, *names: str) -> Term:
        return replace(self, names=names)


def _word(part: Part) -> str:
    if isinstance(part, Ref):
        return f"{part.path}{part.owner.rows if part.owner else ''}"
    return part.digest if isinstance(part, Plan) else repr(part)


def column(*path: str, owner: Plan | None = None) -> Term:
    return Term((Ref(path, owner),), () if path[-1] == "*" else path[-1:])


STAR = column("*")


def literal(value: object) -> Term:
    if isinstance(value, str):
        return Term((String(value),), kind="string")
    if isinstance(value, float) and not math.isfinite(value):
        return filled("cast({} as double)", literal(str(value)))
    if value is None or isinstance(value, bool):
        return Term(("null" if value is None else str(value).lower(),))
    if isinstance(value, int | float):
        kind: Kind = "integer" if isinstance(value, int) else "number"
        return Term((repr(value),), operator="negative" if value < 0 else "", kind=kind)
    return opaque("value", hashlib.blake2b(repr(value).encode(), digest_size=8).hexdigest())


def _built(parts: Iterable[Part], operator: str = "") -> Term:
    term = Term(tuple(parts), operator=operator)
    if len(term.parts) <= _MOST_PARTS:
        return term
    plans = dict.fromkeys(part for part in term.parts if isinstance(part, Plan))
    return opaque("expression", term.digest, *(Term((ref,)) for ref in term.refs), *map(rows_of, plans))


def filled(template: str, *terms: Term) -> Term:
    """With a term in the place of each `{}`."""
    texts = template.split("{}")
    pieces = [(*term.parts, text) for term, text in zip(terms, texts[1:], strict=True)]
    return _built(part for piece in (texts[:1], *pieces) for part in piece if part != "")


def listed(terms: Iterable[Term]) -> Term:
    def parts() -> Iterator[Part]:
        for position, term in enumerate(terms):
            yield from (", ", *term.parts) if position else term.parts

    return Term(tuple(parts()))


def function(name: str, *arguments: Term) -> Term:
    kind = "integer" if name == "sum" and arguments and arguments[0].kind == "integer" else _KINDS.get(name)
    return replace(filled(name + "({})", listed(arguments)), kind=kind)


def opaque(name: str, digest: str, *arguments: Term) -> Term:
    """A function that is only known to be the same while its digest is."""
    label = OPAQUE_PREFIX + re.sub(r"\W", "_", name, flags=re.ASCII).strip("_")
    return Term((f"{label}(", *listed([*([literal(digest)] if digest else []), *arguments]).parts, ")"))


def any_columns(digest: str, *arguments: Term) -> Term:
    """An item of a select list that stands for any number of columns, of unknown names."""
    return Term((f"{OPAQUE_COLUMNS_PREFIX}python(", *listed([literal(digest), *arguments]).parts, ")"))


def rows_of(plan: Plan, value: Term = STAR) -> Term:
    """A value that may depend on all the rows of another frame."""
    names = [Term((Ref(ref.path),)) for ref in value.refs]
    return Term((SUBQUERY, *opaque("rows", "", *names).parts, " from ", plan, ")"))


def enclosed(term: Term) -> Term:
    return filled("({})", term) if term.operator else term


def infix(left: Term, operator: str, right: Term) -> Term:
    """A long sum needs no brackets, which a parser only takes to some depth."""
    is_chain = left.operator == operator and operator in ("+", "*", "and", "or")
    return _built((*(left if is_chain else enclosed(left)).parts, f" {operator} ", *enclosed(right).parts), operator)


def chained(operator: str, operands: Iterable[Term]) -> Term:
    """As in `a and b and c`. There is at least one."""
    return reduce(lambda left, right: infix(left, operator, right), operands)


def operation(template: str, *operands: Term) -> Term:
    """Such as `not {}`."""
    return replace(filled(template, *map(enclosed, operands)), operator=template)


def sort_keys(terms: Iterable[Term]) -> Term:
    return listed(filled(f"{{}} {term.direction}".rstrip(), term) for term in terms)


def parsed(text: str, dialect: str) -> Term | None:
    """One expression in SQL, perhaps with an alias. None if it is anything else, or holds a query."""
    start = "select "
    sql = f"{start}{text}\n"
    try:
        tree = parse(sql, dialect)
    except UnreadableSqlError:
        return None
    if not isinstance(tree, exp.Select) or len(tree.expressions) != 1 or sum(map(bool, tree.args.values())) > 1:
        return None
    item = tree.expressions[0]
    if item.find(exp.Query) or isinstance(item, exp.Aliases) or ";" in sql.rpartition("'")[2]:
        return None
    if isinstance(item, exp.Star):
        return None if any(item.args.values()) else STAR
    stop = len(sql)
    if isinstance(item, exp.Alias) and (position := item.args["alias"].meta.get("start")):
        stop = len(re.sub(r"(?i)\s+as\s*\Z", "", sql[:position]))
    parts: list[Part] = []
    done = len(start)
    columns = [node for node in item.find_all(exp.Column) if all("start" in part.meta for part in node.parts)]
    for node in sorted(columns, key=lambda node: node.parts[0].meta["start"]):
        first, last = node.parts[0].meta["start"], node.parts[-1].meta["end"]
        if first >= done:  # the parser repeats some arguments
            quoted = [dialect == "snowflake" and part.args.get("quoted") for part in node.parts]
            path = (f'"{part.name}"' if it else part.name for part, it in zip(node.parts, quoted, strict=True))
            parts += [sql[done:first], Ref(tuple(path))]
            done = last + 1
    ending = sql[done:stop] + "\n" if "--" in text else sql[done:stop].rstrip()
    inner = item.unalias()
    name = item.alias or (inner.output_name if isinstance(inner, exp.Column | exp.Cast) else "")
    names = (name,) if name and name != "*" else ()
    if isinstance(inner, exp.Column):
        return Term(tuple(part for part in parts if isinstance(part, Ref)) or (text,), names)
    is_call = isinstance(inner, exp.Func) and not isinstance(inner, exp.Binary)
    return Term(tuple(part for part in (*parts, ending) if part != ""), names, "" if is_call else "text")
