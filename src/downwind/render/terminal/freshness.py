"""The chain of tables, with the hop where the data stopped standing out."""

from downwind.render import tables
from downwind.render.names import Names
from downwind.render.terminal.page import Page, Span, cells, joined, padded, span
from downwind.render.wording import moment
from downwind.report.freshness import FreshnessReport, TableFreshness
from downwind.support.words import listing

_TABLES = 20
_NOTES = 3
_STYLES = {"fresh": "clean", "stale": "high", "empty": "high", "static": "dim", "unchecked": "medium"}


def write_tables(page: Page, report: FreshnessReport, names: Names) -> None:
    if not report.tables:
        return
    page.blank()
    page.write(Span("Tables, upstream first", "bold"), Span(" · ", "dim"), span(f"as of {moment(report.as_of)}", "dim"))
    shown = tables.worth_showing(report, _TABLES)
    labels = [span(names.of(table), "critical" if table.root_cause else "bold", limit=200) for table in shown]
    aligned = max((cells(label.text) for label in labels if cells(label.text) <= page.width // 2), default=0)
    for number, (table, label) in enumerate(zip(shown, labels, strict=True)):
        follows = number > 0 and table.upstreams == (shown[number - 1].urn,)
        marker = Span(">> ", "critical") if table.root_cause else Span(" → " if table.upstreams else "   ", "dim")
        page.write(padded(label, aligned), Span("  "), *joined(_state(table)), lead=[marker], hang=" " * 5)
        sources = [] if follows else tables.sources(table, report, names)
        for line in _particulars(table, sources):
            page.write(*line, lead=[Span(" " * 5)])
    page.more(len(report.tables) - len(shown), tables.left_out(report, shown))


def _state(table: TableFreshness) -> list[Span]:
    style = _STYLES[table.state]
    word = table.state.upper() if table.state in ("stale", "empty") else table.state
    root = tables.ROOT_CAUSE if table.root_cause else ""
    return [Span(word, style), Span(tables.lag(table), style), Span(root, "critical")]


def _particulars(table: TableFreshness, sources: list[str]) -> list[list[Span]]:
    column = tables.chosen_column(table)
    facts = (
        f"from {listing(sources, 3)}" if sources else "",
        f"newest {moment(table.newest)}" if table.newest else "",
        f"in {column}" if table.column else column,
    )
    lines = [
        joined(span(fact, "dim", limit=300) for fact in facts),
        *([span(warning, "medium")] for warning in tables.warnings(table)),
        *([span(note, "dim")] for note in table.notes[:_NOTES]),
    ]
    return [line for line in lines if line]
