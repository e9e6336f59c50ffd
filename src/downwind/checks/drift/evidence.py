"""What the SQL beneath a definition did between two revisions, and what that makes of an edit to its words."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from downwind.meaning import Classification, share_a_thing
from downwind.report.drift import SqlState
from downwind.sql.results import Analysis, Edit, Effect, Place, Shift
from downwind.support.graphs import reachable

_LONGEST_QUOTE = 300
_CHOOSE_ROWS = frozenset({"filter", "grouping"})


class SqlEvidence(NamedTuple):
    """`edit` is the change, which may be in a table upstream."""

    state: SqlState = "unknown"
    edit: Edit | None = None

    @property
    def sides(self) -> tuple[str | None, str | None]:
        return (self.edit.before, self.edit.after) if self.edit else (None, None)

    @property
    def where(self) -> str:
        assert self.edit
        table, column = self.edit.place
        return f"the SQL of {table}.{column}" if column else f"what decides the rows of {table}"

    @property
    def reason(self) -> str:
        before, after = map(_quoted, self.sides)
        return f"{self.where} was {before}, now {after}"


def _quoted(sql: str | None) -> str:
    return "nothing" if not sql else sql if len(sql) <= _LONGEST_QUOTE else f"{sql[:_LONGEST_QUOTE]}…"


def weigh(
    words: Classification | None, sql: SqlEvidence, text: str, *, is_authority: bool = False
) -> Classification | None:
    """One verdict from both; None if neither changed. `text` is what the definition says now.

    Words that are an authority, as a glossary's are, need no SQL to bear them out.
    """
    is_substance = words is not None and words.label in ("BREAKING", "REVIEW")
    if sql.state == "changed":
        if words and is_substance:
            return Classification("BREAKING", (*words.reasons, sql.reason))
        return Classification("REVIEW", (f"{sql.where} changed", *([f'it says "{_quoted(text)}"'] if text else [])))
    if words and is_substance and not is_authority:
        return Classification("REVIEW", words.reasons)
    return words


class SqlChanges:
    """An analysis, read from each place back to the edit behind it."""

    def __init__(self, analysis: Analysis) -> None:
        self._unread = {gap.subject for gap in analysis.gaps}
        self._edits: dict[Place, Edit] = {}
        self._causes: dict[Place, list[Effect]] = {}
        for edit in analysis.edits:
            self._edits.setdefault(_key(edit.place), edit)
        for effect in analysis.effects:
            self._causes.setdefault(_key(effect.target), []).append(effect)
        self._touched: dict[str, list[Place]] = {}
        for place in dict.fromkeys([*self._edits, *self._causes, *map(_key, analysis.affected_columns)]):
            self._touched.setdefault(place.table, []).append(place)

    @property
    def moved_tables(self) -> set[str]:
        """Those in which an edit altered the values of a column."""
        return {place.table for place, edit in self._edits.items() if place.column and self._moves(edit)}

    def of_column(self, place: Place, words: str = "") -> SqlEvidence:
        """Other rows mostly leave a column's meaning as it was, so they count only where its `words` speak of them."""
        touched = self._touched.get(place.table, ())
        own = (edit for edit in self._behind([_key(place)], "column") if edit.place.column)
        rows = self._behind([_key(place), Place(place.table, None)], "column", "rows")
        chosen = (
            edit for edit in rows if edit.parts and _CHOOSE_ROWS.issuperset(edit.parts) and _is_about(edit, words)
        )
        edit = next((edit for edit in chain(own, chosen) if edit.shift == Shift.ALTERS), None)
        return self._evidence(place.table, edit, _key(place) in touched or Place(place.table, None) in touched)

    def of_table(self, table: str, words: str = "") -> SqlEvidence:
        """A table's description says what its rows are. Those of a parent count where its `words` speak of them."""
        rows = (edit for edit in self._behind([Place(table, None)], "rows") if not edit.place.column)
        own = (edit for edit in rows if edit.place.table == table or _is_about(edit, words))
        return self._evidence(table, next((e for e in own if e.shift > Shift.KEEPS), None), table in self._touched)

    def of_metric(self, table: str) -> SqlEvidence:
        """A figure also moves with new rows, and with values that were missing."""
        edits = self._behind(self._touched.get(table, []), "column", "rows")
        edit = next((edit for edit in edits if edit.shift > Shift.KEEPS or edit.place.table == table), None)
        return self._evidence(table, edit, table in self._touched)

    def is_edited(self, table: str) -> bool:
        """In its own definition, and not just upstream."""
        return any(place in self._edits for place in self._touched.get(table, ()))

    def _behind(self, places: list[Place], *ways: str) -> Iterator[Edit]:
        def sources(place: Place) -> list[Place]:
            return [_key(effect.source) for effect in self._causes.get(place, ()) if effect.by in ways]

        edits = filter(None, map(self._edits.get, reachable(places, sources)))
        return filter(self._is_compared, edits)

    def _is_compared(self, edit: Edit) -> bool:
        return edit.kind in ("redefined", "retyped", "rows") and edit.place.table not in self._unread

    def _moves(self, edit: Edit) -> bool:
        return self._is_compared(edit) and edit.shift == Shift.ALTERS

    def _evidence(self, table: str, edit: Edit | None, is_touched: bool) -> SqlEvidence:
        if edit:
            return SqlEvidence("changed", edit)
        return SqlEvidence("unknown" if is_touched or table in self._unread else "same")


def _is_about(edit: Edit, words: str) -> bool:
    """Whether the words name a column or a value that only one side of the edit has."""
    before, after = (set(re.findall(r"[a-z]+", (side or "").lower())) for side in (edit.before, edit.after))
    return bool(words) and share_a_thing(" ".join(before ^ after), words)


def _key(place: Place) -> Place:
    return Place(place.table, place.column and place.column.lower())
