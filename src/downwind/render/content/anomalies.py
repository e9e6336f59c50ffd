"""The figures behind a finding of `freshness`: in words, as a sparkline, and as the shapes of a chart."""

from typing import NamedTuple

from downwind.report import Finding, Report
from downwind.report.freshness import Anomaly, DayFigure

CHART_WIDTH, CHART_HEIGHT = 600, 100
_BLOCKS = "▁▂▃▄▅▆▇█"


class ChartBar(NamedTuple):
    """One day, in the chart's units. `expected` is the height of its mark, from the top."""

    figure: DayFigure
    x: float
    width: float
    top: float
    height: float
    expected: float | None


def anomaly_of(finding: Finding, report: Report) -> Anomaly | None:
    own = (anomaly for table in report.tables if table.urn in finding.datasets for anomaly in table.anomalies)
    return next((each for each in own if each.finding == finding.id), None)


def comparison(anomaly: Anomaly) -> str:
    """`rows a day: 266, expected 889`; empty where there are no figures."""
    if anomaly.seen is None or anomaly.expected is None:
        return ""
    return f"{anomaly.measure}: {number(anomaly.seen)}, expected {number(anomaly.expected)}"


def number(value: float | None) -> str:
    return "unknown" if value is None else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def sparkline(days: tuple[DayFigure, ...]) -> list[tuple[str, bool]]:
    """A character for each day, and whether the day is unusual. Only zero has the lowest."""
    low, high = _extent(days)
    heights = [((day.seen or 0) - low) / (high - low) for day in days]
    marks = [_BLOCKS[max(round(height * (len(_BLOCKS) - 1)), height > 0)] for height in heights]
    return [(mark, day.unusual) for mark, day in zip(marks, days, strict=True)]


def bars(days: tuple[DayFigure, ...]) -> list[ChartBar]:
    (low, high), width = _extent(days), CHART_WIDTH / len(days)

    def y(value: float) -> float:
        return round(CHART_HEIGHT * (high - value) / (high - low), 1)

    return [
        ChartBar(
            day,
            x=round(place * width, 1),
            width=round(width, 1),
            top=min(y(0), y(day.seen or 0)),
            height=round(abs(y(0) - y(day.seen or 0)), 1),
            expected=None if day.expected is None else y(day.expected),
        )
        for place, day in enumerate(days)
    ]


def _extent(days: tuple[DayFigure, ...]) -> tuple[float, float]:
    values = [0.0, *(value for day in days for value in (day.seen, day.expected) if value is not None)]
    return min(values), max(values) if max(values) > min(values) else 1
