"""Who is hit, and each finding with its details folded away."""

from collections.abc import Sequence

from downwind.render.content import wording
from downwind.render.content.definitions import finding_diff, origin
from downwind.render.content.models import other_advice
from downwind.render.content.paths import shortened
from downwind.render.content.verdict import icon, open_findings, open_impacts
from downwind.render.content.wording import by_importance, by_severity, census
from downwind.render.markdown.escaping import code, prose
from downwind.render.markdown.mermaid import mermaid
from downwind.render.markdown.parts import MarkdownWriter, badge, blocks, bullets, diff_block, fold, table, unlisted
from downwind.report import Finding, Hop, Impact
from downwind.support.words import count

_HEADLINERS = 8
_IN_FULL = 5
_WITH_PATHS = 5
_SENTENCES = 8
DIFF_LIMIT = 600


def _hit_table(writer: MarkdownWriter, impacts: Sequence[Impact]) -> str:
    rows = [
        (
            badge(impact.severity),
            writer.asset(impact),
            prose(wording.exposure(impact)),
            prose(wording.deployment(impact)),
            writer.people(impact.owners, 2),
            _route(writer, impact),
        )
        for impact in impacts
    ]
    return table(("Severity", "Asset", "How", "Deployment", "Owner", "Path"), rows)


def _route(writer: MarkdownWriter, impact: Impact) -> str:
    """The way there in a few words: the cause, and the last table on the way."""
    way = impact.paths[0][:-1] if impact.paths else ()
    steps = [code(writer.names.of_hop(hop), 80) for hop in way if hop.by == "cause" or hop.type == "dataset"]
    return " → ".join(steps if len(steps) <= 2 else (steps[0], "…", steps[-1]))


def findings_section(writer: MarkdownWriter) -> str:
    """A lone finding reads as what changed, who is hit, what to do. With several, who is hit comes first."""
    findings = open_findings(writer.report)
    shown, rest = wording.headliners(open_impacts(writer.report), writer.at_most(_HEADLINERS))
    unnamed = _left_out(rest) if any(map(wording.is_consumer, rest)) or not shown else ""
    hits, graph = blocks(_hit_table(writer, shown), unnamed), mermaid(shown, writer.names)
    in_full = writer.at_most(_IN_FULL)
    if len(findings) == 1 and in_full:
        (finding,) = findings
        return blocks(_cause(writer, finding), hits, _response(writer, finding), graph, _reach(writer, finding))
    parts = (part(writer, finding) for finding in findings[:in_full] for part in (_cause, _response, _reach))
    return blocks(hits, graph, *parts, _others(writer, findings[in_full:]))


def _cause(writer: MarkdownWriter, finding: Finding) -> str:
    is_alone = len(open_findings(writer.report)) == 1
    severity = "" if is_alone else f"{icon(finding.severity)} {finding.severity.capitalize()}: "
    where = (code if finding.location else prose)(origin(finding, writer.report))
    return blocks(
        f"#### {severity}{prose(finding.title, 300)}",
        f"**{prose(finding.size)}**" if finding.size else "",
        where,
        prose(wording.explanation(finding, beside_impacts=is_alone)),
        diff_block(finding_diff(finding, writer.report, DIFF_LIMIT)),
        bullets([prose(detail) for detail in finding.details], writer.at_most(_SENTENCES)),
    )


def _response(writer: MarkdownWriter, finding: Finding) -> str:
    advice = other_advice(finding)
    return blocks(
        "**What to do**" if advice else "",
        bullets([prose(step) for step in advice], writer.at_most(_SENTENCES)),
        f"**Tell** {writer.people(finding.owners, 10)}" if finding.owners else "",
    )


def _reach(writer: MarkdownWriter, finding: Finding) -> str:
    ordered = by_importance(finding.impacts)
    featured, _ = wording.headliners(ordered, writer.at_most(_WITH_PATHS))
    rows = [
        (
            impact.severity,
            writer.asset(impact),
            prose(", ".join(filter(None, (wording.exposure(impact), wording.deployment(impact))))),
            writer.people(impact.owners, 2),
            prose("; ".join(wording.clauses([impact]))),
        )
        for impact in ordered[: writer.length]
    ]
    body = blocks(
        *(_paths(writer, impact) for impact in featured if impact.paths),
        table(("Severity", "Asset", "How", "Owner", "Rule"), rows),
        _left_out(ordered[writer.length :]),
        f"Finding {code(finding.id)}",
    )
    return fold(f"Paths, SQL and {count(len(ordered), 'affected asset')}", body) if ordered else ""


def _left_out(impacts: Sequence[Impact]) -> str:
    return f"{len(impacts):,} more not listed here: {census(impacts)} ({by_severity(impacts)})." if impacts else ""


def _paths(writer: MarkdownWriter, impact: Impact) -> str:
    routes = [" → ".join(_hop(writer, hop) for hop in shortened(path)) for path in impact.paths[: writer.at_most(3)]]
    return blocks(f"To {writer.asset(impact)}, {wording.path_total(impact)}:", bullets(routes, len(routes)))


def _hop(writer: MarkdownWriter, hop: Hop) -> str:
    sql, note = code(wording.hop_sql(hop)), prose(wording.link_note(hop), 300)
    return code(writer.names.of_hop(hop)) + (f" = {sql}" if sql else "") + (f" ({note})" if note else "")


def _others(writer: MarkdownWriter, findings: Sequence[Finding]) -> str:
    if not findings:
        return ""
    summary = f"{count(len(findings), 'more finding')} ({by_severity(findings)})"
    rows = [
        (
            badge(finding.severity),
            prose(finding.title, 300),
            code(wording.place(finding.location)) if finding.location else "",
            census(finding.impacts, limit=2),
        )
        for finding in findings[: writer.length]
    ]
    listed = table(("Severity", "Finding", "Where", "Reaches"), rows)
    return fold(summary, blocks(listed, unlisted(len(findings), len(rows))))
