"""A difference in a query's rows, told as the clauses that one side has and the other does not."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp

from downwind.sql.form.explain import is_clause, is_plain_column, text_of
from downwind.sql.form.relations import SourceSpan
from downwind.sql.parse.dialects import DialectRules

_MOST_CLAUSES = 4
_FILTERS = (exp.Where, exp.Having, exp.Qualify)
_PARTS = ("source", "join", "filter", "grouping")


class _Clause(NamedTuple):
    """`gist` is the same for two that differ only in what they call their tables."""

    part: str | None
    text: str
    gist: str


def clauses_that_differ(
    gone: Sequence[SourceSpan], come: Sequence[SourceSpan], language: DialectRules
) -> tuple[str, str, tuple[str, ...]]:
    """What was, what is now, and which parts of the query those are."""
    old, new = _clauses(gone, language), _clauses(come, language)
    alike = {clause.gist for clause in old} & {clause.gist for clause in new}
    if any(clause.gist not in alike for clause in (*old, *new)):
        old, new = ([clause for clause in side if clause.gist not in alike] for side in (old, new))
    parts = {clause.part for clause in (*old, *new)}
    # One table or one condition against another needs no keyword to be told from the rest.
    is_plain = len(old) <= 1 and len(new) <= 1 and parts in ({"source"}, {"filter"})
    was, now = (_written(side).partition(" ")[2] if is_plain else _written(side) for side in (old, new))
    return was, now, tuple(part for part in _PARTS if part in parts)


def _clauses(notes: Sequence[SourceSpan], language: DialectRules) -> list[_Clause]:
    joins = {id(note.node) for note in notes if isinstance(note.node, exp.Join)}
    clauses: dict[object, _Clause] = {}
    # A column that is only handed on is here because a clause now reads it, and that clause says so.
    for note in [note for note in notes if not is_plain_column(note)] or notes:
        node, text = note.node, text_of(note, language)
        if isinstance(node, str):
            clauses[text] = _Clause(None, text, text)
        elif not is_clause(note):
            named = f"{text} AS {node.alias}" if node.alias else text
            clauses[named] = _Clause(None, named, named)
        elif isinstance(node.parent, exp.From | exp.Join) and not isinstance(node, exp.Join):
            if id(node.parent) not in joins:
                table = text.removesuffix(f" AS {node.alias}")
                clauses[table] = _Clause("source", f"{node.parent.key.upper()} {table}", table)
        elif isinstance(holder := node.find_ancestor(*_FILTERS, exp.Select), _FILTERS):
            earlier = clauses.get(id(holder))
            start, gist = (f"{earlier.text} AND", earlier.gist) if earlier else (holder.key.upper(), "")
            condition = f"({text})" if isinstance(node, exp.Or) and node.parent is not holder else text
            clauses[id(holder)] = _Clause("filter", f"{start} {condition}", f"{gist} {_gist(node, language)}")
        else:
            clauses[text] = _Clause(_part_of(node), text, _gist(node, language))
    # Each kind of run has its own copy of a clause. The clauses come first, then the columns that they read.
    return sorted(dict.fromkeys(clauses.values()), key=lambda clause: clause.part is None)


def _part_of(node: exp.Expr) -> str | None:
    if isinstance(node, exp.Group | exp.Distinct):
        return "grouping"
    return "join" if isinstance(node, exp.Join | exp.Lateral) else None


def _gist(node: exp.Expr, language: DialectRules) -> str:
    bare = node.copy()
    for each in list(bare.find_all(exp.Column, exp.Table)):
        each.set("table" if isinstance(each, exp.Column) else "alias", None)
    return language.sql(bare)


def _written(clauses: Sequence[_Clause]) -> str:
    hidden = len(clauses) - _MOST_CLAUSES
    return "; ".join([*(clause.text for clause in clauses[:_MOST_CLAUSES]), *([f"and {hidden} more"] * (hidden > 0))])
