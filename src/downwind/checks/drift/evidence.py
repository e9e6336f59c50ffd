"""What the SQL beneath a definition did over a span, and what that makes of an edit to its words."""

from collections.abc import Iterator
from typing import NamedTuple

from downwind.meaning import Classification
from downwind.report.drift import SqlState
from downwind.sql.results import Analysis, Edit, Effect, Place
from downwind.support.graphs import reachable

_LONGEST_QUOTE = 300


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
    if words and is_substance and sql.state == "same" and not is_authority:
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

    def of_column(self, place: Place) -> SqlEvidence:
        """Other rows may leave a column's meaning as it was, so they show neither a change nor none."""
        touched = self._touched.get(place.table, ())
        edit = next((edit for edit in self._behind([_key(place)], "column") if edit.place.column), None)
        return self._evidence(place.table, edit, _key(place) in touched or Place(place.table, None) in touched)

    def of_table(self, table: str) -> SqlEvidence:
        """A table's description says what its rows are."""
        return self._evidence(table, next(self._behind([Place(table, None)]), None), table in self._touched)

    def of_metric(self, table: str) -> SqlEvidence:
        edit = next(self._behind(self._touched.get(table, []), "column", "rows"), None)
        return self._evidence(table, edit, table in self._touched)

    def is_edited(self, table: str) -> bool:
        """In its own definition, and not just upstream."""
        return any(place in self._edits for place in self._touched.get(table, ()))

    def _behind(self, places: list[Place], *ways: str) -> Iterator[Edit]:
        def sources(place: Place) -> list[Place]:
            return [_key(effect.source) for effect in self._causes.get(place, ()) if effect.by in ways]

        edits = filter(None, map(self._edits.get, reachable(places, sources)))
        return (e for e in edits if e.kind in ("redefined", "retyped", "rows") and e.place.table not in self._unread)

    def _evidence(self, table: str, edit: Edit | None, is_touched: bool) -> SqlEvidence:
        if edit:
            return SqlEvidence("changed", edit)
        return SqlEvidence("unknown" if is_touched or table in self._unread else "same")


def _key(place: Place) -> Place:
    return Place(place.table, place.column and place.column.lower())
