"""News as one Slack message, within its limits, in which nobody's text can mention anyone or become a link."""

from collections.abc import Sequence
from typing import Any

from downwind.publish.finding_state import News
from downwind.render.content.links import link
from downwind.render.content.names import DisplayNames
from downwind.render.content.safety import one_line
from downwind.render.content.verdict import icon
from downwind.render.content.wording import by_importance, deployment, exposure, short_names
from downwind.report import Finding, Impact, Report, worst
from downwind.support.words import count

_DETAILED_FINDINGS = 6
_LISTED_DETAILS = 3
_LISTED_IMPACTS = 4
_MAX_SECTION = 2900  # Slack takes 3,000 characters; the rest is for the count of what was left out
_MAX_LINK = 500
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def tally(latest: News) -> str:
    """`2 new findings (worst: critical), 1 resolved`."""
    severity = worst(finding.severity for finding in latest.new)
    new = f"{count(len(latest.new), 'new finding')} ({'worst: ' if len(latest.new) > 1 else ''}{severity})"
    resolved = f"{len(latest.resolved):,} resolved"
    return ", ".join(part for part, present in ((new, latest.new), (resolved, latest.resolved)) if present)


def message(report: Report, latest: News, origin: str, catalog_ui: str | None) -> dict[str, Any]:
    headline = f"downwind {report.check}: {tally(latest)}"
    names = DisplayNames(report)
    detailed, others = latest.new[:_DETAILED_FINDINGS], latest.new[_DETAILED_FINDINGS:]
    sections = [
        [f"*{headline}*" + (f" in {_code(origin)}" if origin else "")],
        *(_finding(finding, names, catalog_ui) for finding in detailed),
        [_heading(finding) for finding in others],
        [f"✅ *Resolved:* {_text(known.title)}" for known in latest.resolved],
        [f"⚠️ {count(len(report.gaps), 'thing')} could not be checked; see the report."] if report.gaps else [],
    ]
    return {"text": headline, "blocks": [_section(lines) for lines in sections if lines], "unfurl_links": False}


def _heading(finding: Finding) -> str:
    return f"{icon(finding.severity)} *{finding.severity.capitalize()}:* {_text(finding.title)}"


def _finding(finding: Finding, names: DisplayNames, catalog_ui: str | None) -> list[str]:
    impacts = by_importance(finding.impacts)
    lines = [_heading(finding), *(_text(detail, 200) for detail in finding.details[:_LISTED_DETAILS])]
    if finding.narrated:  # the template's explanation says what the list of assets says
        lines.append(f"{_text(finding.explanation, 500)} _(worded by a language model)_")
    lines += [_impact(impact, names, catalog_ui) for impact in impacts[:_LISTED_IMPACTS]]
    if len(impacts) > _LISTED_IMPACTS:
        lines.append(f"• and {count(len(impacts) - _LISTED_IMPACTS, 'more asset')}")
    if finding.advice:
        lines.append(f"*To do:* {_text(finding.advice[0])}")
    if finding.owners:
        lines.append(f"*Tell:* {_text(short_names(finding.owners))}")
    return lines


def _impact(impact: Impact, names: DisplayNames, catalog_ui: str | None) -> str:
    owners = f"owned by {short_names(impact.owners, 3)}" if impact.owners else ""
    facts = ", ".join(filter(None, (exposure(impact), deployment(impact), owners)))
    url = link(catalog_ui, impact.urn)
    page = f" <{url}|DataHub>" if url and len(url) <= _MAX_LINK else ""
    return f"• {_code(names.of(impact))}: {_text(facts)}{page}"


def _text(text: str, limit: int = 300) -> str:
    return one_line(text, limit).translate(_ENTITIES)


def _code(text: str) -> str:
    return "`" + _text(text.replace("`", "'"), 120) + "`"  # Slack has no way to write a backtick in code


def _section(lines: Sequence[str]) -> dict[str, Any]:
    """As many whole lines as fit. `verbatim` stops Slack from making a mention of `@here` or a link of a name."""
    shown: list[str] = []
    room = _MAX_SECTION
    for line in lines:
        room -= len(line.encode("utf-16-le")) // 2 + 1  # an emoji may count as two
        if room < 0:
            shown.append(f"… and {len(lines) - len(shown):,} more")
            break
        shown.append(line)
    return {"type": "section", "text": {"type": "mrkdwn", "text": "\n".join(shown), "verbatim": True}}
