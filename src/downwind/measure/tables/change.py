"""Measures each model that a change affects, with nothing built."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from difflib import SequenceMatcher
from functools import cache, cached_property
from pathlib import Path
from threading import Lock

from sqlglot import exp

from downwind.config.settings import MeasuredTableSettings, MeasureSettings
from downwind.errors import ConfigError, DownwindError, InputError
from downwind.measure.tables.columns import SharedColumn, columns_of
from downwind.measure.tables.compare import Comparison
from downwind.measure.tables.compose import Composed, Composer
from downwind.measure.tables.guards import GuardedWarehouse
from downwind.measure.tables.keys import KeyFinder
from downwind.measure.tables.sides import Sides
from downwind.project.metrics import is_semantic_name
from downwind.project.nodes import Revisions
from downwind.project.readers.dbt.configuration.configs import STATEMENTS
from downwind.report.measure import Measurement
from downwind.sql.clock import may_vary
from downwind.sql.results import Analysis
from downwind.sql.revision import Table
from downwind.support.durations import parse_duration
from downwind.support.graphs import reachable
from downwind.support.patterns import fits
from downwind.support.progress import progress
from downwind.support.threads import thread_pool
from downwind.warehouse import Warehouse

_STAR = re.compile(r"(?:select|distinct|,|\.)\s*\*|\bcolumns\s*\(|\bnatural\b", re.IGNORECASE)


@dataclass(frozen=True)
class MeasuredTable:
    """`shared` has the columns of both sides, and `lost` those of the base alone, all in lower case.

    `blind_spot` says what part of the change the measurement cannot show, and `guess` what was run that a real
    build may do otherwise.
    """

    measurement: Measurement
    comparison: Comparison
    shared: dict[str, SharedColumn]
    lost: frozenset[str]
    blind_spot: str | None
    guess: str | None

    @property
    def moving(self) -> set[str]:
        return {column.name.lower() for column in self.measurement.columns if column.differs or column.unstable}

    def has_same_nulls(self, column: str) -> bool:
        found = next((each for each in self.measurement.columns if each.name.lower() == column), None)
        if not found or found.nulls_before != found.nulls_after:
            return False
        return not (found.nulls_before and found.differs) or self.comparison.has_same_nulls(self.shared[column])

    def is_same(self, column: str | None) -> bool:
        """Whether no difference showed in this column, or in the whole table. What that proves is for `Evidence`."""
        found = self.measurement
        if column is None:
            return found.rows_before == found.rows_after and not (self.lost or self.moving)
        return column.lower() in {each.name.lower() for each in found.columns} - self.moving


@dataclass
class MeasuredChange:
    """`catalogued` gives the name that a catalog has for a table of the project."""

    revisions: Revisions
    analysis: Analysis
    warehouse: Warehouse
    settings: MeasureSettings
    now: datetime
    show_values: bool = False
    catalogued: Callable[[str], tuple[str, ...] | None] = lambda name: None
    period: str = "month"
    folder: Path = Path()

    def __post_init__(self) -> None:
        self._reading = Lock()  # a project renders and binds lazily, on one thread at a time
        self._stored = cache(self._stored_name)
        self._composers = {side: self._composer(side) for side in ("base", "head", "again")}
        self._keys = KeyFinder(self.revisions.base)

    @cached_property
    def models(self) -> list[str]:
        return measurable(self.revisions, self.analysis)

    def composed(self, model: str, sql: str | None = None) -> tuple[Composed, Composed]:
        """The base and the head, for queries to run on `guarded`. Raises DownwindError if either cannot be run."""
        base, head = (self._composers[side].compose(model, sql) for side in ("base", "head"))
        self.guarded.admit(head)
        return base, head

    @cached_property
    def guarded(self) -> GuardedWarehouse:
        def trusted() -> Iterator[Composed]:
            for model in self.models:
                try:
                    yield self._composers["base"].compose(model)
                except DownwindError:
                    continue  # reported when its turn comes

        return GuardedWarehouse(self.warehouse, trusted(), self.settings.max_gigabytes, self.show_values)

    def measure(self) -> dict[str, MeasuredTable | DownwindError]:
        def attempt(model: str) -> MeasuredTable | DownwindError:
            try:
                return self._measure(model)
            except DownwindError as error:
                return error

        tables = [model for model in self.models if not is_semantic_name(model)]
        found = {}
        with thread_pool(self.settings.concurrency) as pool, progress("Measuring", len(tables)) as advance:
            for model, result in zip(tables, pool.map(attempt, tables), strict=True):
                found[model] = result
                advance(1)
        return found

    def measure_query(self, name: str, sql: str) -> MeasuredTable:
        """A query over the project's tables. No key is known, so the columns that stay tell its rows apart."""
        found = self._measure(name, sql)
        found.comparison.anchors = [column for key, column in found.shared.items() if key not in found.moving]
        return found

    def _measure(self, model: str, sql: str | None = None) -> MeasuredTable:
        with self._reading:
            base, head = self.composed(model, sql)
            computed = self._computed(base.tables)
            texts = [sql or "", *(query.sql for table in computed for query in table.queries[:1])]
            again = self._composers["again"].compose(model, sql) if any(map(may_vary, texts)) else None
            blind_spot, guess = self._blind_spot(computed), self._guess(base, head)
        before, after = columns_of(base, self.guarded), columns_of(head, self.guarded)
        shared = {name: SharedColumn(column, after[name]) for name, column in before.items() if name in after}
        named = self._affected.get(model, {None})
        affected = [name for name in shared if None in named or name in named]
        own = self._settings_of(model)
        if unknown := [name for name in (*own.key, own.time_column) if name and name.lower() not in shared]:
            raise ConfigError(f"[measure.tables] names {unknown[0]}, which is not on both sides.", "Correct the name.")
        with self._reading:
            key = [name.lower() for name in own.key] or self._keys.key(model, list(shared), affected)
        sides, window = Sides((base, head), self.guarded, self.settings), None
        if own.window and own.time_column:
            sides = self._recent(sides, shared[own.time_column.lower()], own.window)
            window = f"the last {own.window} of {own.time_column}"
        comparison = Comparison(
            model,
            sides,
            columns=[shared[name] for name in affected],
            anchors=[column for name, column in shared.items() if name not in affected],
            key=[shared[name] for name in key],
            window=window,
            show_values=self.show_values,
        )
        if again:
            comparison = self._with_unstable_columns(comparison, again)
        measurement = comparison.measure()
        return MeasuredTable(measurement, comparison, shared, frozenset(before.keys() - after), blind_spot, guess)

    def _with_unstable_columns(self, comparison: Comparison, again: Composed) -> Comparison:
        """Compares the base with itself, to learn which columns differ for no reason."""
        sides = comparison.sides
        twice = replace(sides, models=(sides.models[0], again), conditions=(sides.conditions[0],) * 2)
        twins = {SharedColumn(c.before, c.before): c for c in (*comparison.anchors, *comparison.columns)}
        key = [SharedColumn(column.before, column.before) for column in comparison.key]
        control = Comparison(comparison.model, twice, list(twins), key=key).measure()
        if control.rows_added or control.rows_removed:
            comparison = replace(comparison, key=())
            control = Comparison(comparison.model, twice, list(twins)).measure()
        if control.rows_before != control.rows_after:
            raise InputError("Its rows are chosen at random, so two runs of the base already differ.")
        unstable = {column for column, found in zip(twins.values(), control.columns, strict=True) if found.differs}
        return replace(comparison, unstable=unstable, anchors=[c for c in comparison.anchors if c not in unstable])

    def _recent(self, sides: Sides, column: SharedColumn, window: str) -> Sides:
        start = exp.Literal.string(f"{self.now.astimezone(UTC) - parse_duration(window):%Y-%m-%d}")
        since = exp.cast(start, "date") if self.warehouse.engine.typed_literals else start
        return sides.where(*(exp.GTE(this=side.reference, expression=since.copy()) for side in column))

    def _settings_of(self, model: str) -> MeasuredTableSettings:
        keys = [key for key in self.settings.tables if fits(model, key)]
        closest = max(keys, key=lambda key: ("*" not in key, len(key)), default=None)
        return MeasuredTableSettings() if closest is None else self.settings.tables[closest]

    @cached_property
    def _affected(self) -> dict[str, set[str | None]]:
        return _affected_columns(self.analysis)

    def _composer(self, side: str) -> Composer:
        revisions, checkout = self.revisions, self.revisions.checkout
        project = revisions.head if side == "head" else revisions.base
        files = (checkout.head if side == "head" else checkout.base) if checkout else None
        engine, describe = self.warehouse.engine, cache(self._stored_columns)
        return Composer(side, project, self._stored, engine, self.now, files, self.period, self.folder, describe)

    def _stored_columns(self, table: exp.Table) -> list[str]:
        guarded = GuardedWarehouse(self.warehouse, (), self.settings.max_gigabytes, self.show_values)
        return list(guarded.describe(exp.select("*").from_(table)).columns)

    def _stored_name(self, name: str) -> tuple[str, ...] | None:
        """None for what is inlined. That is the same on both sides, so a stale table cannot pass for a change."""
        node = self.revisions.base.node(name)
        if node is None or node.materialized == "ephemeral" or name in self._touched:
            return None
        return (self.catalogued(name) if "schema" in node.relation.guessed else None) or node.relation.parts

    @cached_property
    def _touched(self) -> set[str]:
        """The tables that are edited or affected, and those that pass their columns on through a `*`."""
        base, head = self.revisions.base, self.revisions.head

        def passing_on(name: str) -> Iterator[str]:
            for table in filter(None, map(head.table, head.readers(name))):
                if name in table.reads and any(_STAR.search(query.sql) for query in table.queries):
                    yield table.name

        edited = {name for name in self.revisions.edited if _content(base.table(name)) != _content(head.table(name))}
        reshaped = {edit.place.table for edit in self.analysis.edits if edit.kind in ("added", "dropped", "renamed")}
        return {*edited, *self._affected, *reachable(sorted(reshaped), passing_on)}

    def _computed(self, inlined: Iterable[str]) -> list[Table]:
        """The base's tables whose SQL runs when a model's does: those that are inlined, and views."""
        base = self.revisions.base

        def parents(name: str) -> Iterator[str]:
            table = base.table(name)
            for node in filter(None, map(base.node, sorted(table.reads if table else ()))):
                if node.kind == "model" and (node.materialized in (None, "view") or not self._stored(node.name)):
                    yield node.name

        return list(filter(None, map(base.table, reachable(inlined, parents))))

    def _blind_spot(self, computed: list[Table]) -> str | None:
        for before in computed:
            after = self.revisions.head.table(before.name)
            if after and _beyond_a_full_refresh(before) != _beyond_a_full_refresh(after):
                return (
                    f"The change to {before.name} goes beyond the query of a full refresh, which is all that was run."
                )
        return None

    def _guess(self, base: Composed, head: Composed) -> str | None:
        for project, composed in ((self.revisions.base, base), (self.revisions.head, head)):
            for table in filter(None, map(project.table, composed.tables)):
                if default := next((call for query in table.queries for call in query.defaults), None):
                    return f"{table.name} ran with the default of {default}, which may be another in a real build"
                if not table.settings.keys().isdisjoint(STATEMENTS):
                    return f"{table.name} has a hook that may change values, and was not run"
        return None


def measurable(revisions: Revisions, analysis: Analysis) -> list[str]:
    """The affected tables that both sides build, and the metrics that both define."""
    nodes = (
        (name, revisions.base.node(name), revisions.head.node(name)) for name in sorted(_affected_columns(analysis))
    )
    kinds = ("model", "seed", "snapshot", "metric")
    return [name for name, old, new in nodes if old and new and new.kind in kinds and name not in analysis.broken]


def _affected_columns(analysis: Analysis) -> dict[str, set[str | None]]:
    found: dict[str, set[str | None]] = {}
    for table, column in (*analysis.affected_columns, *(effect.target for effect in analysis.effects)):
        found.setdefault(table, set()).add(column and column.lower())
    for edit in analysis.edits:
        if edit.kind == "rows":
            found.setdefault(edit.place.table, set()).add(None)
    return found


def _content(table: Table | None) -> object:
    return table and ([query.sql for query in table.queries], [column.contents for column in table.columns])


def _beyond_a_full_refresh(table: Table) -> object:
    """Its hooks and strategy, and the words by which each other kind of run departs from the first."""
    first, *others = [query.sql.split() for query in table.queries] or [[]]
    departures = [
        [
            (first[a:b], other[c:d])
            for tag, a, b, c, d in SequenceMatcher(None, first, other).get_opcodes()
            if tag != "equal"
        ]
        for other in others
    ]
    return {key: value for key, value in table.settings.items() if key != "number of rows"}, departures
