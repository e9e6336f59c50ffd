"""The chain of tables, with the hop where the data stopped standing out."""

from downwind.render.content import anomalies, tables
from downwind.render.content.names import DisplayNames
from downwind.render.content.wording import moment
from downwind.render.terminal.page import MARGIN, Page, Row, Span, cells, joined, padded, span
from downwind.report import Finding, Report
from downwind.report.freshness import TableFreshness
from downwind.support.words import listing

_TABLES = 20
_HEADINGS = ("Table", "State", "Lag", "Newest row", "Catalog updated")
_STYLES = {"fresh": "clean", "stale": "medium", "empty": "medium", "static": "dim", "unchecked": "medium"}
_DATES = 2 * len("2026-03-10 ")
_SHORTEST_SPARKLINE = 10
_INDENT = " " * 5


def write_tables(page: Page, report: Report, names: DisplayNames) -> None:
    if not report.tables:
        return
    page.blank()
    page.write(*joined([Span("Tables, upstream first", "bold"), span(f"as of {moment(report.as_of)}", "dim")]))
    shown = tables.worth_showing(report, _TABLES)
    headings, *rows = _aligned(
        [[Span(text, "dim") for text in _HEADINGS], *(_cells(one, names) for one in shown)], page
    )
    page.write(*headings, lead=[Span("   ")])
    for number, (table, row) in enumerate(zip(shown, rows, strict=True)):
        marker = Span(">> ", "critical") if table.root_cause else Span(" → " if table.upstreams else "   ", "dim")
        page.write(*row, lead=[marker])
        follows = number > 0 and table.upstreams == (shown[number - 1].urn,)
        if particulars := _particulars(table, [] if follows else tables.sources(table, report, names)):
            page.write(*particulars, lead=[Span(_INDENT)])
    page.more(len(report.tables) - len(shown), tables.left_out(report, shown))


def write_anomaly(page: Page, finding: Finding, report: Report) -> None:
    """A finding's sparkline, and the query with which to look further."""
    anomaly = anomalies.anomaly_of(finding, report)
    if anomaly is None:
        return
    rows = [Row([span(words)])] if (words := anomalies.comparison(anomaly)) else []
    if days := anomaly.days[-max(page.width - MARGIN - _DATES, _SHORTEST_SPARKLINE) :]:
        marks = [Span(mark, "critical" if unusual else "dim") for mark, unusual in anomalies.sparkline(days)]
        rows.append(Row([span(days[0].day, "dim"), Span(" "), *marks, Span(" "), span(days[-1].day, "dim")]))
    page.field("Seen", rows)
    page.field("Look", [Row([span(anomaly.query, "dim", limit=2000)])] if anomaly.query else [])


def _cells(table: TableFreshness, names: DisplayNames) -> list[Span]:
    style = "critical" if table.root_cause else _STYLES[table.state]
    return [
        span(names.of(table), style if table.root_cause else "bold", limit=200),
        Span(table.state.upper() if table.state in ("stale", "empty") else table.state, style),
        Span(tables.lag(table), style),
        span(moment(table.newest).removesuffix(" UTC")),
        span(moment(table.catalog_updated).removesuffix(" UTC"), "medium"),
    ]


def _aligned(rows: list[list[Span]], page: Page) -> list[list[Span]]:
    """The first row is the headings. A column with nothing else in it goes, and an outsize cell sets no width."""
    columns = [column for column in zip(*rows, strict=True) if any(cell.text for cell in column[1:])]
    widths = [max(cells(cell.text) for cell in column if cells(cell.text) <= page.width // 2) for column in columns]
    return [
        [
            piece
            for cell, width in zip(row, widths, strict=True)
            for piece in (cell._replace(whole=True), padded(Span("  "), width + 2 - cells(cell.text)))
        ]
        for row in zip(*columns, strict=True)
    ]


def _particulars(table: TableFreshness, sources: list[str]) -> list[Span]:
    return joined(
        [
            Span(tables.ROOT_CAUSE if table.root_cause else "", "critical"),
            span(tables.faults(table), "high"),
            span(f"from {listing(sources, 3)}" if sources else "", "dim"),
            span(tables.chosen_column(table), "dim", limit=300),
            *(span(note, "dim") for note in table.notes),
        ]
    )
