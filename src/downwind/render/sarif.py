"""The report as SARIF 2.1.0, within what GitHub's code scanning accepts.

The parts of a report become these:

- critical or high; medium; low: level `error`; `warning`; `note`.
- a finding's id: `partialFingerprints`, also as the `primaryLocationLineHash` that GitHub reads.
- the check, and a review's folder: the category in `automationDetails.id`, so that one upload does not close another's
  alerts.
- a waived finding: level `note`, with a suppression that gives the reason. GitHub ignores suppressions, so there it is
  an open note that begins "Waived:".
- a gap: a tool execution notification.
- a finding with no file, such as a stale table: placed at `downwind.toml`, since GitHub demands a file.

It holds the worst 5,000 findings, which is as many as GitHub keeps. The output validates against the OASIS schema.
"""

from hashlib import sha256
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from downwind.render.content.names import DisplayNames
from downwind.render.content.safety import one_line
from downwind.render.content.wording import deployment, explanation, exposure, headliners, waiver_terms
from downwind.render.json import to_json
from downwind.report import Finding, Gap, Impact, Location, Report, Severity
from downwind.support.words import listing

Object = dict[str, Any]

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS: dict[Severity, str] = {"critical": "error", "high": "error", "medium": "warning", "low": "note"}
# GitHub keeps 5,000 results of a run, and takes 10 MB. These limits on count and length stay inside both.
_MOST_RESULTS = 5000
_MOST_GAPS = 500
_MESSAGE = 1000
# GitHub refuses a result with no file, and a stale table or an edited definition has none.
_NOWHERE = Location("downwind.toml", 1)


def sarif(report: Report) -> str:
    names = DisplayNames(report)
    findings = report.findings[:_MOST_RESULTS]
    rules = {rule: index for index, rule in enumerate(sorted({_rule_id(finding) for finding in findings}))}
    run = {
        "tool": {"driver": {"name": "downwind", "version": version("downwind"), "rules": list(map(_rule, rules))}},
        "automationDetails": {"id": _category(report)},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": _notifications(report)}],
        "results": [_result(finding, rules, names) for finding in findings],
        "properties": {"check": report.check, "status": report.status},
    }
    return to_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _category(report: Report) -> str:
    """An upload closes the alerts of its category that it lacks, so each check and project has its own."""
    return "".join(f"{part}/" for part in ("downwind", report.check, one_line(report.folder, 200)) if part)


def _rule_id(finding: Finding) -> str:
    return one_line(finding.rule, 200)


def _rule(rule: str) -> Object:
    words = rule.replace("-", " ").replace("_", " ").capitalize()
    return {
        "id": rule,
        "shortDescription": {"text": words},
        "fullDescription": {"text": f"{words}: a data failure that may raise no error, and what is downstream of it."},
        "help": {"text": "Follow the advice in the message, or waive the finding by its id and give a reason."},
    }


def _result(finding: Finding, rules: dict[str, int], names: DisplayNames) -> Object:
    shown, rest = headliners(finding.impacts, 5)
    hits = [*(_hit(impact, names) for impact in shown), *([f"{len(rest):,} more"] if rest else [])]
    title = finding.title if finding.title.endswith(".") else f"{finding.title}."
    reach = f"Reaches {listing(hits, len(hits))}." if hits else ""
    # GitHub ignores `suppressions`, and reads no fingerprint but `primaryLocationLineHash`.
    waived = "Waived:" if finding.waiver else ""
    fingerprint = sha256(finding.id.encode(errors="replace")).hexdigest()
    result = {
        "ruleId": _rule_id(finding),
        "ruleIndex": rules[_rule_id(finding)],
        "level": "note" if finding.waiver else _LEVELS[finding.severity],
        "message": _message(waived, title, explanation(finding), reach, *finding.advice),
        "locations": [_location(finding)],
        "partialFingerprints": {"downwindFinding/v1": fingerprint, "primaryLocationLineHash": fingerprint},
        "properties": {"id": one_line(finding.id, 200), "severity": finding.severity, "assets": len(finding.impacts)},
    }
    if finding.waiver:
        justification = one_line(waiver_terms(finding.waiver), 300)
        result["suppressions"] = [{"kind": "external", "status": "accepted", "justification": justification}]
    return result


def _hit(impact: Impact, names: DisplayNames) -> str:
    return f"{one_line(names.of(impact), 100)} ({', '.join(filter(None, (exposure(impact), deployment(impact))))})"


def _location(finding: Finding) -> Object:
    location = finding.location or _NOWHERE
    return {
        "physicalLocation": {
            "artifactLocation": {"uri": quote(location.file, errors="replace"), "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": max(location.line or 1, 1)},
        },
        "logicalLocations": [{"fullyQualifiedName": one_line(finding.subject, 200)}],
    }


def _notifications(report: Report) -> list[Object]:
    """Gaps, and whatever this file leaves out."""
    notes = [_gap(gap) for gap in report.gaps[:_MOST_GAPS]]
    for what, number in (("gaps", len(report.gaps) - _MOST_GAPS), ("findings", len(report.findings) - _MOST_RESULTS)):
        if number > 0:
            notes.append({"level": "warning", "message": _message(f"{number:,} more {what} are left out.")})
    return notes


def _gap(gap: Gap) -> Object:
    return {"level": "warning", "message": _message(f"Not checked: {gap.subject}:", gap.reason, gap.hint)}


def _message(*sentences: str) -> Object:
    """In SARIF's plain text, `[a](b)` is a link and `{0}` a placeholder."""
    text = one_line(" ".join(sentences), _MESSAGE)
    for special, escaped in (("\\", "\\\\"), ("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")):
        text = text.replace(special, escaped)
    return {"text": text}
