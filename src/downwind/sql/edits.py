"""Differences, worded as edits: both expressions and the line."""

from collections.abc import Mapping

from downwind.sql.dialects import Language
from downwind.sql.differences import Pair
from downwind.sql.explain import definition, expression_of, joined, pieces, unmatched
from downwind.sql.forms import line_of
from downwind.sql.queries import Form
from downwind.sql.relations import Note
from downwind.sql.results import Edit, Place


def column_edit(table: str, pair: Pair, old_form: Form, new_form: Form, language: Language) -> Edit:
    old, new, kind = pair
    place = Place(table, old.name)
    if new is None:
        return Edit(place, "dropped", before=expression_of(old, language), line=line_of(definition(old), old_form))
    if kind == "added":
        return Edit(place, kind, after=expression_of(new, language), line=line_of(definition(new), new_form))
    before, after = expression_of(old, language), expression_of(new, language)
    if kind == "renamed":
        return Edit(place, kind, new.name, before, after, line_of(new.note, new_form))
    olds, news = pieces([old.note]), pieces([new.note])
    gone, come = unmatched(olds, news, language), unmatched(news, olds, language)
    if gone and come:
        before, after = joined(gone, language) or before, joined(come, language) or after
    elif before == after:
        before, after = _with(before, gone, language), _with(after, come, language)
    if not olds and not news:
        before, after = (each.term.label if each.term.op == "cast" else None for each in (old, new))
    line = _first_line([*come, definition(new), new.note], new_form)
    is_retyped = kind == "retyped"
    return Edit(
        place, "retyped" if is_retyped else "redefined", new.term.type if is_retyped else None, before, after, line
    )


def _with(expression: str, notes: list[Note], language: Language) -> str:
    return f"{expression}, with {joined(notes, language)}" if notes else expression


def rows_edit(table: str, old_form: Form, new_form: Form, language: Language) -> Edit:
    olds, news = pieces(old_form.relation.notes), pieces(new_form.relation.notes)
    gone, come = unmatched(olds, news, language), unmatched(news, olds, language)
    line = _first_line([*come], new_form) or _first_line([*gone], old_form)
    return Edit(Place(table, None), "rows", None, joined(gone, language), joined(come, language), line)


def settings_edit(table: str, before: Mapping[str, str], after: Mapping[str, str]) -> Edit:
    names = sorted(name for name in {*before, *after} if before.get(name) != after.get(name))
    old, new = ("; ".join(f"{name}: {side[name]}" for name in names if name in side) for side in (before, after))
    return Edit(Place(table, None), "rows", None, old or None, new or None)


def _first_line(notes: list[Note | None], form: Form) -> int | None:
    return next(filter(None, (line_of(note, form) for note in notes)), None)
