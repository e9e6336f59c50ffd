"""The queries that compare two sides of a model. Each returns only aggregates.

They are written in standard SQL over columns called c0, c1 and so on, so no name from a project is ever put in text.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, cast

from sqlglot import exp

from downwind.config.settings import MeasureSettings
from downwind.measure.tables.bins import Range, edges
from downwind.measure.tables.columns import SharedColumn, digest_of, is_drawn
from downwind.measure.tables.compose import Composed, with_ctes
from downwind.measure.tables.guards import GuardedWarehouse
from downwind.sql.parse.parser import parse
from downwind.support.batches import batches

# Round numbers are common, and noise would push them across an edge that lay at 0 or at a half.
_OFF_THE_GRID = 0.37

# A numeric column takes 25 aggregates and 2 kB. Redshift selects 1,600 at most, and Athena takes 262 kB of SQL.
_MOST_SUMMARISED = 50
_MOST_COMPARED = 250  # with no summary, it takes one aggregate and a third of that SQL

_AGES = ("old", "new")
_SIDES = "(SELECT * FROM olds UNION ALL SELECT * FROM news) AS sides"


class Moments(NamedTuple):
    """Of one column on one side. `mean` and `square`, the mean square, are of the values that are `finite`."""

    values: int = 0
    varies: bool = False
    finite: int = 0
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
    """`changed` counts the pairs that differ in any column, and is None if too many columns differ for one query."""

    is_unique: bool
    paired: int
    removed: int
    added: int
    changed: int | None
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
        return self.where(*(is_drawn(digest_of(self.hashable(by, side)), share) for side in (0, 1)))

    def comparable(self, columns: Sequence[SharedColumn], side: int) -> list[exp.Expr]:
        return [column.comparable(side, self.warehouse.dialect) for column in columns]

    def hashable(self, columns: Sequence[SharedColumn], side: int) -> list[exp.Expr]:
        return [column.hashable(side, self.warehouse.dialect) for column in columns]

    def rows(self, side: int, *selected: exp.Expr) -> exp.Select:
        """Without the model's own CTEs."""
        rows = (
            exp.select(*(value.copy() for value in selected))
            .from_(self.models[side].name)
            .where(*self.conditions[side])
        )
        for column in rows.find_all(exp.Column):  # ClickHouse would take a bare name for one of our aliases
            column.set("table", exp.to_identifier(self.models[side].name))
        return rows

    def totals(self, columns: Sequence[SharedColumn], extremes: bool = False) -> tuple[Totals, Totals]:
        olds, news = zip(*(self._totals(batch, extremes) for batch in _batches(columns)), strict=True)
        return Totals(olds[0].rows, _merged(olds)), Totals(news[0].rows, _merged(news))

    def _totals(self, columns: Sequence[SharedColumn], extremes: bool) -> tuple[Totals, Totals]:
        def aggregates(value: str, column: SharedColumn) -> Iterator[str]:
            number = _if_finite(value, f"CAST({value} AS DOUBLE)")
            yield from (f"COUNT({value})", varies(value, column, self.settings))
            of_numbers = f"COUNT({number})", f"AVG({number})", f"AVG({number} * {value})"
            yield from of_numbers if column.is_numeric else ("0", "0", "0")
            yield from (f"MIN({value})", f"MAX({value})") if extremes else ("0", "0")

        def moments(column: SharedColumn, values: Any, varied: Any, finite: Any, *rest: Any) -> Moments:
            mean, square = (float(each) if column.is_numeric and each is not None else None for each in rest[:2])
            return Moments(int(values), bool(varied), int(finite), mean, square, *(rest[2:] if extremes else ()))

        wanted = [each for place, column in enumerate(columns) for each in aggregates(f"c{place}", column)]
        found, width = [Totals(0, dict.fromkeys(columns, Moments()))] * 2, len(Moments._fields)
        sql = f"SELECT {_list('side', 'COUNT(*)', *wanted)} FROM {_SIDES} GROUP BY side"
        for side, rows, *rest in self._run(sql, columns, SharedColumn.value):
            each = {column: moments(column, *rest[width * at : width * (at + 1)]) for at, column in enumerate(columns)}
            found[int(side)] = Totals(int(rows), each)
        return found[0], found[1]

    def pair(
        self,
        columns: Sequence[SharedColumn],
        spans: dict[SharedColumn, Range | None],
        *,
        key: Sequence[SharedColumn] = (),
        order: Sequence[SharedColumn] = (),
        sizes: tuple[int, int] | None = None,
    ) -> Pairing:
        """Pairs rows by their `key`, or by their place in an `order`, or with neither, not at all.

        Only the columns in `spans` are summarised. `sizes` are the rows of each side, if those are known.
        """
        parts = [self._pair(batch, spans, key, order, sizes) for batch in _batches(columns)]
        found = parts[0]._replace(changed=max(part.changed or 0 for part in parts), columns=_merged(parts))
        if found.changed == found.paired or sum(bool(part.changed) for part in parts) < 2:
            return found
        moved = [column for column in columns if found.columns[column].changed]
        in_any = self._pair(moved, {}, key, order, sizes).changed if len(moved) <= _MOST_COMPARED else None
        return found._replace(changed=in_any)

    def _pair(
        self,
        columns: Sequence[SharedColumn],
        spans: dict[SharedColumn, Range | None],
        key: Sequence[SharedColumn],
        order: Sequence[SharedColumn],
        sizes: tuple[int, int] | None,
    ) -> Pairing:
        every = list(dict.fromkeys([*columns, *key, *order]))
        names = {column: f"c{place}" for place, column in enumerate(every)}
        values, keys = [names[column] for column in columns], [names[column] for column in key]
        if key and sizes and self.warehouse.dialect == "duckdb":
            pairs = _joined(values, keys, sum(sizes) + 1)
        else:
            pairs, sizes = _grouped(values, keys, list(_sort_keys(order, names))), None

        on_both = "in_base > 0 AND in_head > 0"
        same = {c: _equal(f"old_{names[c]}", f"new_{names[c]}", c, self.settings) for c in columns}
        wanted = [*map(_count, ("in_base > 1 OR in_head > 1", on_both, "in_head = 0", "in_base = 0"))]
        wanted.append(_count(on_both, unless=" AND ".join(same.values()) or "1 = 1"))
        shapes = {
            (column, side): _shape(f"{side}_{names[column]}", column, spans[column]) if column in spans else []
            for column in columns
            for side in _AGES
        }
        for column in columns:
            wanted += [_count(on_both, unless=same[column]), *shapes[column, "old"], *shapes[column, "new"]]
        (row,) = self._run(f"SELECT {_list(*wanted)} FROM ({pairs}) AS pairs", every, SharedColumn.comparable)

        numbers = (int(number or 0) for number in row)

        def take(many: int) -> tuple[int, ...]:
            return tuple(next(numbers) for _ in range(many))

        def counts(column: SharedColumn) -> tuple[int, ...]:
            return tuple(upto - below for below, upto in pairwise((0, *take(len(shapes[column, "old"])))))

        repeated, paired, removed, added, changed = take(5)
        each = {c: PairedColumn(next(numbers), (counts(c), counts(c))) for c in columns}
        fans_out = sizes is not None and (paired + removed, paired + added) != sizes
        return Pairing(not (repeated or fans_out), paired, removed, added, changed, each)

    def is_unique_at_the_base(self, key: Sequence[SharedColumn]) -> bool:
        names = _list(*(f"c{place}" for place in range(len(key))))
        return not self._run(
            f"SELECT 1 FROM olds GROUP BY {names} HAVING COUNT(*) > 1 LIMIT 1", key, SharedColumn.comparable
        )

    def changed_keys(self, columns: Sequence[SharedColumn], key: Sequence[SharedColumn]) -> exp.Select:
        """A subquery: the digest of the key of each row that comes, goes or differs in these columns."""
        values, keys = ([f"{letter}{at}" for at in range(len(part))] for letter, part in (("c", columns), ("k", key)))
        same = " AND ".join(
            _equal(f"old_{v}", f"new_{v}", c, self.settings) for v, c in zip(values, columns, strict=True)
        )
        pairs = cast(exp.Select, parse(_grouped(values, keys, []))).select(*keys)
        rows = [
            self.rows(
                side,
                exp.Literal.number(side).as_("side"),
                *map(exp.alias_, [*self.comparable(columns, side), *self.hashable(key, side)], [*values, *keys]),
            )
            for side in (0, 1)
        ]
        pairs = pairs.from_(exp.union(*rows, distinct=False).subquery("sides"))
        differs = parse(f"CASE WHEN in_base = 1 AND in_head = 1 AND {same} THEN 0 ELSE 1 END = 1")
        return exp.select(digest_of([exp.column(name) for name in keys])).from_(pairs.subquery("pairs")).where(differs)

    def _run(
        self, sql: str, columns: Sequence[SharedColumn], written: Callable[[SharedColumn, int, str], exp.Expr]
    ) -> list[tuple[Any, ...]]:
        def rows(side: int) -> exp.Select:
            values = (written(column, side, self.warehouse.dialect).as_(f"c{at}") for at, column in enumerate(columns))
            return self.rows(side, exp.Literal.number(side).as_("side"), *values)

        query = cast(exp.Select, parse(sql))
        # Some drivers need every column to have a name of its own.
        query.set("expressions", [each.as_(f"a{place}", copy=False) for place, each in enumerate(query.expressions)])
        query.with_("olds", rows(0), copy=False).with_("news", rows(1), copy=False)
        return self.warehouse.run(with_ctes(query, *self.models)).rows


def _batches(columns: Sequence[SharedColumn]) -> list[Sequence[SharedColumn]]:
    """With no column, there are still rows to count."""
    return [*batches(columns, _MOST_SUMMARISED)] or [()]


def _merged(parts: Sequence[Totals] | Sequence[Pairing]) -> dict[SharedColumn, Any]:
    return {column: found for part in parts for column, found in part.columns.items()}


def varies(value: str, column: SharedColumn, settings: MeasureSettings) -> str:
    """An aggregate that is 1 if the column has two finite values which a comparison would tell apart, else 0."""
    real = _if_finite(value, value) if column.kind in ("float", "decimal") else value
    return f"CASE WHEN {_equal(f'MIN({real})', f'MAX({real})', column, settings)} THEN 0 ELSE 1 END"


def _if_finite(value: str, then: str) -> str:
    """The bound keeps a sum of squares from overflowing."""
    return f"CASE WHEN ABS(CAST({value} AS DOUBLE)) < 1e30 THEN {then} END"


def _equal(old: str, new: str, column: SharedColumn, settings: MeasureSettings) -> str:
    tests = [f"{old} = {new}", f"{old} IS NULL AND {new} IS NULL"]
    apart = f"ABS({old} - {new})"
    is_near = f"{apart} < 1e300 AND {apart} <= {settings.tolerance:e} * ABS({old}) + {settings.absolute_tolerance:e}"
    # A difference between exact numbers is never noise, but a team may still tolerate it.
    if column.is_numeric and (settings.tolerance > MeasureSettings().tolerance or settings.absolute_tolerance >= 1):
        tests.append(is_near)
    elif column.kind == "float":  # below 1e15 it holds whole numbers, such as ids and times, exactly
        tests.append(f"{is_near} AND (ABS({old}) >= 1e15 OR {old} <> FLOOR({old}) OR {new} <> FLOOR({new}))")
    return f"({' OR '.join(tests)})"


def _grouped(values: list[str], keys: list[str], order: list[str]) -> str:
    """Grouping the union needs no FULL JOIN, takes a NULL in a key for a value, and is never quadratic."""
    split = {"in_base": "1 - side", "in_head": "side"}
    split |= {f"{age}_{v}": f"CASE WHEN side = {side} THEN {v} END" for v in values for side, age in enumerate(_AGES)}
    if not (keys or order):
        return f"SELECT {_list(*(f'{sql} AS {name}' for name, sql in split.items()))} FROM {_SIDES}"
    merged = _list(*(f"{'SUM' if name.startswith('in_') else 'MAX'}({sql}) AS {name}" for name, sql in split.items()))
    if keys:
        return f"SELECT {merged} FROM {_SIDES} GROUP BY {_list(*keys)}"
    ranked = f"SELECT sides.*, ROW_NUMBER() OVER (PARTITION BY side ORDER BY {_list(*order)}) AS place FROM {_SIDES}"
    return f"SELECT {merged} FROM ({ranked}) AS ranked GROUP BY place"


def _joined(values: list[str], keys: list[str], limit: int) -> str:
    """The same pairs in a third of the time, on DuckDB. The limit stops a key that does not hold from fanning out."""
    sides = (f"{age}s.{value} AS {age}_{value}" for value in values for age in _AGES)
    selected = _list("COALESCE(1 - olds.side, 0) AS in_base", "COALESCE(news.side, 0) AS in_head", *sides)
    same_key = " AND ".join(f"olds.{key} IS NOT DISTINCT FROM news.{key}" for key in keys)
    return f"SELECT {selected} FROM olds FULL JOIN news ON {same_key} LIMIT {limit}"


def _list(*parts: str) -> str:
    return ", ".join(parts)


def _count(condition: str, unless: str = "") -> str:
    skipped = f"WHEN {unless} THEN NULL " if unless else ""
    return f"COUNT(CASE {skipped}WHEN {condition} THEN 1 END)"


def _shape(value: str, column: SharedColumn, span: Range | None) -> list[str]:
    """Bins are counted cumulatively."""
    if not column.is_numeric:
        return [f"COUNT(DISTINCT {value})"]
    return [*(_count(f"{value} < {edge:.15e}") for edge in edges(span)), f"COUNT({value})"] if span else []


def _sort_keys(order: Sequence[SharedColumn], names: dict[SharedColumn, str]) -> Iterator[str]:
    """Fractions go last, and at first coarsely, so that noise in one does not decide the order of two rows."""
    fractions = [names[column] for column in order if column.kind == "float"]
    yield from (names[column] for column in order if column.kind != "float")
    yield from (f"FLOOR({name} * 1e6 + {_OFF_THE_GRID})" for name in fractions)
    yield from fractions
