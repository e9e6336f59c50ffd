"""Differences between terms, put back into the author's own SQL."""

from collections.abc import Collection, Iterable, Sequence

from sqlglot import exp

from downwind.sql.dialects import Language
from downwind.sql.relations import Attribute, Note
from downwind.sql.results import Place

_LONGEST = 2000
_MOST_PIECES = 3


def text_of(note: Note, language: Language) -> str:
    if isinstance(note.node, str):
        return note.node
    node = note.node.this if isinstance(note.node, exp.Alias) else note.node
    text = language.sql(node).strip()
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 3]}..."


def definition(column: Attribute) -> Note | None:
    """Where a column is computed, behind any CTEs that only hand it on."""
    note = column.note
    while note and _hands_on(note) and note.uses and (note.uses[0].node or note.uses[0].uses):
        note = note.uses[0]
    return note


def expression_of(column: Attribute, language: Language) -> str:
    note = definition(column)
    is_written = note is not None and not isinstance(note.node, exp.Table | exp.Join | str)
    return text_of(note, language) if note and is_written else column.name


def _hands_on(note: Note) -> bool:
    if isinstance(note.node, str):
        return not note.node
    first = note.uses[0].node if note.uses else None
    return isinstance(note.node.unalias(), exp.Column) and not isinstance(first, exp.Table | exp.Join)


def pieces(roots: Iterable[Note | None]) -> list[Note]:
    """All the SQL behind some notes, each piece after those that it builds on."""
    ordered: list[Note] = []
    seen: set[Note] = set()
    stack = [(note, False) for note in roots if note][::-1]
    while stack:
        note, is_expanded = stack.pop()
        if is_expanded:
            ordered.append(note)
        elif note not in seen:
            seen.add(note)
            stack += [(note, True), *((used, False) for used in reversed(note.uses))]
    return [note for note in ordered if note.node]


def unmatched(ours: Sequence[Note], theirs: Sequence[Note], language: Language) -> list[Note]:
    """The pieces that the other side has neither in meaning nor in wording."""
    terms = {note.term for note in theirs}
    different = [note for note in ours if note.term not in terms]
    own_terms = {note.term for note in ours}
    texts = {text_of(note, language).lower() for note in theirs if note.term not in own_terms} if different else set()
    reworded = [note for note in different if not _is_worded_as(note, texts, theirs, language)]
    return ([note for note in reworded if not _hands_on(note) or not note.uses] or reworded)[:_MOST_PIECES]


def _is_worded_as(note: Note, texts: Collection[str], theirs: Sequence[Note], language: Language) -> bool:
    return text_of(note, language).lower() in texts and any(other.node == note.node for other in theirs)


def joined(notes: Sequence[Note], language: Language) -> str | None:
    return "; ".join(dict.fromkeys(text_of(note, language) for note in notes)) or None


def clause_reading(place: Place, notes: Iterable[Note], language: Language) -> str | None:
    """The first filter, join or grouping that reads a place."""
    readers = (note for note in notes if place in note.term.reads and note.node)
    return next((text_of(note, language) for note in readers if _is_clause(note)), None)


def _is_clause(note: Note) -> bool:
    return isinstance(note.node, str) or not (note.node.arg_key == "expressions" or isinstance(note.node, exp.Table))
