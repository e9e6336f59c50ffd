"""The order of a Markdown report: the verdict, the worst-hit models, each finding, then all the rest."""

from downwind.render.content import rebuild, tables
from downwind.render.content.definitions import digests, other_edits, outcome, revision, term_diff
from downwind.render.content.safety import one_line
from downwind.render.content.verdict import icon, verdict
from downwind.render.content.wording import changes_of, grouped_gaps, moment, waived_reach, waiver_terms
from downwind.render.markdown.escaping import code, fenced, prose
from downwind.render.markdown.findings import DIFF_LIMIT, findings_section
from downwind.render.markdown.measurements import leading_size, measurements_section
from downwind.render.markdown.models import models_section
from downwind.render.markdown.parts import MarkdownWriter, blocks, bullets, diff_block, fold, table
from downwind.report import Report
from downwind.report.drift import TermDrift
from downwind.report.freshness import TableFreshness
from downwind.report.review import Rebuild
from downwind.support.words import count, listing

_UNFOLDED = 5


def headline(report: Report) -> str:
    level, summary = verdict(report)
    return f"### {icon(level)} {level.capitalize()}: {summary}"


def document(writer: MarkdownWriter) -> str:
    report = writer.report
    text = blocks(
        headline(report),
        models_section(writer),
        leading_size(report),
        _list(writer, "Waived", _waived(report)),
        _tables(writer, report),
        findings_section(writer),
        measurements_section(writer),
        _other_edits(writer),
        _list(writer, "Not checked", _gaps(report)),
        _changes(writer, report),
        _list(writer, "Notes", [prose(note) for note in report.notes]),
    )
    return text + "\n"


def _list(writer: MarkdownWriter, heading: str, items: list[str]) -> str:
    """The first few items are in plain sight, since a gap or a waiver must not be overlooked."""
    visible = writer.at_most(_UNFOLDED)
    folded = fold(f"{len(items) - visible:,} more", bullets(items[visible:], writer.length))
    return blocks(f"**{heading}**", bullets(items[:visible], visible), folded) if items else ""


def _gaps(report: Report) -> list[str]:
    return [
        f"{listing(map(code, subjects))}: {prose(reason)} {prose(hint)}"
        for (reason, hint), subjects in grouped_gaps(report.gaps).items()
    ]


def _waived(report: Report) -> list[str]:
    return [
        f"{prose(finding.title, 300)} ({finding.severity}): {prose(waiver_terms(finding.waiver))}. "
        f"{prose(waived_reach(finding))}".rstrip()
        for finding in report.findings
        if finding.waiver
    ]


def _changes(writer: MarkdownWriter, report: Report) -> str:
    broken = listing(map(code, report.broken_models), writer.at_most(20))
    changes = [prose(change) for change in changes_of(report)]
    return blocks(
        f"**Will not build:** {broken}" if broken else "",
        fold(count(len(changes), "change"), bullets(changes, writer.length)),
        _rebuild(writer, report.rebuild) if report.rebuild and report.rebuild.select else "",
    )


def _rebuild(writer: MarkdownWriter, needed: Rebuild) -> str:
    stale = listing(map(code, needed.full_refresh), writer.at_most(20))
    return blocks(
        f"**Full refresh:** {stale}" if stale else "",
        fold(rebuild.summary(needed), fenced("sh", rebuild.command(needed))),
    )


def _tables(writer: MarkdownWriter, report: Report) -> str:
    shown = tables.worth_showing(report, writer.at_most(30))
    rest = tables.left_out(report, shown)
    shown_anomalies = [anomaly for one in shown for anomaly in one.anomalies][: writer.at_most(10)]
    headings = ("Table", "State", "Lag", "Newest row", "Catalog updated", "Column", "Note")
    return blocks(
        f"**Tables**, upstream first, as of {prose(moment(report.as_of))}" if report.tables else "",
        table(headings, [_table_row(writer, one) for one in shown]),
        f"Not listed here: {rest}." if rest else "",
        *(
            fold(f"Look further: {anomaly.rule}", fenced("sql", [one_line(anomaly.query)]))
            for anomaly in shown_anomalies
            if anomaly.query
        ),
    )


def _table_row(writer: MarkdownWriter, one: TableFreshness) -> tuple[str, ...]:
    return (
        writer.asset(one),
        f"**{one.state}: {tables.ROOT_CAUSE}**" if one.root_cause else one.state,
        tables.lag(one),
        prose(moment(one.newest)),
        prose(moment(one.catalog_updated)),
        prose(tables.chosen_column(one), 300),
        prose(" · ".join(filter(None, (tables.faults(one), *one.notes)))),
    )


def _other_edits(writer: MarkdownWriter) -> str:
    notable, harmless = other_edits(writer.report)
    in_full = writer.at_most(_UNFOLDED)
    rest = [f"{writer.asset(term)} {outcome(term)} ({term.verdict})" for term in (*notable[in_full:], *harmless)]
    return blocks(
        *(_edit(writer, term) for term in notable[:in_full]),
        *(_list(writer, heading, list(map(code, lines))) for heading, lines in digests(writer.report).items()),
        fold(count(len(rest), "other edit"), bullets(rest, writer.length)),
    )


def _edit(writer: MarkdownWriter, term: TermDrift) -> str:
    return blocks(
        f"#### {writer.asset(term)} {outcome(term)}",
        f"**{term.verdict}** · {prose(revision(term))}",
        diff_block(term_diff(term, DIFF_LIMIT)),
        bullets([prose(reason) for reason in term.reasons], writer.at_most(_UNFOLDED)),
    )
