"""The queries about keys: which of them repeat, and how many rows each finds in a join. No key leaves the database."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from sqlglot import exp

from downwind.warehouse.history import ColumnSummary
from downwind.warehouse.probes import Probe, ProbedTable
from downwind.warehouse.summaries import SummedColumn, quoted, respelled

_TIME, _ROWS = "downwind_time", "downwind_rows"


class KeyPart(NamedTuple):
    column: str
    respellings: tuple[str, ...] = ()

    def value(self, table: str | None = None) -> exp.Expr:
        return respelled(quoted(self.column, table), self.respellings)


class Matches(NamedTuple):
    """A day's `rows` that have a key, those that find a row, and all the rows that they find.

    `shapes` sum up how the keys look: their length, and whether they are in capitals or in small letters.
    """

    rows: int
    matched: int
    found: int
    shapes: tuple[ColumnSummary, ...]


def repeats_query(relation: ProbedTable, key: Sequence[str]) -> exp.Select:
    """The keys that repeat. NULL is no key."""
    return _by_key(relation, list(map(KeyPart, key))).having(exp.Count(this=exp.Star()) > 1)


def surplus(relation: ProbedTable, key: Sequence[str]) -> tuple[int, int]:
    """The rows that repeat the key of another, and all that have a key."""
    if len(key) == 1:  # in PostgreSQL, several times as fast as grouping
        different = exp.Count(this=exp.Distinct(expressions=[quoted(key[0])]))
        query = relation.select(exp.Count(this=quoted(key[0])), different)
    else:
        keys = _by_key(relation, list(map(KeyPart, key))).subquery("grouped")
        query = exp.select(exp.Sum(this=quoted(_ROWS)), exp.Count(this=exp.Star())).from_(keys)
    rows, keys_in_all = (int(number or 0) for number in relation.warehouse.run(query).rows[0])
    return rows - keys_in_all, rows


def surplus_by_day(probe: Probe, key: Sequence[str]) -> dict[date, int]:
    """A key's surplus rows count for the day of its newest."""
    newest = exp.Max(this=quoted(probe.column)).as_(_TIME, quoted=True)
    repeats = repeats_query(probe.since(probe.first_day), key).select(newest)
    days = replace(_over(probe, repeats), value=_ROWS).days()
    return {day: round(bucket.value) - bucket.rows for day, bucket in days.items()}


def matches_by_day(
    probe: Probe, left: Sequence[KeyPart], other: ProbedTable, right: Sequence[KeyPart]
) -> dict[date, Matches]:
    rows = _keyed(probe.since(probe.first_day), left).select(quoted(probe.column).as_(_TIME, quoted=True))
    keys = [_alias(place) for place in range(len(left))]
    shapes = {f"shape_{place}": shape for place, shape in enumerate(_shapes([quoted(key, "l") for key in keys]))}
    # ClickHouse fills the missing side of a join with zeros.
    found = exp.Nullif(this=quoted(_ROWS, "r"), expression=exp.convert(0))
    joined = (
        exp.select(
            quoted(_TIME, "l"), found.as_(_ROWS, quoted=True), *(s.as_(name, quoted=True) for name, s in shapes.items())
        )
        .from_(rows.subquery(exp.to_identifier("l", quoted=True)))
        .join(
            _by_key(other, right).subquery(exp.to_identifier("r", quoted=True)),
            on=[quoted(key, "l").eq(quoted(key, "r")) for key in keys],
            join_type="left",
        )
    )
    summed = tuple(SummedColumn(name, "number") for name in (_ROWS, *shapes))
    matches = {}
    for day, bucket in replace(_over(probe, joined), columns=summed).days().items():
        hits, *looks = bucket.columns.values()
        matches[day] = Matches(bucket.rows, hits.filled, round((hits.mean or 0) * hits.filled), tuple(looks))
    return matches


def unmatched_query(
    relation: ProbedTable, left: Sequence[KeyPart], other: ProbedTable, right: Sequence[KeyPart]
) -> exp.Query:
    """For a person to run."""
    return exp.except_(_keyed(relation, left), _keyed(other, right))


def _shapes(keys: Sequence[exp.Expr]) -> Iterator[exp.Expr]:
    for text in (exp.cast(key, exp.DataType.Type.TEXT) for key in keys):
        yield exp.Length(this=text.copy())
        for spelling in ("upper", "lower"):
            yield exp.case().when(text.eq(respelled(text.copy(), (spelling,))), "1").else_("0")


def _keyed(relation: ProbedTable, key: Sequence[KeyPart]) -> exp.Select:
    values = (part.value().as_(_alias(place), quoted=True) for place, part in enumerate(key))
    return relation.select(*values).where(*(quoted(part.column).is_(exp.null()).not_() for part in key))


def _by_key(relation: ProbedTable, key: Sequence[KeyPart]) -> exp.Select:
    rows = exp.Count(this=exp.Star()).as_(_ROWS, quoted=True)
    return _keyed(relation, key).select(rows).group_by(*(part.value() for part in key))


def _alias(place: int) -> str:
    return f"key_{place + 1}"


def _over(probe: Probe, query: exp.Select) -> Probe:
    """The same probe on the result of a query, which has the time in `_TIME`."""
    relation = ProbedTable(probe.relation.warehouse, query.subquery("keyed"))
    return replace(probe.plain, relation=relation, column=_TIME)
