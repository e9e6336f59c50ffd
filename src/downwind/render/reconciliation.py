"""A term's old and new figures side by side, and the documents that predate the change."""

from collections.abc import Callable, Iterator

from downwind.render.content.safety import one_line
from downwind.render.content.wording import moment
from downwind.render.json import to_json
from downwind.render.markdown.escaping import code, prose
from downwind.report.drift import Reconciliation
from downwind.report.measure import Figures
from downwind.support.words import count

_HEADINGS = ("Period from", "Old", "New", "Difference", "Change")


def render_reconciliation(result: Reconciliation, format: str) -> str:
    if format == "json":
        return to_json(result)
    return "\n\n".join(_sections(result, format == "markdown")) + "\n"


def _sections(result: Reconciliation, markdown: bool) -> Iterator[str]:
    words: Callable[[str], str] = prose if markdown else one_line
    name: Callable[[str], str] = code if markdown else one_line
    item = "- " if markdown else "  "
    yield words(f"{result.name} was edited" + (f" on {moment(result.changed_at)}." if result.changed_at else "."))
    source = f"{result.table} by {result.time_column}" if result.table else None
    stated = (("Old", result.old_formula), ("New", result.new_formula), ("On", source))
    if lines := [f"{item}{label + ':':4} {name(value)}" for label, value in stated if value]:
        yield "\n".join(lines)
    if result.figures:
        yield _table([_HEADINGS, *_rows(result.figures)], markdown)
    if result.documents:
        yield f"It is cited by {count(len(result.documents), 'document')} from before the edit:"
        yield "\n".join(
            f"{item}{each.written or 'undated'} {words(each.title)} ({name(each.urn)})" for each in result.documents
        )
    elif not result.name.startswith("metric:") and all(gap.subject != "documents" for gap in result.gaps):
        yield "No document from before the edit cites it."
    for gap in result.gaps:
        yield words(f"No {gap.subject}. {gap.reason} {gap.hint}")


def _rows(figures: tuple[Figures, ...]) -> Iterator[tuple[str, ...]]:
    values = [value for each in figures for value in (each.old, each.new) if value is not None]
    places = 0 if all(value.is_integer() for value in values) else 4 if max(map(abs, values)) < 10 else 2

    def shown(value: float | None, sign: str = "") -> str:
        return "-" if value is None else f"{value:{sign},.{places}f}"

    for each in figures:
        change = f"{each.difference / abs(each.old):+.1%}" if each.old and each.difference is not None else "-"
        yield each.period, shown(each.old), shown(each.new), shown(each.difference, "+"), change


def _table(rows: list[tuple[str, ...]], markdown: bool) -> str:
    if markdown:
        return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], ("---", *["--:"] * 4), *rows[1:]))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(["", first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) for first, *rest in rows
    )
