"""Accounts for every changed file: it was compared, it is known not to affect data, or it is a gap.

A file that no reader claims is a gap if it could hold a pipeline's logic. So what dbt gains next year is never clean.
"""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from downwind.catalog.locate import DEFAULT_PATH
from downwind.checks.review.code import CodeChange
from downwind.checks.review.request import ReviewRequest
from downwind.config import CONFIG_NAME
from downwind.project.graph import ProjectGraph
from downwind.project.nodes import FileRole, Revisions
from downwind.project.parts import Unfollowed
from downwind.project.readers.dbt import PROJECT_FILE
from downwind.report import Gap
from downwind.report.review import ChangedFile
from downwind.repository.checkout import Checkout
from downwind.repository.files import is_within
from downwind.support.dotted_names import tail
from downwind.support.patterns import path_matcher
from downwind.support.regexes import regex
from downwind.support.words import count, listing

EXCLUDE_HINT = "Review it by hand. If it affects no data, list it in `exclude` under [review]."

_SQL = regex(r"\.(?:sqlx?|hql|ddl|dml|bq|bqsql|[pt]sql|p[gl]sql|prql)(?:\.(?:j2|jinja2?|te?mpl|tpl))?$", re.IGNORECASE)
_APPLICATION = regex(r"(?<![._](?:test|spec))\.(?:py|go|m?js|ts|cs|rs|php|rb|exs?|jl|pl|ya?ml|xml|tf)$")
_LAUNCHER = regex(
    r"\.(?:ya?ml|sh)$|(?:^|[/.])(?:Makefile|[Jj]ustfile|Procfile|Dockerfile[\w.-]*|cron(?:tab)?|env(?:rc)?)$"
)
_OF_TOOLS = regex(r"(?:^|/)(?:\.|(?:docs?|(?:integration_)?tests?|node_modules|site-packages|dbt_packages|target)/)")


class Accounts(NamedTuple):
    """`of_jobs` are the gaps about code that writes tables, which say nothing of what the project must rebuild.

    `saving` are the edited jobs that were not followed either, but only save files that no table is built from.
    """

    files: list[ChangedFile]
    gaps: list[Gap]
    notes: list[str]
    of_jobs: list[Gap]
    saving: list[Unfollowed]


def account_for(
    request: ReviewRequest, revisions: Revisions, code: CodeChange, found: Sequence[Gap], *, has_catalog: bool
) -> Accounts:
    """`found` are the gaps of the readers and of the analysis. Those about an excluded file are dropped."""
    if not (checkout := revisions.checkout):
        return Accounts([], list(found), [], [], [])
    matches, start = path_matcher(request.config.review.exclude), request.config.folder.resolve()
    excluded = {
        path for path in checkout.changed if matches(Path(os.path.relpath(checkout.root / path, start)).as_posix())
    }
    gaps = [gap for gap in (*found, *_edited_catalog(request, checkout)) if gap.subject not in excluded]
    nodes = (revisions.head.node(gap.subject) or revisions.base.node(gap.subject) for gap in gaps)
    doubted = {*(gap.subject for gap in gaps), *(node.path for node in nodes if node)}

    unfollowed, saving = _unfollowed(revisions, excluded, has_catalog=has_catalog)
    files: list[ChangedFile] = []
    elsewhere: list[str] = []
    unread: dict[tuple[str, str], list[str]] = {}
    of_jobs: dict[Unfollowed, list[str]] = {}
    for path in sorted(checkout.changed):
        role = revisions.head.role_of(path) or revisions.base.role_of(path)
        is_read = role == "read" or path.rpartition("/")[2] == CONFIG_NAME
        if path in doubted:
            files.append(ChangedFile(path, "gap"))
        elif path not in excluded and (job := unfollowed.get(path)):
            files.append(ChangedFile(path, "gap"))
            of_jobs.setdefault(job, []).append(path)
        elif is_read or code.holds(path) or (role == "unknown" and code.imports(path)):
            files.append(ChangedFile(path, "compared"))
        elif path in excluded:
            files.append(ChangedFile(path, "excluded"))
        elif not role and (reason := _as_an_application(path, revisions, checkout) or _as_a_launcher(path, checkout)):
            files.append(ChangedFile(path, "gap"))
            gaps.append(Gap(path, reason, EXCLUDE_HINT))
        elif not _is_edited_logic(path, role, request.where, revisions, checkout):
            files.append(ChangedFile(path, "unrelated"))
        elif request.is_chosen and not is_within(path, request.where):
            files.append(ChangedFile(path, "excluded"))
            elsewhere.append(path)
        else:
            files.append(ChangedFile(path, "gap"))
            unread.setdefault(_why_unread(path, revisions, checkout), []).append(path)
    gaps += [_gap(paths, why) for why, paths in unread.items()]
    notes = [f"Changes outside the project were not reviewed: {listing(elsewhere)}."] if elsewhere else []
    job_gaps = [_job_gap(job, paths) for job, paths in of_jobs.items()]
    return Accounts(files, gaps, notes, job_gaps, saving)


def _unfollowed(
    revisions: Revisions, excluded: set[str], *, has_catalog: bool
) -> tuple[dict[str, Unfollowed], list[Unfollowed]]:
    """The jobs that were not followed: by each changed file those that may write tables, then those that only save."""
    writing: dict[str, Unfollowed] = {}
    saving: list[Unfollowed] = []
    for job in revisions.head.unfollowed if isinstance(revisions.head, ProjectGraph) else ():
        if job.readers is None or has_catalog:  # which may know of readers of a file
            for path in job.paths:
                writing.setdefault(path, job)
        else:
            saving.append(job)
    saving = [job._replace(paths=tuple(sorted({*job.paths} - excluded - writing.keys()))) for job in saving]
    return writing, [job for job in saving if job.paths]


def _edited_catalog(request: ReviewRequest, checkout: Checkout) -> Iterator[Gap]:
    """The copy on disk is the one that is followed, so a request could take the readers of its change out of it."""
    if len(checkout.changed) == 1:
        return
    configured = request.config.folder.resolve() / (request.config.catalog or DEFAULT_PATH)
    for path in sorted(checkout.changed):
        is_catalog = Path(path).match(str(DEFAULT_PATH)) or checkout.root / path == configured
        if is_catalog and checkout.base.has(path):
            yield Gap(path, "This catalog changed, and may have lost readers.", "Update it in a change of its own.")


def _as_an_application(path: str, revisions: Revisions, checkout: Checkout) -> str | None:
    if _OF_TOOLS.search(path) or not _APPLICATION.search(path):
        return None
    from downwind.jobs.applications import altered_tables

    altered = altered_tables(path, checkout.base.legible(path), checkout.head.legible(path))
    read = sorted(
        name for name in altered if revisions.base.called(tail(name)) or revisions.base.mentioning(tail(name))
    )
    return f"It changed, and may alter {listing(read)}, which is read here." if read else None


def _as_a_launcher(path: str, checkout: Checkout) -> str | None:
    if not _LAUNCHER.search(path):
        return None
    from downwind.jobs.launchers import what_differs

    given = list(what_differs(path, checkout.base, checkout.head))
    return f"It now gives {listing(given)}, which downwind does not follow." if given else None


def _is_edited_logic(path: str, role: FileRole | None, project: str, revisions: Revisions, checkout: Checkout) -> bool:
    if role not in (None, "unknown") or (not role and _OF_TOOLS.search(path.removeprefix(f"{project}/"))):
        return False
    if not (role or _SQL.search(path) or _other_project(path, revisions, checkout)):
        return False
    from downwind.jobs import is_same_logic

    return not is_same_logic(path, checkout.base, checkout.head)


def _other_project(path: str, revisions: Revisions, checkout: Checkout) -> str | None:
    """The folder of the dbt project that a file is in, if that is not under review."""
    if not path.lower().endswith((".sql", ".yml", ".yaml", ".csv")):
        return None
    while path:
        path = path.rpartition("/")[0]
        marker = f"{path}/{PROJECT_FILE}".lstrip("/")
        if checkout.head.has(marker) or checkout.base.has(marker):
            return None if path in revisions.folders else (path or ".")
    return None


def _why_unread(path: str, revisions: Revisions, checkout: Checkout) -> tuple[str, str]:
    if other := _other_project(path, revisions, checkout):
        return f"in another dbt project, {other}, which was not reviewed", f"Review that too: downwind review {other}"
    return "of a kind, or in a place, that downwind does not read", EXCLUDE_HINT


def _gap(paths: list[str], why: tuple[str, str]) -> Gap:
    where, hint = why
    if len(paths) == 1:
        return Gap(paths[0], f"It changed, and is {where}.", hint)
    return Gap(count(len(paths), "file"), f"They changed, and are {where}: {listing(paths, 10)}.", hint)


def _job_gap(why: Unfollowed, paths: list[str]) -> Gap:
    if paths == [why.job]:
        return Gap(why.job, f"It changed, and writes tables. {why.reason}", why.hint)
    if len(paths) == 1:
        return Gap(paths[0], f"It changed, and is used by {why.job}, which writes tables. {why.reason}", why.hint)
    return Gap(
        why.job, f"It writes tables, and these files of it changed: {listing(paths, 10)}. {why.reason}", why.hint
    )
