"""What the analysis answers."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Literal, NamedTuple

from msgspec import Struct

from downwind.report import Gap
from downwind.report.review import ChangeKind


class Place(NamedTuple):
    """A column of a table, or with no column, its rows and so all of it."""

    table: str
    column: str | None


class Shift(IntEnum):
    """What an edit does to the values or the rows that were there."""

    KEEPS = 0  # as a cast to text does, or a lookup that is joined on
    ADDS = 1  # new rows, or values where there were none
    REREADS = 2  # they come from other tables, which may hold the same, as when logic moves upstream
    ALTERS = 3


class Edit(Struct, frozen=True):
    """What changed in a table's own definition. `line` is in the head's file, or the base's for a drop.

    For the rows, `parts` says what differs: `source`, `join`, `filter`, `grouping`, or the name of a setting.
    """

    place: Place
    kind: ChangeKind
    to: str | None = None
    before: str | None = None
    after: str | None = None
    line: int | None = None
    parts: tuple[str, ...] = ()
    shift: Shift = Shift.ALTERS


class Effect(Struct, frozen=True):
    """A difference at `source` makes one at `target`: in its values, in which rows exist, or by failing its build.

    Every affected place is an edit's place or the target of an effect whose source is, exactly, another.
    """

    source: Place
    target: Place
    by: Literal["column", "rows", "build"]
    expression: str | None = None


class Failure(NamedTuple):
    """Why a table will not build. It `is_inherited` if that is only because a parent will not."""

    reason: str
    is_inherited: bool = False


class Layout(NamedTuple):
    """A table's columns as a client gets them: in their order, and spelled so. `*` stands for any that are unlisted."""

    before: tuple[str, ...]
    after: tuple[str, ...]


class Analysis(Struct, frozen=True):
    """Two revisions compared. Columns go by their names in the base, and all is sorted.

    `broken` says, for each table that will not build and each descendant of one, why not. `gone` are the affected
    columns that the head no longer has under their names. `compared` counts the tables that were edited or reached.
    `added` are the head's new columns, those that come through a `*` too.
    `differing` are those whose rows, values or list of columns may differ, if only by a new column.
    `layouts` has those of them with the same rows, but another list of columns.
    """

    edits: tuple[Edit, ...]
    effects: tuple[Effect, ...]
    affected_columns: tuple[Place, ...]
    broken: Mapping[str, Failure]
    gaps: tuple[Gap, ...]
    gone: frozenset[Place] = frozenset()
    compared: int = 0
    added: frozenset[Place] = frozenset()
    differing: frozenset[str] = frozenset()
    layouts: Mapping[str, Layout] = {}


class Output(Struct, frozen=True):
    """One column of a query: the places that its values come from, and its SQL."""

    name: str
    inputs: frozenset[Place]
    expression: str
    type: str | None = None


class Trace(Struct, frozen=True):
    """What one query reads. `row_inputs` are the columns that decide which rows exist.

    `stars` are the tables of unknown columns that pass through a `*`, each column under its own name.
    `mentioned` are all the columns that it names, even to no effect: without one of them, it does not run.
    `order` is equal for queries that sort alike, and `sort_inputs` are the columns that they sort by.
    """

    outputs: tuple[Output, ...]
    row_inputs: frozenset[Place]
    stars: frozenset[str] = frozenset()
    mentioned: frozenset[Place] = frozenset()
    order: bytes = b""
    sort_inputs: frozenset[Place] = frozenset()

    @property
    def tables(self) -> set[str]:
        """Those that its values or its rows come from."""
        places = (*self.row_inputs, *(place for output in self.outputs for place in output.inputs))
        return {place.table for place in places} | self.stars
