"""The queries that compare two sides of a model. Each returns only aggregates.

They are written in standard SQL over columns called c0, c1 and so on, so no name from a project is ever put in text.
Rows are paired by grouping the union of the sides, which needs no FULL JOIN and takes a NULL in a key for a value.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

from sqlglot import exp

from downwind.config.settings import MeasureSettings
from downwind.measure.bins import BINS, Range, edges
from downwind.measure.columns import SharedColumn, digest_of, is_drawn
from downwind.measure.compose import Composed, with_ctes
from downwind.measure.guards import GuardedWarehouse
from downwind.sql.parse.parser import parse


class Moments(NamedTuple):
    """Of one column on one side. `mean` and `square`, the mean square, leave out what is not finite."""

    values: int = 0
    mean: float | None = None
    square: float | None = None
    least: Any = None
    greatest: Any = None

    @property
    def deviation(self) -> float | None:
        return None if self.mean is None or self.square is None else math.sqrt(max(self.square - self.mean**2, 0))


class Totals(NamedTuple):
    rows: int
    columns: dict[SharedColumn, Moments]


class PairedColumn(NamedTuple):
    """For each side, `counts` are its bins, or the one count of its distinct values."""

    changed: int
    counts: tuple[tuple[int, ...], tuple[int, ...]]


class Pairing(NamedTuple):
    is_unique: bool
    paired: int
    removed: int
    added: int
    changed: int
    columns: dict[SharedColumn, PairedColumn]


@dataclass(frozen=True)
class Sides:
    """`conditions` say which rows of each side count."""

    models: tuple[Composed, Composed]
    warehouse: GuardedWarehouse
    settings: MeasureSettings
    conditions: tuple[tuple[exp.Expr, ...], tuple[exp.Expr, ...]] = ((), ())

    def where(self, before: exp.Expr, after: exp.Expr) -> "Sides":
        return replace(self, conditions=((*self.conditions[0], before), (*self.conditions[1], after)))

    def sampled(self, by: Sequence[SharedColumn], share: float) -> "Sides":
        return self.where(*(is_drawn(digest_of(self.values(by, side)), share) for side in (0, 1)))

    def values(self, columns: Sequence[SharedColumn], side: int) -> list[exp.Expr]:
        return [column.comparable(side, self.warehouse.dialect) for column in columns]

    def rows(self, side: int, *selected: exp.Expr) -> exp.Select:
        """Without the model's own CTEs."""
        return exp.select(*selected).from_(self.models[side].name).where(*self.conditions[side])

    def totals(self, columns: Sequence[SharedColumn], extremes: bool = False) -> tuple[Totals, Totals]:
        def aggregates(value: str, column: SharedColumn) -> Iterator[str]:
            number = f"CASE WHEN ABS(CAST({value} AS DOUBLE)) < 1e30 THEN CAST({value} AS DOUBLE) END"
            yield f"COUNT({value})"
            yield from (f"AVG({number})", f"AVG({number} * {value})") if column.is_numeric else ("0", "0")
            yield from (f"MIN({value})", f"MAX({value})") if extremes else ("0", "0")

        def moments(column: SharedColumn, values: Any, mean: Any, square: Any, *ends: Any) -> Moments:
            numbers = (float(each) if column.is_numeric and each is not None else None for each in (mean, square))
            return Moments(int(values), *numbers, *(ends if extremes else ()))

        wanted = [each for place, column in enumerate(columns) for each in aggregates(f"c{place}", column)]
        found = [Totals(0, dict.fromkeys(columns, Moments()))] * 2
        for side, rows, *rest in self._run(
            f"SELECT {_list('side', 'COUNT(*)', *wanted)} FROM sides GROUP BY side", columns
        ):
            each = {column: moments(column, *rest[5 * place : 5 * place + 5]) for place, column in enumerate(columns)}
            found[int(side)] = Totals(int(rows), each)
        return found[0], found[1]

    def pair(
        self,
        columns: Sequence[SharedColumn],
        spans: dict[SharedColumn, Range | None],
        *,
        key: Sequence[SharedColumn] = (),
        order: Sequence[SharedColumn] = (),
    ) -> Pairing:
        """Pairs rows by their `key`, or by their place in an `order`, or with neither, not at all.

        Only the columns in `spans` are summarised.
        """
        every = list(dict.fromkeys([*columns, *key, *order]))
        names = {column: f"c{place}" for place, column in enumerate(every)}
        split = ["1 - side", "side"]
        split += [f"CASE WHEN side = {side} THEN {names[column]} END" for column in columns for side in (0, 1)]
        aliases = ["in_base", "in_head", *(f"{side}_{names[column]}" for column in columns for side in ("old", "new"))]
        source = "sides"
        if key or order:
            split = [f"{'SUM' if place < 2 else 'MAX'}({value})" for place, value in enumerate(split)]
            rank = f"ROW_NUMBER() OVER (PARTITION BY side ORDER BY {_list(*_sort_keys(order, names))})"
            ranked = f"(SELECT sides.*, {rank} AS place FROM sides) AS ranked GROUP BY place"
            source = f"sides GROUP BY {_list(*(names[column] for column in key))}" if key else ranked
        pairs = _list(*(f"{value} AS {alias}" for value, alias in zip(split, aliases, strict=True)))

        on_both = "in_base > 0 AND in_head > 0"
        same = {column: self._equal(f"old_{names[column]}", f"new_{names[column]}", column) for column in columns}
        wanted = [*map(_count, ("in_base > 1 OR in_head > 1", on_both, "in_head = 0", "in_base = 0"))]
        wanted.append(_count(on_both, unless=" AND ".join(same.values()) or "1 = 1"))
        shapes = {
            (column, side): _shape(f"{side}_{names[column]}", column, spans[column]) if column in spans else []
            for column in columns
            for side in ("old", "new")
        }
        for column in columns:
            wanted += [_count(on_both, unless=same[column]), *shapes[column, "old"], *shapes[column, "new"]]
        (row,) = self._run(f"SELECT {_list(*wanted)} FROM (SELECT {pairs} FROM {source}) AS pairs", every)

        numbers = (int(number or 0) for number in row)

        def take(many: int) -> tuple[int, ...]:
            return tuple(next(numbers) for _ in range(many))

        repeated, paired, removed, added, changed = take(5)
        each = {c: PairedColumn(next(numbers), (take(n := len(shapes[c, "old"])), take(n))) for c in columns}
        return Pairing(not repeated, paired, removed, added, changed, each)

    def _equal(self, old: str, new: str, column: SharedColumn) -> str:
        tests = [f"{old} = {new}", f"{old} IS NULL AND {new} IS NULL"]
        settings = self.settings
        # A difference between whole numbers is never noise, but a team may still tolerate it.
        is_loosened = settings.tolerance > MeasureSettings().tolerance or settings.absolute_tolerance >= 1
        if column.kind == "number" or (column.is_numeric and is_loosened):
            apart = f"ABS({old} - {new})"
            tests.append(
                f"{apart} < 1e300 AND {apart} <= {settings.tolerance:e} * ABS({old}) + {settings.absolute_tolerance:e}"
            )
        return f"({' OR '.join(tests)})"

    def _run(self, sql: str, columns: Sequence[SharedColumn]) -> list[tuple[Any, ...]]:
        def rows(side: int) -> exp.Select:
            values = (value.as_(f"c{place}") for place, value in enumerate(self.values(columns, side)))
            return self.rows(side, exp.Literal.number(side).as_("side"), *values)

        query = cast(exp.Select, parse(sql)).with_("sides", rows(0).union(rows(1), distinct=False), copy=False)
        for place, selected in enumerate(query.expressions):  # some drivers need every column to have its own name
            selected.replace(exp.alias_(selected, f"a{place}"))
        return self.warehouse.run(with_ctes(query, *self.models)).rows


def _list(*parts: str) -> str:
    return ", ".join(parts)


def _count(condition: str, unless: str = "") -> str:
    return f"SUM(CASE {f'WHEN {unless} THEN 0 ' if unless else ''}WHEN {condition} THEN 1 ELSE 0 END)"


def _shape(value: str, column: SharedColumn, span: Range | None) -> list[str]:
    if not column.is_numeric:
        return [f"COUNT(DISTINCT {value})"]
    if span is None:
        return []
    below = [f"{value} < {edge:.15e}" for edge in edges(span)]
    return [
        _count(below[n] if n < BINS - 1 else f"{value} IS NOT NULL", below[n - 1] if n else "") for n in range(BINS)
    ]


def _sort_keys(order: Sequence[SharedColumn], names: dict[SharedColumn, str]) -> Iterator[str]:
    """Fractions go last, and at first coarsely, so that noise in one does not decide the order of two rows."""
    fractions = [names[column] for column in order if column.kind == "number"]
    yield from (names[column] for column in order if column.kind != "number")
    yield from (f"FLOOR({name} * 1e6 + 0.37)" for name in fractions)
    yield from fractions
