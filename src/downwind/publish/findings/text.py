"""Recorded findings, for the terminal."""

from collections.abc import Sequence

from downwind.publish.findings.recorded import RecordedFinding
from downwind.render.terminal.page import Page, Span, joined, span
from downwind.support.urns import name_of
from downwind.support.words import count, listing

_INDENT = [Span("  ")]
_NAMES_SHOWN = 20


def write_list(page: Page, findings: Sequence[RecordedFinding], left_out: int, location: str) -> None:
    """`left_out` is the number of resolved findings that were not asked for."""
    for finding in findings:
        write_summary(page, finding)
        page.blank()
    still_open = sum(finding.state == "open" for finding in findings)
    resolved = len(findings) - still_open + left_out
    if still_open or resolved:
        more = " --all lists those too." if left_out else ""
        page.write(span(f"{count(still_open, 'open finding')} and {resolved:,} resolved in {location}.{more}"))
    else:
        page.write(span(f"No finding is recorded in {location}. A check records its findings with --write."))


def write_one(page: Page, finding: RecordedFinding) -> None:
    write_summary(page, finding)
    for label, urns in (("on", finding.assets), ("models", finding.models)):
        if urns:
            page.write(span(f"{label} {listing(map(name_of, urns), _NAMES_SHOWN)}"), lead=_INDENT)
    if finding.incident:
        page.write(span(finding.incident, "dim")._replace(whole=True), lead=_INDENT)
    if finding.description:
        page.blank()
        for line in finding.description.splitlines():
            page.write(span(line), lead=_INDENT)


def write_summary(page: Page, finding: RecordedFinding) -> None:
    state = span(finding.severity.upper(), finding.severity) if finding.state == "open" else span("RESOLVED", "clean")
    page.write(span(finding.title, "bold"), lead=[state, Span(" ")], hang="  ")
    page.write(*joined(span(part) for part in (finding.id, finding.check, finding.origin)), lead=_INDENT)
    times = {"first seen": finding.first_seen, "last seen": finding.last_seen, "resolved": finding.resolved_at}
    said = [f"{label} {time[:10]} {time[11:16]} UTC" for label, time in times.items() if time]
    page.write(*joined(span(part, "dim") for part in (*said, finding.resolution or "")), lead=_INDENT)
