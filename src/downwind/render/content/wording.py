"""The phrases that all formats share. They hold users' text as it is: each format escapes it."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from downwind.report import SEVERITIES, Finding, Gap, Hop, Impact, Location, Report, Waiver, rank
from downwind.report.review import Change
from downwind.support.nouns import NOUNS
from downwind.support.urns import is_urn, name_of
from downwind.support.words import count, listing

_PLACE = {entity_type: place for place, entity_type in enumerate(NOUNS)}
_CONSUMERS = ("mlModel", "dashboard", "chart")
_USAGES = {"trained": "trained on it", "inference": "inference only", "unknown": "use unknown"}
_LINKS = {"rows": "decides its rows", "build": "no longer builds", "table": "linked by table"}


def kind(entity_type: str) -> str:
    return NOUNS.get(entity_type, "asset")


def is_model(impact: Impact) -> bool:
    return impact.type == "mlModel"


def is_consumer(impact: Impact) -> bool:
    return impact.type in _CONSUMERS


def every_impact(report: Report) -> dict[str, Impact]:
    """By URN. Where several findings reach an asset, this is the report's merged view of it."""
    of_findings = (impact for finding in report.findings for impact in finding.impacts)
    return {impact.urn: impact for impact in (*of_findings, *report.impacts)}


def by_importance(impacts: Iterable[Impact]) -> list[Impact]:
    """Models, then dashboards and charts, then the plumbing; the worst first within each."""
    return sorted(
        impacts,
        key=lambda impact: (
            not is_model(impact),
            not is_consumer(impact),
            -rank(impact.severity),
            _PLACE.get(impact.type, len(_PLACE)),
            not impact.certain,
        ),
    )


def headliners(impacts: Iterable[Impact], limit: int) -> tuple[list[Impact], list[Impact]]:
    """The few assets to name, and the rest. Tables are named only where no model, dashboard or chart is hit.

    The last places go by severity alone, so that many unused models cannot hide the dashboard that matters.
    """
    ordered = by_importance(impacts)
    candidates = [impact for impact in ordered if is_consumer(impact)] or ordered
    sure = limit - limit * 3 // 8
    contest = sorted(candidates[sure:], key=lambda impact: -rank(impact.severity))
    shown = by_importance([*candidates[:sure], *contest[: limit - sure]])
    urns = {impact.urn for impact in shown}
    return shown, [impact for impact in ordered if impact.urn not in urns]


def census(impacts: Iterable[Impact], limit: int = len(NOUNS)) -> str:
    """`2 ML models, 1 dashboard and 4 datasets`."""
    ordered = sorted(impacts, key=lambda impact: _PLACE.get(impact.type, len(_PLACE)))
    counts = list(Counter(kind(impact.type) for impact in ordered).items())
    rest = sum(number for name, number in counts[limit:])
    parts = [count(number, name) for name, number in counts[:limit]]
    return listing([*parts, count(rest, "other asset")] if rest else parts, limit=len(parts) + 1)


def by_severity(things: Iterable[Finding | Impact]) -> str:
    """`1 critical, 3 low`, or only `low` when all are."""
    counts = Counter(thing.severity for thing in things)
    if len(counts) == 1:
        return next(iter(counts))
    return ", ".join(f"{counts[severity]:,} {severity}" for severity in reversed(SEVERITIES) if counts[severity])


def exposure(impact: Impact) -> str:
    """How the asset is hit: for a model, whether it learnt from the cause; for the rest, what it is."""
    if is_model(impact):
        usage = _USAGES[impact.usage or "unknown"]
        if impact.certain:
            return usage
        return "may be trained on it" if impact.usage == "trained" else f"may be hit, {usage}"
    what = NOUNS.get(impact.type, impact.type)
    return what if impact.certain else f"{what}, may be hit"


def deployment(impact: Impact, *, named: bool = True) -> str:
    """Empty for what is not a model."""
    if not is_model(impact):
        return ""
    if named and impact.deployed and impact.deployments:
        return f"deployed as {short_names(impact.deployments, 2)}"
    return {True: "deployed", False: "not deployed", None: "not known to be deployed"}[impact.deployed]


def explanation(finding: Finding, *, beside_impacts: bool = True) -> str:
    """Empty beside a list of the finding's impacts, which the usual explanation only repeats."""
    if finding.narrated:
        return f"{finding.explanation} (This and the advice are worded by a language model.)"
    return "" if beside_impacts and finding.impacts else finding.explanation


def facts(impact: Impact) -> list[tuple[str, str]]:
    """All that is known of an asset, under labels."""
    known = (
        ("How", ", ".join(filter(None, (exposure(impact), deployment(impact))))),
        ("Columns", listing(impact.columns, 20)),
        ("Owner", short_names(impact.owners, 20)),
        ("Rule", "; ".join(clauses([impact]))),
    )
    return [(label, fact) for label, fact in known if fact]


def short_name(urn_or_name: str) -> str:
    """An owner, actor or deployment as people know it."""
    return name_of(urn_or_name) if is_urn(urn_or_name) else urn_or_name


def short_names(urns: Iterable[str], limit: int = 5) -> str:
    return listing(dict.fromkeys(map(short_name, urns)), limit)


def link_note(hop: Hop) -> str:
    """What is worth knowing about how a hop is reached, beside its SQL."""
    confidence = f"confidence {hop.confidence:.0%}" if hop.confidence is not None else None
    how = "its job fails" if (hop.by, hop.type) == ("build", "mlModel") else _LINKS.get(hop.by)
    return "; ".join(filter(None, (how, hop.evidence, confidence)))


def hop_sql(hop: Hop) -> str:
    """The hop's SQL, unless it only repeats the column's name."""
    return hop.expression if hop.expression and hop.expression != hop.column else ""


def path_total(impact: Impact) -> str:
    """A ladder of diamonds has more paths than anyone can read as a number."""
    total = max(impact.path_count, len(impact.paths))
    return count(total, "path") if total <= 10**6 else "over a million paths"


def place(location: Location) -> str:
    return f"{location.file}:{location.line}" if location.line else location.file


def waiver_terms(waiver: Waiver) -> str:
    return f"{waiver.reason} ({waiver.source}{f', until {waiver.expires}' if waiver.expires else ''})"


def waived_reach(finding: Finding) -> str:
    """Who bears a waived finding, so that a reviewer can ask whether they agreed."""
    if not finding.impacts:
        return ""
    shown, _ = headliners(finding.impacts, len(finding.impacts))
    names = listing(f"{each.name} ({'deployed ' if each.deployed else ''}{kind(each.type)})" for each in shown)
    return f"It affects {names}." + (f" Tell {short_names(finding.owners)}." if finding.owners else "")


def moment(iso: str | None) -> str:
    """`2026-03-09 08:30 UTC`. A bare date stays one, and no time is moved to another zone."""
    try:
        parsed = datetime.fromisoformat(iso or "")
    except ValueError:
        return iso or ""
    if ":" not in str(iso):
        return str(iso)
    return f"{parsed:%Y-%m-%d %H:%M} {parsed.tzname() or ''}".rstrip()


def clauses(impacts: Iterable[Impact]) -> list[str]:
    """The clauses of the severity table that fired, each once. What is simply low needs none."""
    telling = (impact for impact in impacts if impact.severity != "low" or len(impact.reasons) > 1)
    return list(dict.fromkeys(reason for impact in telling for reason in impact.reasons))


def changes_of(report: Report) -> list[str]:
    """A model that comes or goes is one line, and not one for each of its columns."""
    whole = dict.fromkeys(report.added_models, "added") | dict.fromkeys(report.deleted_models, "deleted")
    lines = (f"{c.model} {whole[c.model]}" if c.model in whole else _describe_change(c) for c in report.changes)
    return list(dict.fromkeys(lines))


def _describe_change(change: Change) -> str:
    if change.column is None:
        return f"{change.model} has other rows"
    return f"{change.model}.{change.column} {change.kind}" + (f" to {change.to}" if change.to else "")


def grouped_gaps(gaps: Iterable[Gap]) -> dict[tuple[str, str], list[str]]:
    """The subjects for each reason and hint, so that a fault that many share is said once."""
    subjects: dict[tuple[str, str], list[str]] = {}
    for gap in gaps:
        subjects.setdefault((gap.reason, gap.hint), []).append(gap.subject)
    return subjects
