"""Measures one model: first the totals of each side, then the rows in pairs."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from downwind.config.settings import MeasureSettings
from downwind.measure.tables.bins import FEWEST_SUMMARISED, Range, span_of, tidy
from downwind.measure.tables.columns import SharedColumn
from downwind.measure.tables.sides import Moments, Pairing, Sides, Totals
from downwind.report.measure import ColumnMeasurement, Measurement, Summary


@dataclass
class Comparison:
    """`anchors` are the columns that the change cannot affect, which tell rows apart where there is no key.

    Once it is measured, `flat` are the `columns` that do not vary on one side or the other, and `repeated_key`
    is a key that holds at the base alone.
    """

    model: str
    sides: Sides
    columns: Sequence[SharedColumn]
    anchors: Sequence[SharedColumn] = ()
    key: Sequence[SharedColumn] = ()
    unstable: Collection[SharedColumn] = ()
    window: str | None = None
    show_values: bool = False
    flat: set[SharedColumn] = field(default_factory=set, init=False)
    repeated_key: Sequence[SharedColumn] = field(default=(), init=False)
    _sample: str | None = field(default=None, init=False)

    def measure(self) -> Measurement:
        """A `key` that does not hold on both sides is dropped."""
        before, after = totals = self.sides.totals(self.columns, self.show_values)
        spans = {column: _span(before.columns[column], after.columns[column]) for column in self.columns}
        differing = {column for column in self.columns if _totals_differ(column, *totals, self.sides.settings)}
        self.flat = {column for side in totals for column, found in side.columns.items() if not found.varies}
        size = max(before.rows, after.rows)
        sides = self._within_limit(self.key, size)
        sizes = None if self._sample else (before.rows, after.rows)
        pairing = sides.pair(self.columns, spans, key=self.key, sizes=sizes) if self.key else None
        if pairing and pairing.is_unique:
            moved = pairing.added or pairing.removed
            differing.update(column for column in self.columns if moved or pairing.columns[column].changed)
        else:
            self.repeated_key = self.key if self.key and sides.is_unique_at_the_base(self.key) else ()
            self.key = ()
            pairing = self._as_bags(differing, spans, size)
        sample = ", and ".join(filter(None, (self.window, self._sample))) or None

        def measured(column: SharedColumn) -> ColumnMeasurement:
            changed, counts = pairing.columns[column]
            is_unstable = column in self.unstable
            return ColumnMeasurement(
                name=column.name,
                differs=column in differing and not is_unstable,
                changed=changed if self.key and not is_unstable else None,
                nulls_before=before.rows - before.columns[column].values,
                nulls_after=after.rows - after.columns[column].values,
                before=_summary(column, before.columns[column], counts[0], self.show_values),
                after=_summary(column, after.columns[column], counts[1], self.show_values),
                span=spans[column],
                unstable=is_unstable,
            )

        return Measurement(
            model=self.model,
            rows_before=before.rows,
            rows_after=after.rows,
            key=tuple(column.name for column in self.key) or None,
            repeated_key=tuple(column.name for column in self.repeated_key) or None,
            rows_added=pairing.added if self.key else None,
            rows_removed=pairing.removed if self.key else None,
            rows_paired=pairing.paired if self.key else None,
            rows_changed=pairing.changed if self.key and not set(self.unstable) & set(self.columns) else None,
            sampled=sample is not None,
            sample=sample,
            columns=tuple(map(measured, self.columns)),
        )

    def has_same_nulls(self, column: SharedColumn) -> bool:
        """Whether the same rows lack a value on both sides, which only a key can show."""
        if not self.key:
            return False
        lacking = self.sides.where(*(side.reference.is_(exp.null()) for side in column))
        pairing = lacking.pair(self.key, {}, key=self.key)
        return not (pairing.added or pairing.removed)

    def _within_limit(self, by: Sequence[SharedColumn], size: int) -> Sides:
        self._sample = None
        if not by or size <= self.sides.settings.max_rows:
            return self.sides
        one_in = math.ceil(size / self.sides.settings.max_rows)
        self._sample = f"1 row in {one_in:,}, by a hash of {'the key' if self.key else 'the unaffected columns'}"
        return self.sides.sampled(by, 1 / one_in)

    def _as_bags(self, differing: set[SharedColumn], spans: dict[SharedColumn, Range | None], size: int) -> Pairing:
        """Adds to `differing`. Equal bags, once sorted, are equal row by row, and that test allows for noise."""
        undecided = [column for column in self.columns if column not in differing and column not in self.unstable]
        if not undecided:
            self._sample = None
            return self.sides.pair(self.columns, spans)
        sides = self._within_limit([column for column in self.anchors if column.kind != "float"], size)
        pairing = sides.pair(self.columns, spans, order=[*self.anchors, *undecided])
        suspects = [column for column in undecided if pairing.columns[column].changed]
        if suspects and len(undecided) > 1:
            # One column that differs upsets the order of the rest. Those that do not may still be combined anew.
            alone = [c for c in suspects if sides.pair([c], {}, order=[*self.anchors, c]).changed]
            if alone and len(rest := [column for column in undecided if column not in alone]) > 1:
                together = sides.pair(rest, {}, order=[*self.anchors, *rest]).columns
                alone += [column for column in rest if together[column].changed]
            suspects = alone or suspects
        differing.update(suspects)
        return pairing


def _totals_differ(column: SharedColumn, before: Totals, after: Totals, settings: MeasureSettings) -> bool:
    old, new = before.columns[column], after.columns[column]
    if before.rows != after.rows or old.values != new.values:
        return True
    if old.mean is None or new.mean is None:
        return False
    # No mean moves this far unless some value moves by more than the tolerance.
    leeway = 2 * (max(settings.tolerance, 1e-9) * math.sqrt(old.square or 0) + settings.absolute_tolerance)
    return abs(old.mean - new.mean) > leeway


def _span(*sides: Moments) -> Range | None:
    shown = (side for side in sides if side.finite >= FEWEST_SUMMARISED)
    return span_of((side.mean, side.deviation or 0) for side in shown if side.mean is not None)


def _summary(column: SharedColumn, side: Moments, counts: tuple[int, ...], show_values: bool) -> Summary:
    least, greatest = (_text(value) for value in (side.least, side.greatest))
    if not column.is_numeric:
        return Summary(distinct=counts[0], least=least, greatest=greatest)
    if side.mean is None or (side.finite < FEWEST_SUMMARISED and not show_values):
        return Summary()
    deviation = float(f"{side.deviation:.4g}")
    return Summary(mean=tidy(side.mean), deviation=deviation, bins=counts, least=least, greatest=greatest)


def _text(value: object) -> str | None:
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return None if value is None else text[:100]
