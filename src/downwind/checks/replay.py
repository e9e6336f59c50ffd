"""Reviews the last commits of the main line, to show what the check would have stopped."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from downwind.catalog import Catalog, CatalogSource, optional_catalog
from downwind.checks.review import locate, run_review
from downwind.checks.review.request import PathLike, ReviewRequest
from downwind.config import ConfigSource
from downwind.errors import DownwindError, ProjectError
from downwind.report import FailOn, Gap
from downwind.report.replay import Remedy, Replay, ReplayedCommit
from downwind.repository.history import GitHistory, Merged
from downwind.repository.memory import remembering
from downwind.support.progress import progress
from downwind.support.runtime import tuned


@tuned
def replay(
    project: PathLike | None = None,
    *,
    commits: int = 30,
    head: str = "HEAD",
    dialect: str | None = None,
    catalog: CatalogSource = None,
    config: ConfigSource = None,
    fail_on: FailOn | None = None,
) -> Replay:
    """Review each of the last `commits` up to `head` against its first parent, newest first.

    Today's settings judge them all, so that a setting can be tried before it is merged.
    """
    request = locate(project, config, "HEAD", None)
    fail_on = fail_on or request.config.fail_on
    with remembering(), optional_catalog(catalog, request.config) as opened:
        history = GitHistory(request.folder)
        merged = history.last_merged(head, commits)
        if not merged:
            hint = "Run `git fetch --unshallow`." if history.is_shallow else "Commit a change first."
            raise ProjectError(f"{head} has no commit before it to compare with.", hint)
        replayed = []
        with progress("Replaying commits", len(merged)) as advance:
            for commit in merged:
                replayed.append(_replayed(commit, request, opened, dialect, fail_on))
                advance(1)
        notes = _why_no_more(history) if len(merged) < commits else ()
    remedies = sorted(_remedies(replayed), key=lambda each: (-len(each.frees), -len(each.commits), each.hint))
    return Replay(fail_on=fail_on, commits=tuple(replayed), remedies=tuple(remedies), notes=notes)


def _why_no_more(history: GitHistory) -> tuple[str, ...]:
    if history.is_shallow:
        return ("This shallow clone has no more commits. Run `git fetch --unshallow` for the rest.",)
    return (f"Any commits from before {history.prefix} was there are left out.",) if history.prefix else ()


def _replayed(
    commit: Merged, request: ReviewRequest, catalog: Catalog | None, dialect: str | None, fail_on: FailOn
) -> ReplayedCommit:
    about = commit.id, commit.date, commit.subject
    try:
        report = run_review(replace(request, base=commit.parent, head=commit.id), catalog, dialect=dialect)
    except DownwindError as error:
        return ReplayedCommit(*about, "error", gaps=(Gap("review", error.message, error.hint or ""),))
    models = tuple(impact.name for impact in report.impacts if impact.type == "mlModel")
    # Each finding's paths are most of a report, and `review` gives them for any one commit.
    findings = tuple(structs.replace(finding, impacts=()) for finding in report.findings)
    return ReplayedCommit(*about, report.outcome(fail_on), models, findings, report.gaps)


def _remedies(commits: Sequence[ReplayedCommit]) -> Iterator[Remedy]:
    """Gaps are of one kind if the same step mends them. A gap that recurs goes by its newest step."""
    newest = {(gap.subject, gap.reason): gap.hint for commit in reversed(commits) for gap in commit.gaps}
    hints = {commit.id: {newest[gap.subject, gap.reason] for gap in commit.gaps} for commit in commits}
    for hint in set().union(*hints.values()):
        having = [commit for commit in commits if hint in hints[commit.id]]
        gaps = [gap for commit in having for gap in commit.gaps if newest[gap.subject, gap.reason] == hint]
        yield Remedy(
            hint=hint,
            example=gaps[0],
            subjects=tuple(subject for subject, _ in Counter(gap.subject for gap in gaps).most_common()),
            commits=tuple(commit.id for commit in having),
            frees=tuple(each.id for each in having if each.outcome != "failed" and hints[each.id] == {hint}),
        )
