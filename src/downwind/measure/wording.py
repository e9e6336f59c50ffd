"""Measurements in words."""

from downwind.report.measure import ColumnMeasurement, Measurement, PredictionEffect
from downwind.support.words import count


def percent(part: int, whole: int) -> str:
    """Only none is 0%, and only all is 100%."""
    share = 100 * part / whole if whole else 0
    if 0 < share < 1:
        return f"{share:.1g}%" if share >= 0.01 else "under 0.01%"
    return f"{round(share) if part == whole else min(round(share), 99)}%"


def shift(before: float | None, after: float | None) -> str:
    """With as many digits as it takes to tell the two apart."""

    def written(number: float | None, digits: int) -> str:
        if number is None:
            return "none"
        return f"{number:,.0f}" if 10**digits <= abs(number) + 0.5 < 1e15 else f"{number:,.{digits}g}"

    digits = next((n for n in range(3, 8) if written(before, n) != written(after, n)), 3)
    return f"{written(before, digits)} → {written(after, digits)}"


def of_rows(table: Measurement) -> str:
    """How its rows come and go; empty if they do not."""
    moves = [f"{n:,} {verb}" for n, verb in ((table.rows_added, "added"), (table.rows_removed, "removed")) if n]
    if not moves and table.rows_before == table.rows_after:
        return ""
    counted = f" ({', '.join(moves)}{' in a sample' * table.sampled})" if moves else ""
    return f"{table.rows_before:,} → {count(table.rows_after, 'row')}{counted}"


def of_column(column: ColumnMeasurement, table: Measurement) -> str:
    """What follows its name."""
    if column.unstable:
        return "differs from run to run"
    if column.changed:
        return f"differs in {percent(column.changed, table.rows_paired or 0)} of {'sampled ' * table.sampled}rows"
    if column.differs:
        return "differs" if column.changed is None or not of_rows(table) else "is the same in the rows that stay"
    return "is the same in a sample" if table.sampled else f"is the same in all {count(table.rows_after, 'row')}"


def of_summaries(column: ColumnMeasurement) -> str:
    before, after = column.before, column.after
    parts = []
    if before.mean != after.mean:
        parts.append(f"mean {shift(before.mean, after.mean)}")
    if before.distinct != after.distinct:
        parts.append(f"distinct values {before.distinct:,} → {after.distinct:,}")
    if column.nulls_before != column.nulls_after:
        parts.append(f"NULLs {column.nulls_before:,} → {column.nulls_after:,}")
    if before.least or after.least:
        parts.append(f"range {before.least} to {before.greatest} → {after.least} to {after.greatest}")
    return ", ".join(parts)


def of_effect(model: str, effect: PredictionEffect, *, in_full: bool = False) -> str:
    share, rows = percent(effect.changed, effect.rows), count(effect.rows, f"{'sampled ' * effect.sampled}row")
    if effect.inputs_only:
        parts = [f"{model}'s inputs differ in {share if effect.changed else 'none'} of {rows}"]
    else:
        notes = [*(["by a proxy"] if effect.method == "proxy" else []), *([rows] if in_full or effect.sampled else [])]
        moving = f"{share if effect.changed else 'none'} of {model}'s predictions move"
        parts = [moving + (f" ({', '.join(notes)})" if notes else "")]
    if in_full or not effect.changed:
        gone, new = effect.rows_removed, effect.rows_added
        parts += [f"it {verb} {count(n, 'row')}" for n, verb in ((new, "gains"), (gone, "loses")) if n]
    if effect.mean_before != effect.mean_after and (in_full or effect.metric is None):
        parts.append(f"mean {shift(effect.mean_before, effect.mean_after)}")
    if effect.error_before != effect.error_after:
        parts.append(f"{effect.metric if in_full else 'error'} {shift(effect.error_before, effect.error_after)}")
    return "; ".join(parts)
