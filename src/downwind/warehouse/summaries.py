"""How a scan sums up one column."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from sqlglot import exp

from downwind.sql.assumptions import RESPELLINGS
from downwind.warehouse.history import ColumnSummary, Match

# No measurement is larger, and every database can spell it. NaN and infinity are never within it.
_LARGEST = "1e37"


class SummedColumn(NamedTuple):
    """A column that a scan sums up. Of one of another kind than these, only the NULLs are counted.

    A number that `is_float` may be NaN or infinite. For each of `counted`, the rows that match are counted.
    """

    name: str
    kind: Literal["number", "flag", "text", "other"]
    is_float: bool = False
    counted: tuple[Match, ...] = ()

    def aggregates(self) -> list[exp.Expr]:
        bare = quoted(self.name)
        if self.kind == "other":
            return [exp.Count(this=bare)]
        counts = [exp.Count(this=exp.case().when(self.matches(match), "1", copy=False)) for match in self.counted]
        if self.kind == "text":
            return [exp.Count(this=self._filled()), exp.Min(this=self._text()), exp.Max(this=self._text()), *counts]
        value = self._filled()
        # Redshift and SQL Server cut the mean of whole numbers to a whole number.
        mean = exp.Avg(this=exp.cast(value, exp.DataType.Type.DOUBLE))
        return [exp.Count(this=value), exp.Min(this=value.copy()), exp.Max(this=value.copy()), mean, *counts]

    def summary(self, results: Iterator[Any]) -> ColumnSummary:
        """Takes the results of its `aggregates` from the front of a row."""
        filled = int(next(results))
        if self.kind == "other":
            return ColumnSummary(filled)
        low, high = _extreme(next(results)), _extreme(next(results))
        mean = None if self.kind == "text" else _extreme(next(results))
        counts = {match: int(next(results)) for match in self.counted}
        if not filled:
            return ColumnSummary(0, counts=counts)
        return ColumnSummary(filled, low, high, mean if isinstance(mean, float) else None, counts)

    def is_missing(self) -> exp.Expr:
        return self._filled().is_(exp.null())

    def matches(self, match: Match) -> exp.Expr:
        value = respelled(self._text(), match.respellings) if self.kind == "text" else quoted(self.name)
        return exp.In(this=value, expressions=[exp.convert(each) for each in match.values])

    def _text(self) -> exp.Expr:
        """JSON and enums are handed over as text too. The one has no order, and the other lacks most texts."""
        return exp.Cast(this=quoted(self.name), to=exp.DataType(this=exp.DataType.Type.TEXT))

    def _filled(self) -> exp.Expr:
        """Its value, or NULL for one that is missing."""
        bare = quoted(self.name)
        if self.kind == "text":
            return exp.Nullif(this=self._text(), expression=exp.Literal.string(""))
        if self.kind == "flag":  # few databases have a MIN of booleans
            return exp.case().when(bare, "1").when(exp.not_(bare), "0")
        if not self.is_float:
            return bare
        largest = exp.Literal(this=_LARGEST, is_string=False)
        is_finite = exp.Between(this=bare.copy(), low=exp.Neg(this=largest.copy()), high=largest)
        return exp.Case(ifs=[exp.If(this=is_finite, true=bare)])


def quoted(name: str, table: str | None = None) -> exp.Column:
    return exp.column(name, table, quoted=True)


def respelled(value: exp.Expr, respellings: tuple[str, ...]) -> exp.Expr:
    for name in respellings:
        value = RESPELLINGS[name](this=value)
    return value


def _extreme(value: Any) -> float | str | None:
    """What is no finite number becomes text, which equals itself and is in no arithmetic."""
    if value is None or isinstance(value, str):
        return value
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(number := float(value)):
            return number
    return str(value)
