"""Posts new and resolved findings to a Slack webhook. The catalog remembers what each webhook was told.

A finding is posted as new, with the worst-hit assets, their owners and what to do, if the webhook has not been told of
it or it is more severe than when it was last posted. A waived one never is.

It is posted as resolved if it is gone and the run checked its table, term or project in full, or if its pull request
was abandoned. Nothing is posted if its request was merged, or if it is absent only because it could not be checked,
was not asked for, or began after `--as-of`.

Gaps alone post nothing. They fail the job with exit code 3, so keep your CI's own failure notices on. A term that was
deleted is posted as resolved only if `--write` had raised its incident.

What was posted is recorded in the catalog, for each webhook, check and pull request, so a fresh CI machine does not
repeat it. `--notify` writes that record even without `--write`. With an embedded catalog, keep its file between runs.
If there is no catalog, or it refuses the write, each run posts every finding and warns you that it does.

The record is written after the post. A post that fails is sent by the next run, and makes a run that would have passed
exit 2. Two runs of one check at the same moment may both post.

A message gives six findings in full, then lists the titles that fit and counts the rest. Names cannot mention anyone.
With `catalog_ui` set, assets link to DataHub. The webhook's URL appears in no report, log or record.
"""

import hashlib
from contextlib import closing

import msgspec

from downwind.catalog import Catalog
from downwind.catalog.records import read_records, record_proposal, record_urn
from downwind.config import Config
from downwind.errors import CatalogError, ServiceError, VersionConflictError
from downwind.publish.finding_state import Announced, news
from downwind.publish.slack.message import message, tally
from downwind.report import Report
from downwind.support.environment import variable
from downwind.support.http import Service
from downwind.support.secrets import remember

_KIND = "slack"
_MAX_CONFLICTS = 5
_NEW_WEBHOOK = "Make an incoming webhook for the channel, and put its URL in SLACK_WEBHOOK_URL."


def webhook() -> str:
    url = variable("SLACK_WEBHOOK_URL")
    if not url:
        raise ServiceError("Slack cannot be notified: SLACK_WEBHOOK_URL is not set.", _NEW_WEBHOOK)
    remember(url)
    return url


def notify(report: Report, catalog: Catalog | None, config: Config, *, origin: str = "") -> list[str]:
    """Post one message if there is news, and say what was done. `origin` names the pull request of a review."""
    url = webhook()
    key = f"{report.check} {origin!a} {hashlib.sha256(url.encode()).hexdigest()[:16]}"
    latest = news(report, _recall(catalog, key)[0] if catalog else {})
    if not (latest.new or latest.resolved):
        return ["Nothing new for Slack."]
    with closing(Service("Slack", url, hints=dict.fromkeys((403, 404, 410), _NEW_WEBHOOK))) as slack:
        slack.request("POST", body=message(report, latest, origin, config.catalog_ui))
    posted = f"Posted to Slack: {tally(latest)}."
    if catalog is None:
        return [posted, "With no catalog to remember that in, the next run will post it again."]
    # Only after the post: a failure between the two repeats an alert, where the other order would lose it.
    try:
        _record(catalog, key, report)
    except CatalogError as error:
        return [posted, f"The catalog did not record that, so the next run will post it again. {error}"]
    return [posted]


def _recall(catalog: Catalog, key: str) -> tuple[dict[str, Announced], int | None]:
    record = read_records(catalog, _KIND, [key])[key]
    try:
        return msgspec.convert(record.value.get("findings", {}), dict[str, Announced]), record.version
    except msgspec.ValidationError as error:
        damaged = f"The record {record_urn(_KIND, key)} is damaged."
        raise CatalogError(damaged, "Delete that entity from the catalog.") from error


def _record(catalog: Catalog, key: str, report: Report, conflicts: int = 0) -> None:
    """Read again before writing, since a run that checks other models or terms shares the record."""
    told, version = _recall(catalog, key)
    findings = msgspec.to_builtins(news(report, told).told)
    try:
        catalog.write([record_proposal(_KIND, key, {"findings": findings}, version)])
    except VersionConflictError:
        if conflicts == _MAX_CONFLICTS:
            raise
        _record(catalog, key, report, conflicts + 1)
