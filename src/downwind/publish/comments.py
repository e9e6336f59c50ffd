"""One comment for each project on a pull request, edited in place as the request changes.

- A request that has never had a finding has no comment. Gaps show in the log, the job summary and the exit code.
- The first finding posts one for each project and folder, so that matrix jobs keep apart.
- A later push edits it in place, and its last line names the commit. Once the findings are fixed, it says all clear or
  lists what could not be checked.
- `review --closed` keeps the last review, under a line that says the request is closed.
- A job of an older commit that ends late leaves it alone, if it already covers the newest commit.
- If two jobs post at once, the older comment is kept and the other is deleted.

downwind takes a comment for its own when it starts with a hidden marker and was written by the token's user or, on
GitHub, by an app. A person's quote or copy is never edited. If a page of comments fails to load, nothing is posted.

The report is shortened to 62,000 bytes, worst first, and says how much is left out. The exit code counts everything. A
rate limit is waited out twice, for at most 90 seconds each time.

On GitHub the token is `GITHUB_TOKEN` or `GH_TOKEN`. `--comment` also adds the report to the job summary and annotates
the changed lines, up to ten each of errors (critical and high), warnings (medium) and notices (low). Annotations go to
stderr, so a JSON report on stdout stays whole.

A job for a fork or for Dependabot gets a read-only token and no secrets. On GitLab, a fork's pipeline runs in the fork,
with none of your variables. The review uses the local catalog if there is one, else the project alone. If MLflow cannot
be read without secrets, the Action leaves it out and says so in the job summary, so models known only to MLflow go
unchecked. The comment is refused with one warning; the job summary, the annotations and the exit code remain. Keep
`DATAHUB_GMS_URL` in a secret too: given the URL without its token, the review cannot run. Do not switch to
`pull_request_target`, which gives your secrets to a job that reads the fork's `downwind.toml`.
"""

import hashlib
import json
import re
from contextlib import closing, suppress

from downwind.config import Config
from downwind.errors import ServiceError
from downwind.publish.forges import Comment, Forge, connect
from downwind.publish.job import annotate, summarize
from downwind.publish.pull_request import PullRequest, current_request, is_queued
from downwind.render.content.verdict import open_impacts
from downwind.render.markdown import markdown
from downwind.render.markdown.escaping import code
from downwind.report import rank
from downwind.report.reports import ReviewReport
from downwind.support.words import listing

# GitHub takes 65,536 characters. The rest is for the marker, the mentions, the footer and the notice of closing.
_MAX_REPORT_BYTES = 62_000
_CLOSED = "**This request is closed.** Below is its last review.\n\n"
_REVIEWED_COMMIT = re.compile(r" at commit `([0-9a-f]+)`[^`]*\Z")
_COMMIT_DIGITS = 12
_HANDLE = re.compile(r"@[A-Za-z0-9][\w./-]{0,99}", re.ASCII)
_MOST_MENTIONS = 20  # so many of the longest handles fit beside the report


def comment(report: ReviewReport, config: Config) -> list[str]:
    """Bring the request's comment up to date, and say what was done. No failure here changes the verdict."""
    request = current_request()
    body = "" if report.closed else _body(report, config, request)
    summarized = not report.closed and summarize(body)
    annotate(report)
    instead = " The report is in the job summary." if summarized else ""
    if is_queued() and not report.closed:
        return [f"No comment was posted: this is a merge queue's run.{instead}"]
    if request is None:
        return [f"No comment was posted: this is not the CI job of a pull request or merge request.{instead}"]
    try:
        with closing(connect(request)) as forge:
            done = _close(forge, _marker(report)) if report.closed else _update(forge, report, body, request.head)
    except ServiceError as error:
        return [f"Could not comment on {request.origin}: {error}{instead}"]
    return [f"{done} on {request.origin}."]


def _marker(report: ReviewReport) -> str:
    # Hashed, so that no project's name can end the HTML comment.
    project = hashlib.sha256(json.dumps([report.project, report.folder]).encode()).hexdigest()[:16]
    return f"<!-- downwind review {project} -->"


def _body(report: ReviewReport, config: Config, request: PullRequest | None) -> str:
    text = markdown(report, catalog_ui=config.catalog_ui, limit=_MAX_REPORT_BYTES, mentions=config.comment.mentions)
    if owners := _owners_to_call(report, config):
        text = f"{text.rstrip()}\n\n{listing(owners, _MOST_MENTIONS)}: this fails the check for a model that you own."
    commit = f" at commit {code(request.head[:_COMMIT_DIGITS])}" if request and request.head else ""
    project = code(report.project) + (f" in {code(report.folder)}" if report.folder not in ("", report.project) else "")
    return f"{_marker(report)}\n{text.rstrip()}\n\n<sub>downwind reviewed {project}{commit}.</sub>"


def _owners_to_call(report: ReviewReport, config: Config) -> list[str]:
    """The handles in the base's `CODEOWNERS`, which no request can choose, of each model that fails the check."""
    if config.fail_on == "never":
        return []
    failing = (impact for impact in open_impacts(report) if rank(impact.severity) >= rank(config.fail_on))
    owners = (owner for impact in failing for owner in impact.code_owners)
    return list(dict.fromkeys(owner for owner in owners if _HANDLE.fullmatch(owner)))


def _update(forge: Forge, report: ReviewReport, body: str, head: str | None) -> str:
    marker = _marker(report)
    if ours := forge.ours(marker):
        if _is_of_a_later_push(ours[0], head, forge):
            return "Kept the comment of a later push"
        return "Updated the comment" if _keep_one(forge, ours, body) else "The comment is up to date"
    if not report.findings:
        return "No finding, so no comment"
    forge.post(body)
    with suppress(ServiceError):  # a run beside this one may have posted too; failing this, the next run tidies up
        if len(ours := forge.ours(marker)) > 1:
            _keep_one(forge, ours, body)
    return "Commented"


def _close(forge: Forge, marker: str) -> str:
    """It may have been merged with its findings, so they stay, and nothing says that all is clear."""
    if not (ours := forge.ours(marker)):
        return "No comment to close"
    last_review = ours[0].body.removeprefix(marker).lstrip().removeprefix(_CLOSED)
    _keep_one(forge, ours, f"{marker}\n{_CLOSED}{last_review}")
    return "Marked the comment as closed"


def _keep_one(forge: Forge, ours: list[Comment], body: str) -> bool:
    """Give the oldest this body and delete its twins. False if it had the body already."""
    oldest, *twins = ours
    if changed := oldest.body != body:
        forge.edit(oldest, body)
    for twin in twins:
        with suppress(ServiceError):  # the run that made it may be deleting it too
            forge.delete(twin)
    return changed


def _is_of_a_later_push(existing: Comment, head: str | None, forge: Forge) -> bool:
    """A slow or re-run job of an old commit must not put its all-clear over the findings of the newest."""
    reviewed = _REVIEWED_COMMIT.search(existing.body)
    if not (reviewed and head) or head.startswith(reviewed[1]):
        return False
    with suppress(ServiceError):  # a token that can comment may be unable to read the request
        return forge.standing().head.startswith(reviewed[1])
    return False
