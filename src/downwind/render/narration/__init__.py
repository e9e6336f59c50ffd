"""A language model words a finished report. It is called once, and decides nothing."""

from typing import TypeVar

from msgspec.structs import replace

from downwind.config.settings import NarrationSettings
from downwind.errors import ServiceError
from downwind.render.narration.prompt import facts, read_reply
from downwind.render.narration.providers import ask
from downwind.render.verdict import open_findings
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
