"""What `--measure` found, as rows of words that each format lays out in its own way."""

from typing import NamedTuple

from downwind.measure import wording
from downwind.report import Report
from downwind.report.measure import ColumnMeasurement, Measurement
from downwind.support.words import count, listing


class MeasuredLine(NamedTuple):
    subject: str
    words: str
    figures: str = ""


def measurements(report: Report) -> tuple[Measurement, ...]:
    """Those in which something moves come first."""
    return tuple(sorted(report.measurements, key=lambda table: not any(column.differs for column in table.columns)))


def input_lines(report: Report) -> list[str]:
    """One for each model that has no verdict, since only its inputs were compared."""
    return [
        " ".join([f"{wording.of_effect(impact.name, effect)}.", *wording.particulars(effect)])
        for impact in report.impacts
        if (effect := impact.effect) and not effect.verdict
    ]


def drawn_columns(report: Report, table: Measurement) -> list[ColumnMeasurement]:
    """Those that move, less those that only pass on what an edited column has."""
    edited = {(change.model, (change.column or "").lower()) for change in report.changes}
    shown_elsewhere = {
        (column.before, column.after)
        for other in report.measurements
        for column in other.columns
        if (other.model, column.name.lower()) in edited
    }
    return [
        column
        for column in table.columns
        if _is_notable(column, bool(wording.of_rows(table)))
        and ((table.model, column.name.lower()) in edited or (column.before, column.after) not in shown_elsewhere)
    ]


def table_lines(report: Report) -> list[MeasuredLine]:
    lines = []
    for table in measurements(report):
        rows = wording.of_rows(table)
        moved = [column for column in table.columns if _is_notable(column, bool(rows))]
        if rows or table.sample or not moved:
            same = "" if moved else f"nothing differs in {count(table.rows_after, 'row')}"
            sample = f"compared on {table.sample}" if table.sample else ""
            lines.append(MeasuredLine(table.model, rows or same or count(table.rows_after, "row"), sample))
        lines += [
            MeasuredLine(f"{table.model}.{column.name}", wording.of_column(column, table), wording.of_summaries(column))
            for column in moved
        ]
    return lines


def method(table: Measurement) -> str:
    paired = f"paired by {listing(table.key)}" if table.key else "no key, so compared as bags"
    return "; ".join(filter(None, (wording.of_rows(table) or count(table.rows_after, "row"), paired, table.sample)))


def _is_notable(column: ColumnMeasurement, rows_move: bool) -> bool:
    """Where rows come or go, every column differs for that reason alone."""
    return column.unstable or bool(column.changed) or (column.differs and not rows_move)
