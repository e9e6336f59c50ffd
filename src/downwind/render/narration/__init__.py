"""A language model words a finished report. It is called once, and decides nothing.

With `--narrate`, one call to a language model rewords the `explanation` and `advice` of the worst open findings: ten,
or as many as fit in 10,000 characters, which is meant to suit Groq's free plan. The pull-request comment, the incident
and the Slack message use those words, and the finding has `narrated: true`.

What the model is sent: each finding's id, severity, title, details and template wording; the SQL or definition before
and after; and the names, paths and owners of its five worst-hit assets. Known secrets are masked. Details may hold a
lag, a count or a date, but no row of data is sent.

What it can change: those two fields, matched by finding id. Whatever else it replies is dropped, so it cannot add,
remove, waive or re-rank a finding, or change the exit code. Its sentences are not checked against the facts, and differ
from run to run.

The call has 60 seconds and is never retried. A report with no open finding makes no call. With no key, or after any
failure, the report keeps its templates and stderr says why.

The quality of a language model's wording has not been measured.
"""

from typing import TypeVar

from msgspec.structs import replace

from downwind.config.settings import NarrationSettings
from downwind.errors import ServiceError
from downwind.render.content.verdict import open_findings
from downwind.render.narration.prompt import facts, read_reply
from downwind.render.narration.providers import ask
from downwind.report import Report

_MAX_FINDINGS = 10  # so that the one call fits a small token allowance

AnyReport = TypeVar("AnyReport", bound=Report)


def narrate(report: AnyReport, settings: NarrationSettings) -> AnyReport:
    """The report with a new `explanation` and `advice` in its worst open findings, and all else as it was.

    Raises ServiceError or MissingExtraError, after which the report that was given is still complete.
    """
    worst = open_findings(report)[:_MAX_FINDINGS]
    if not worst:
        return report
    message, asked = facts(report.check, worst)
    slots = read_reply(ask(message, settings))
    worded = {
        finding.id: replace(finding, explanation=slot.explanation, advice=slot.advice or finding.advice, narrated=True)
        for finding in asked
        if (slot := slots.get(finding.id))
    }
    if not worded:
        raise ServiceError("The language model worded none of the findings.", "Try another `narration.model`.")
    return replace(report, findings=tuple(worded.get(finding.id, finding) for finding in report.findings))
