"""The verdict on each ML model, as rows of words that each format lays out in its own way."""

from typing import Literal, NamedTuple

from downwind.measure import wording
from downwind.render.content.verdict import open_findings
from downwind.report import Finding, Impact, Report, Severity

_NOTICEABLY = 1.05
_ACCEPTED_IN_SQL = ("column-", "rows-changed")


class ModelRow(NamedTuple):
    """`today`, `merged` and `retrained` are figures of the `metric`, and empty where there is none."""

    impact: Impact
    verdict: str
    tone: Severity | Literal["clean"]
    metric: str
    today: str
    merged: str
    retrained: str
    next_step: str
    particulars: list[str]


def model_rows(report: Report) -> list[ModelRow]:
    """One for each model that was run, the worst first."""
    judged = {
        impact.urn: (wording.harm(impact.effect), impact.name, _row(impact))
        for finding in reversed(report.findings)
        for impact in finding.impacts
        if impact.effect and impact.effect.verdict
    }
    return [row for _, _, row in sorted(judged.values(), key=lambda each: each[:2])]


def acceptances(report: Report) -> list[tuple[str, str]]:
    """The file and the line that accept each finding which a model does not pass."""
    return [
        _acceptance(finding, report)
        for finding in open_findings(report)
        if any(each.effect and each.effect.verdict and not _passes(each) for each in finding.impacts)
    ]


def other_advice(finding: Finding) -> list[str]:
    """Without the next steps that the rows give."""
    given = {wording.advice(impact.name, impact.effect) for impact in finding.impacts}
    return [line for line in finding.advice if line not in given]


def _row(impact: Impact) -> ModelRow:
    effect = impact.effect
    assert effect
    metric, (today, merged, retrained, refitted) = wording.scores(effect)
    particulars = list(wording.particulars(effect))
    # The saved model has seen today's rows, so its error may be far below that of any honest copy.
    if refitted != retrained or (effect.error_refitted or 0) > _NOTICEABLY * (effect.error_before or 0):
        particulars.append(f"Retrained without this change, its {metric} is {refitted}.")
    return ModelRow(
        impact=impact,
        verdict=str(effect.verdict).replace("-", " "),
        tone="clean" if _passes(impact) else impact.severity,
        metric=metric,
        today=today,
        merged="raises" if effect.verdict == "fails" and not merged else merged,
        retrained=retrained,
        next_step=wording.next_step(effect),
        particulars=[] if effect.verdict == "same" else particulars,
    )


def _passes(impact: Impact) -> bool:
    return bool(impact.effect and impact.effect.is_within_budget and not impact.effect.objection)


def _acceptance(finding: Finding, report: Report) -> tuple[str, str]:
    """A comment in the SQL where one can name the finding's table or column, else a waiver in the settings."""
    file = finding.location.file if finding.location else ""
    if file.endswith(".sql") and finding.rule.startswith(_ACCEPTED_IN_SQL):
        for change in report.changes:
            if finding.subject == change.model:
                return file, "-- downwind: accept: REASON"
            if change.column and change.column.isidentifier() and finding.subject == f"{change.model}.{change.column}":
                return file, f"-- downwind: accept {change.column}: REASON"
    return "downwind.toml", f'waivers = [{{ finding = "{finding.id}", reason = "REASON" }}]  # above any [table]'
