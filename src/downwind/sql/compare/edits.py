"""Differences, worded as edits: both expressions and the line."""

from collections.abc import Mapping

from downwind.sql.bind.forms import line_of
from downwind.sql.bind.queries import Form
from downwind.sql.compare.differences import Difference, Pair
from downwind.sql.compare.shifts import shift_of
from downwind.sql.form.clauses import clauses_that_differ
from downwind.sql.form.explain import (
    definition,
    expression_of,
    is_clause,
    is_plain_column,
    joined,
    name_within,
    pieces,
    unmatched,
)
from downwind.sql.form.relations import Attribute, Relation, SourceSpan
from downwind.sql.parse.dialects import DialectRules
from downwind.sql.results import Edit, Place
from downwind.support.regexes import regex

_DIGESTS = regex(r"[0-9a-f]{12,}(?:;? [0-9a-f]{12,})*")  # of code, which tell a reader nothing


def edits_of(table: str, difference: Difference, old: Form, new: Form, language: DialectRules) -> list[Edit]:
    edits = [_rows_edit(table, old, new, language)] if difference.rows else []
    for column in difference.added:
        line = line_of(definition(column), new)
        edits.append(Edit(Place(table, column.name), "added", after=expression_of(column, language), line=line))
    changed = [pair for pair in difference.pairs.values() if pair.kind]
    worded = (
        _column_edit(Place(table, pair.old.name), pair, (old, new), language, difference.rows) for pair in changed
    )
    return [*edits, *filter(None, worded)]


def _column_edit(place: Place, pair: Pair, forms: tuple[Form, Form], language: DialectRules, rows: bool) -> Edit | None:
    """None for a column that differs only in that the rows do."""
    old, new, kind = pair
    before = expression_of(old, language)
    if new is None:
        return Edit(place, "dropped", before=before, line=line_of(definition(old), forms[0]))
    after = expression_of(new, language)
    if kind == "renamed":
        return Edit(place, kind, new.name, before, after, line_of(new.note, forms[1]))
    olds, news = pieces([old.note], clauses=not rows), pieces([new.note], clauses=not rows)
    gone, come = unmatched(olds, news), unmatched(news, olds)
    if rows and not (gone and come) and before == after:
        return None
    if before != after:
        gone, come = ([note for note in notes if not is_clause(note)] for notes in (gone, come))
    if gone and come:
        gone, come = _edited(gone, forms[1].relation), _edited(come, forms[0].relation)
        before, after = joined(gone, language), joined(come, language)
    elif come and (name := name_within(new, old)):
        before = name
    elif before == after:
        before, after = _in_full(old, gone, language), _in_full(new, come, language)
    line = _first_line([*come, definition(new), new.note], forms[1])
    shift = shift_of(old.term, new.term)
    if kind == "retyped":
        return Edit(place, kind, new.term.type, before, after, line, shift=shift)
    return Edit(place, "redefined", None, before, after, line, shift=shift)


def _edited(notes: list[SourceSpan], other: Relation) -> list[SourceSpan]:
    """Without the pieces that are columns on the other side too, which this one only begins or ceases to read."""
    return [note for note in notes[:-1] if note.term not in other.column_terms] + notes[-1:]


def _in_full(column: Attribute, notes: list[SourceSpan], language: DialectRules) -> str:
    """For a column that is worded alike on both sides: what sets it apart."""
    expression = expression_of(column, language)
    if notes:
        telling = [note for note in notes if not is_plain_column(note)] or notes
        return f"{expression}, with {joined(telling, language)}"
    if column.term.op != "cast" or "CAST(" in expression:
        return expression
    return f"{expression}, stored as {column.term.label}" if column.note else f"{expression} {column.term.label}"


def _rows_edit(table: str, old: Form, new: Form, language: DialectRules) -> Edit:
    (old_rows, old_all), (new_rows, new_all) = _row_pieces(old), _row_pieces(new)
    gone, come = unmatched(old_rows, new_all), unmatched(new_rows, old_all)
    if not gone and not come:
        gone, come = unmatched(old_rows, new_rows), unmatched(new_rows, old_rows)
    line = _first_line([*come], new) or _first_line([*gone], old)
    before, after, parts = clauses_that_differ(gone, come, language)
    shift = shift_of(old.relation.rows.term, new.relation.rows.term)
    return Edit(Place(table, None), "rows", None, before or None, after or None, line, parts, shift)


def _row_pieces(form: Form) -> tuple[list[SourceSpan], list[SourceSpan]]:
    """The pieces that may decide the rows, and all the pieces."""
    deciding = pieces(form.relation.notes)
    everything = pieces([*form.relation.notes, *(column.note for column in form.relation.columns)])
    return list(dict.fromkeys([*deciding, *filter(is_clause, everything)])), everything


def settings_edit(table: str, before: Mapping[str, str], after: Mapping[str, str]) -> Edit:
    names = sorted(name for name in {*before, *after} if before.get(name) != after.get(name))
    shown = [name for name in names if not any(_DIGESTS.fullmatch(side.get(name, "")) for side in (before, after))]
    old, new = ("; ".join(f"{name}: {side[name]}" for name in shown if name in side) for side in (before, after))
    return Edit(Place(table, None), "rows", None, old or None, new or None, parts=tuple(names))


def _first_line(notes: list[SourceSpan | None], form: Form) -> int | None:
    return next(filter(None, (line_of(note, form) for note in notes)), None)
