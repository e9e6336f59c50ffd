"""Makes a finding from a cause and its impacts, and a finished report from findings."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import date
from typing import TypeVar

from msgspec.structs import replace

from downwind.config import Config
from downwind.lineage.paths import SHOWN
from downwind.pipeline.reach import worst_first
from downwind.pipeline.waivers import Acceptance, configured, waive
from downwind.pipeline.wording import who_is_hit
from downwind.report import Finding, Impact, Location, Report, rank, worst

AnyReport = TypeVar("AnyReport", bound=Report)


def finding(
    *,
    rule: str,
    identity: Sequence[str],
    scope: str,
    subject: str,
    title: str,
    impacts: Sequence[Impact],
    datasets: Iterable[str] = (),
    location: Location | None = None,
    before: str | None = None,
    after: str | None = None,
    details: Iterable[str] = (),
    advice: Iterable[str] = (),
    owners: Iterable[str] = (),
) -> Finding:
    """`identity` is what makes this the same finding on a later run. `owners` are told besides the impacts' own."""
    digest = hashlib.sha256("\0".join((rule, scope, *identity)).encode()).hexdigest()
    return Finding(
        id=f"{rule}-{digest[:12]}",
        rule=rule,
        severity=worst(impact.severity for impact in impacts),
        subject=subject,
        scope=scope,
        datasets=tuple(datasets),
        location=location,
        title=title,
        before=before,
        after=after,
        details=tuple(details),
        explanation=who_is_hit(impacts),
        advice=tuple(advice),
        owners=tuple(dict.fromkeys([*(owner for impact in impacts for owner in impact.owners), *owners])),
        impacts=tuple(impacts),
    )


def finish(report: AnyReport, config: Config, today: date, accepted: Sequence[Acceptance] = ()) -> AnyReport:
    """Apply waivers, sort, drop repeated gaps and notes, and list each impact of any finding once."""
    findings, notes = waive(report.findings, [*accepted, *configured(config, report.check)], today)
    findings.sort(key=lambda f: (f.waiver is not None, -rank(f.severity), -len(f.impacts), f.subject, f.id))
    by_urn: dict[str, list[Impact]] = {}
    for impact in (*report.impacts, *(impact for found in findings for impact in found.impacts)):
        by_urn.setdefault(impact.urn, []).append(impact)
    return replace(
        report,
        findings=tuple(findings),
        gaps=tuple(sorted(set(report.gaps))),
        impacts=tuple(sorted(map(_merged, by_urn.values()), key=worst_first)),
        notes=tuple(dict.fromkeys([*report.notes, *notes])),
        checked=tuple(sorted(set(report.checked))),
    )


def _merged(views: list[Impact]) -> Impact:
    """One asset as several findings see it: the worst verdict, and the paths of all."""
    views.sort(key=lambda impact: (worst_first(impact), impact.usage == "inference"))
    columns = sorted({name for view in views for name in view.columns})
    return replace(
        views[0],
        columns=tuple(columns) if all(view.columns for view in views) else (),
        paths=tuple(dict.fromkeys(path for view in views[:SHOWN] for path in view.paths))[:SHOWN],
        path_count=sum(view.path_count for view in views),
    )
