"""Differences between terms, put back into the author's own SQL."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from sqlglot import exp

from downwind.sql.form.relations import Attribute, SourceSpan
from downwind.sql.parse.dialects import DialectRules
from downwind.sql.results import Place
from downwind.sql.revision import OPAQUE_COLUMNS_PREFIX, OPAQUE_PREFIX
from downwind.support.regexes import regex

_OPAQUE_CALL = regex(rf"\b(?:{OPAQUE_PREFIX}|{OPAQUE_COLUMNS_PREFIX})(\w+)(?=\()", re.IGNORECASE)
_NAMED = f"{OPAQUE_PREFIX}named"
_LONGEST = 2000
_MOST_PIECES = 3


def text_of(note: SourceSpan, language: DialectRules) -> str:
    if isinstance(note.node, str):
        return note.node
    node = note.node.this if isinstance(note.node, exp.Alias) else note.node
    text = language.sql(node).strip()
    if _OPAQUE_CALL.search(text):
        text = language.sql(_as_called(node.copy())).strip()
        text = _OPAQUE_CALL.sub(lambda call: call[1].lower().replace("__", "."), text)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 3]}..."


def _as_called(node: exp.Expr) -> exp.Expr:
    """A macro's arguments as its author gave them. Of what stands for its code, only the version is kept."""
    for call in reversed(list(node.find_all(exp.Anonymous))):
        if _OPAQUE_CALL.match(f"{call.name}("):
            named = {argument.expressions[0].name: argument for argument in call.expressions if _is_named(argument)}
            for name, argument in named.items():
                is_ours = "code" in named and name in ("tables", "words")
                argument.replace(None if is_ours else exp.Kwarg(this=exp.var(name), expression=argument.expressions[1]))
    return node


def _is_named(argument: exp.Expr) -> bool:
    return isinstance(argument, exp.Anonymous) and argument.name.lower() == _NAMED and len(argument.expressions) > 1


def definition(column: Attribute) -> SourceSpan | None:
    """Where a column is computed, behind any CTEs that only hand it on."""
    note = column.note
    while note and _hands_on(note) and note.uses and (note.uses[0].node or note.uses[0].uses):
        note = note.uses[0]
    return note


def expression_of(column: Attribute, language: DialectRules) -> str:
    note = definition(column)
    is_written = note is not None and not isinstance(note.node, exp.Table | exp.Join | str)
    return text_of(note, language) if note and is_written else column.name


def name_within(new: Attribute, old: Attribute) -> str | None:
    """What the new expression calls the old value, if it is built on it, as `amount / 100` is on `amount`."""
    note = definition(new)
    same = (used.node for used in note.uses if used.term == old.term) if note else ()
    return next((node.alias for node in same if isinstance(node, exp.Alias)), None)


def _hands_on(note: SourceSpan) -> bool:
    if isinstance(note.node, str):
        return not note.node
    first = note.uses[0].node if note.uses else None
    return isinstance(note.node.unalias(), exp.Column) and not isinstance(first, exp.Table | exp.Join)


def pieces(roots: Iterable[SourceSpan | None], *, clauses: bool = True) -> list[SourceSpan]:
    """All the SQL behind some notes, each piece after those that it builds on."""
    ordered: list[SourceSpan] = []
    seen: set[SourceSpan] = set()
    stack = [(note, False) for note in roots if note][::-1]
    while stack:
        note, is_expanded = stack.pop()
        if is_expanded:
            ordered.append(note)
        elif note not in seen and (clauses or not note.node or not is_clause(note)):
            seen.add(note)
            stack += [(note, True), *((used, False) for used in reversed(note.uses))]
    return [note for note in ordered if note.node]


def unmatched(ours: Sequence[SourceSpan], theirs: Sequence[SourceSpan]) -> list[SourceSpan]:
    """The innermost pieces that the other side has neither in meaning nor in wording."""
    terms = {note.term for note in theirs}
    wordings = Counter(_wording(note) for note in theirs)
    different = []
    for note in sorted(ours, key=lambda note: note.term not in terms):
        wordings[_wording(note)] -= 1
        if note.term not in terms and wordings[_wording(note)] < 0:
            different.append(note)
    telling = [note for note in different if not (_hands_on(note) and note.uses)] or different
    around = {id(outer) for note in telling for outer in _ancestors(note) if not isinstance(outer, exp.Join)}
    return [note for note in telling if id(note.node) not in around]


def _wording(note: SourceSpan) -> exp.Expr | str:
    return note.node if isinstance(note.node, str) else note.node.unalias()


def _ancestors(note: SourceSpan) -> Iterator[exp.Expr]:
    node = None if isinstance(note.node, str) else note.node.parent
    while node:
        yield node
        node = node.parent


def joined(notes: Sequence[SourceSpan], language: DialectRules) -> str:
    notes = notes[:_MOST_PIECES]
    joins = {id(note.node) for note in notes if isinstance(note.node, exp.Join)}
    shown = [note for note in notes if isinstance(note.node, str) or id(note.node.parent) not in joins]
    return "; ".join(dict.fromkeys(text_of(note, language) for note in shown))


def clause_reading(place: Place, notes: Iterable[SourceSpan], language: DialectRules) -> str | None:
    """The first filter, join or grouping that reads a column."""
    keyed = Place(place.table, place.column and place.column.lower())
    readers = (note for note in notes if place.column and not note.term.reads.isdisjoint((place, keyed)))
    return next((text_of(note, language) for note in readers if is_clause(note)), None)


def is_plain_column(note: SourceSpan) -> bool:
    return not isinstance(note.node, str) and not is_clause(note) and isinstance(note.node.unalias(), exp.Column)


def is_clause(note: SourceSpan) -> bool:
    """Whether it is anything but an item of a select list."""
    return isinstance(note.node, str) or note.node.arg_key not in ("expressions", "replace", "rename")
