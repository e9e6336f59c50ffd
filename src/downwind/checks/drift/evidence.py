"""What the SQL beneath a definition did between two revisions, and what that makes of an edit to its words."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from downwind.config.settings import DriftSettings
from downwind.meaning import Classification, classify_definition, things_in
from downwind.report.drift import SqlState
from downwind.sql.results import Analysis, Edit, Effect, Place, Shift
from downwind.support.graphs import reachable

_LONGEST_QUOTE = 110  # so that both sides take three lines of a terminal
_WORDS_BEFORE = 3
_CHOOSE_ROWS = frozenset({"filter", "grouping"})
_KEYWORDS = re.compile(r"\b(?:(?:left|right|full|inner|outer|cross|join|case|cast)|(?:order|group|partition) by)\b")
_SENTENCE_END = re.compile(r"(?<=[.;!?])\s+")


class Rewording(NamedTuple):
    """An edit in substance to a description, with the `things` that it is about.

    It `is_pointed` if it would redefine a glossary term. Any other may be only a fuller account of the same.
    """

    things: frozenset[str] = frozenset()
    is_pointed: bool = False

    @classmethod
    def of(cls, before: str, after: str, vocabulary: DriftSettings) -> "Rewording":
        if classify_definition(before, after, vocabulary=vocabulary).label != "BREAKING":
            return cls(things_in(before) ^ things_in(after))
        # "Including tax" and "excluding tax" are about tax, though both name it.
        old, new = (set(_SENTENCE_END.split(text)) for text in (before, after))
        return cls(things_in(" ".join(old ^ new)), is_pointed=True)

    def speaks_of(self, edit: Edit) -> bool:
        """Whether it names a column or a value that only one side of the edit has."""
        if not self.things:
            return False
        before, after = (things_in(_KEYWORDS.sub("", (side or "").lower())) for side in (edit.before, edit.after))
        return not self.things.isdisjoint(before ^ after)

    def is_borne_out_by(self, edit: Edit) -> bool:
        """A refactor also joins anew and reads other tables, so such an edit bears out only words that fit it."""
        is_sure = edit.shift == Shift.ADDS or (edit.shift == Shift.ALTERS and _CHOOSE_ROWS.issuperset(edit.parts))
        return is_sure or self.is_pointed or self.speaks_of(edit)


class SqlEvidence(NamedTuple):
    """`edit` is the change, which may be in a table upstream. `bears_out` is whether it accounts for new words."""

    state: SqlState = "unknown"
    edit: Edit | None = None
    bears_out: bool = False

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
        before, after = map(_quoted, _from_the_difference(*self.sides))
        return f"{self.where} was {before}, now {after}"


def _from_the_difference(*sides: str | None) -> list[str]:
    """Long SQL is cut short, so what both sides start with must not take up the room."""
    words = [(side or "").split(" ") for side in sides]
    shared = next((at for at, pair in enumerate(zip_longest(*words)) if len(set(pair)) > 1), 0)
    start = max(shared - _WORDS_BEFORE, 0) if any(len(side or "") > _LONGEST_QUOTE for side in sides) else 0
    return ["…" * bool(start) + " ".join(each[start:]) for each in words]


def _quoted(sql: str | None) -> str:
    return "nothing" if not sql else sql if len(sql) <= _LONGEST_QUOTE else f"{sql[:_LONGEST_QUOTE]}…"


def weigh(
    words: Classification | None, sql: SqlEvidence, text: str, *, is_authority: bool = False
) -> Classification | None:
    """One verdict from both; None if neither changed. `text` is what the definition says now.

    Words that are an authority, as a glossary's are, need no SQL to bear them out.
    """
    if sql.state == "changed":
        if words and words.is_substance and (sql.bears_out or is_authority):
            return Classification("BREAKING", (*words.reasons, sql.reason))
        return Classification("REVIEW", (f"{sql.where} changed", *([f'it says "{_quoted(text)}"'] if text else [])))
    if words and words.is_substance and not is_authority:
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
        return {
            place.table
            for place, edit in self._edits.items()
            if place.column and self._is_compared(edit) and _moves(edit)
        }

    def of_column(self, place: Place, words: Rewording) -> SqlEvidence:
        """Other rows mostly leave a column's meaning as it was, so they count only where its `words` speak of them."""
        touched, whole = self._touched.get(place.table, ()), Place(place.table, None)
        own = [edit for edit in self._behind([_key(place)], "column") if edit.place.column]
        rows = self._behind([_key(place), whole], "column", "rows") if words.things else ()
        chosen = [edit for edit in rows if edit.parts and _CHOOSE_ROWS.issuperset(edit.parts) and words.speaks_of(edit)]
        return self._evidence(
            place.table, filter(_moves, own + chosen), words, _key(place) in touched or whole in touched
        )

    def of_table(self, table: str, words: Rewording) -> SqlEvidence:
        """A table's description says what its rows are. Those of a parent count where its `words` speak of them."""
        rows = (edit for edit in self._behind([Place(table, None)], "rows") if not edit.place.column)
        own = (edit for edit in rows if edit.place.table == table or words.speaks_of(edit))
        return self._evidence(table, (edit for edit in own if edit.shift > Shift.KEEPS), words, table in self._touched)

    def of_metric(self, table: str) -> SqlEvidence:
        """A figure also moves with new rows, and with values that were missing."""
        edits = self._behind(self._touched.get(table, []), "column", "rows")
        moving = (edit for edit in edits if edit.shift > Shift.KEEPS or edit.place.table == table)
        return self._evidence(table, moving, Rewording(is_pointed=True), table in self._touched)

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

    def _evidence(self, table: str, moving: Iterable[Edit], words: Rewording, is_touched: bool) -> SqlEvidence:
        if edit := max(moving, key=words.is_borne_out_by, default=None):
            return SqlEvidence("changed", edit, words.is_borne_out_by(edit))
        return SqlEvidence("unknown" if is_touched or table in self._unread else "same")


def _moves(edit: Edit) -> bool:
    return edit.shift > Shift.ADDS


def _key(place: Place) -> Place:
    return Place(place.table, place.column and place.column.lower())
