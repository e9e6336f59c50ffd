"""Ends the findings that no check will: one that a person has dealt with, and those of a request that no job closed.

GitHub runs no workflow for a request that is closed while it has a conflict, and GitLab's stop job can fail to run. The
incidents of such a request would stay open, so a scheduled sweep asks about each request of the job's repository that
has an open finding, and does to the catalog what `review --closed --write` would have. It leaves the comment, branches
and other repositories' requests alone. If it cannot tell whether a request is closed, it leaves that too and exits 2.

On a `schedule` event, the Action with `check: review` and no `--base` sweeps in place of a review, as a dry run unless
`write` is true.

GitLab starts no pipeline when a request is merged or closed. The template therefore gives each request an environment,
whose stop job runs `review --closed`. That job can also be started by hand. It asks GitLab whether the request was
merged, and fails if it cannot.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime

from downwind.catalog import Catalog
from downwind.catalog.ledger import read_ledger
from downwind.config import Config
from downwind.errors import DownwindError, ServiceError
from downwind.publish.deliver import Channels, Say
from downwind.publish.findings.recorded import RecordedFinding
from downwind.publish.forges import connect
from downwind.publish.pull_request import PullRequest, request_named
from downwind.publish.writeback import WriteOutcome, incidents, write_back
from downwind.report import Report
from downwind.report.reports import ReviewReport
from downwind.support.words import count


def resolve(catalog: Catalog, finding: RecordedFinding, message: str, now: datetime) -> WriteOutcome:
    """Resolve its incident as a person would in DataHub, and take back its tags and its document."""
    urn, steps = incidents.incident_urn(finding.key), []
    stored = catalog.read([urn], [incidents.ASPECT]).get(urn, {}).get(incidents.ASPECT)
    if stored and (proposal := incidents.resolving_by_hand(finding.key, stored, message, now)):
        catalog.write([proposal])
        steps.append(f"Resolve the incident: {finding.title}")
    rest = write_back(Report(check=finding.check), catalog, now=now, settled={finding.key: message})
    return WriteOutcome([*steps, *rest.steps], rest.failures)


def sweep(catalog: Catalog, config: Config, channels: Channels, say: Say) -> list[DownwindError]:
    """Do what `review --closed` would have, for each closed request of this job's repository. Returns the failures."""
    failures: list[DownwindError] = []
    requests = list(_with_open_findings(catalog))
    say(f"{count(len(requests), 'request')} of this repository with open findings.")
    for request, scopes in requests:
        try:
            with closing(connect(request)) as forge:
                standing = forge.standing()
        except ServiceError as error:
            failures.append(ServiceError(f"Cannot tell if {request.origin} is closed. {error.message}", error.hint))
            continue
        if standing.merged or standing.abandoned:
            report = ReviewReport(project="", closed="merged" if standing.merged else "abandoned", checked=scopes)
            say(f"{request.origin} was {report.closed}.")
            failures += channels.send(report, config, catalog, say, request.origin)
    return failures


def _with_open_findings(catalog: Catalog) -> Iterator[tuple[PullRequest, tuple[str, ...]]]:
    scopes = defaultdict(set)
    for entry in read_ledger(catalog, "review")[0].open.values():
        scopes[entry.origin].add(entry.scope)
    for origin in sorted(scopes):
        if request := request_named(origin):
            yield request, tuple(sorted(scopes[origin]))
