"""Runs a check: walks each cause, rates, words and measures it, applies waivers, and gathers every gap."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from downwind.lineage import Note
from downwind.lineage.paths import SHOWN
from downwind.pipeline.check import Cause, Check, Checked, Covered
from downwind.pipeline.reach import owners_of, prefetch, reach, worst_first
from downwind.pipeline.run import Run
from downwind.pipeline.waivers import Acceptance, configured, waive
from downwind.pipeline.wording import who_is_hit
from downwind.report import Finding, Gap, Impact, Report, Severity, rank, worst

T = TypeVar("T")

_NOTHING_COVERED = "It found nothing to check."


def run_check(check: Check, run: Run) -> Report:
    observed: list[object] = list(check.examine(run))
    causes, findings, unsure = _only(Cause, observed), [], set()
    prefetch(run.graph, causes)
    for cause in causes:
        reached = reach(run.graph, cause)
        described = check.describe(cause, reached, run)
        if isinstance(described, Cause):
            described, reached = check.measure(described, reached, run)
        observed += _only(Note, [described, *reached.doubts])
        if cause.advisory:
            continue
        if isinstance(described, Cause):
            findings.append(_finding(described, _capped(reached.impacts, described.at_most), run))
        if unseen := _only(Gap, reached.doubts):
            observed += unseen
            unsure.add(cause.scope)  # a model that this walk did not get to must keep its tag

    waivers = [*_only(Acceptance, observed), *configured(run.config, check.name)]
    findings, unused = waive(findings, waivers, run.now.date())
    findings.sort(key=lambda f: (f.waiver is not None, -rank(f.severity), -len(f.impacts), f.subject, f.id))
    covered, gaps = [each.words for each in _only(Covered, observed)], set(_only(Gap, observed))
    if not (covered or gaps or findings):
        gaps.add(Gap(check.name, _NOTHING_COVERED, "Run `downwind doctor` to see what downwind can read."))
    return replace(
        check.report(),
        findings=tuple(findings),
        gaps=tuple(sorted(gaps)),
        impacts=_each_once(impact for finding in findings for impact in finding.impacts),
        notes=tuple(dict.fromkeys([*(note.text for note in _only(Note, observed)), *unused])),
        checked=tuple(sorted({each.scope for each in _only(Checked, observed)} - unsure)),
        covered="; ".join(covered),
    )


def _only(kind: type[T], observed: Iterable[object]) -> list[T]:
    return [each for each in observed if isinstance(each, kind)]


def _capped(impacts: Sequence[Impact], at_most: Severity) -> list[Impact]:
    """They keep their order, so that what matters most still comes first."""
    reason = f"a finding of this kind: at most {at_most}"
    return [
        replace(each, severity=at_most, reasons=(*each.reasons, reason))
        if rank(each.severity) > rank(at_most)
        else each
        for each in impacts
    ]


def _finding(cause: Cause, impacts: Sequence[Impact], run: Run) -> Finding:
    at_cause = list(dict.fromkeys(start.asset for start in cause.starts))
    tables = [asset.urn for asset in at_cause if asset.type == "dataset"]
    owners = owners_of(run.graph, at_cause if cause.owned is None else cause.owned)
    return Finding(
        id=cause.id,
        rule=cause.rule,
        severity=worst([cause.at_least, *(impact.severity for impact in impacts)]),
        subject=cause.subject,
        scope=cause.scope,
        datasets=tuple(tables if cause.datasets is None else cause.datasets),
        location=cause.location,
        title=cause.title,
        size=cause.size,
        before=cause.before,
        after=cause.after,
        details=tuple(cause.details),
        explanation=cause.explanation or who_is_hit(impacts),
        advice=tuple(cause.advice),
        owners=tuple(dict.fromkeys([*(owner for impact in impacts for owner in impact.owners), *owners])),
        impacts=tuple(impacts),
        incident_type=cause.incident_type,
    )


def _each_once(impacts: Iterable[Impact]) -> tuple[Impact, ...]:
    by_urn: dict[str, list[Impact]] = {}
    for impact in impacts:
        by_urn.setdefault(impact.urn, []).append(impact)
    return tuple(sorted(map(_merged, by_urn.values()), key=worst_first))


def _merged(views: list[Impact]) -> Impact:
    """One asset as several findings see it: the worst verdict, and the paths of all."""
    views.sort(key=lambda impact: (worst_first(impact), impact.usage == "inference"))
    columns = sorted({name for view in views for name in view.columns})
    return replace(
        views[0],
        columns=tuple(columns) if all(view.columns for view in views) else (),
        paths=tuple(dict.fromkeys(path for view in views[:SHOWN] for path in view.paths))[:SHOWN],
        path_count=sum(view.path_count for view in views),
        effect=next((view.effect for view in views if view.effect), None),
    )
