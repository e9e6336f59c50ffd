"""The review, from two revisions to its report."""

import os
from contextlib import nullcontext, suppress
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path

from downwind.catalog import CatalogSource, find_catalog, open_catalog
from downwind.checks.review.causes import causes_of, location_of
from downwind.checks.review.code import CodeChange
from downwind.checks.review.descriptions import redescribed
from downwind.checks.review.following import follow
from downwind.checks.review.locating import PathLike, locate, scope_of, within_repository
from downwind.checks.review.successors import under_old_names
from downwind.checks.review.waivers import waivers_in
from downwind.config import Config, ConfigSource
from downwind.errors import ProjectError
from downwind.lineage import Graph
from downwind.mlcode import start_search
from downwind.pipeline.runner import finish
from downwind.pipeline.waivers import configured
from downwind.project import open_project, open_revisions
from downwind.project.git import Repository
from downwind.project.nodes import Revisions, SourceColumns
from downwind.report.review import Change, ReviewReport
from downwind.sql.compare.analysis import analyse
from downwind.sql.revision import Column

_NO_CATALOG = "There is no catalog, so only the project, its ML code and the declared models were followed."


def review(
    project: PathLike | None = None,
    *,
    base: PathLike,
    head: str | None = None,
    dialect: str | None = None,
    base_manifest: PathLike | None = None,
    manifest: PathLike | None = None,
    catalog: CatalogSource = None,
    config: ConfigSource = None,
    today: date | None = None,
) -> ReviewReport:
    """Compare a dbt project, or a folder of SQL, with its base, and follow each change downstream.

    `base` is a git revision, whose merge base with the head is used, or a folder. `head` is a git revision,
    and by default the files as they are. `today` decides which waivers have expired.
    """
    folder, settings = locate(project, config)
    found = find_catalog(catalog, settings)
    with open_catalog(found, settings) if found else nullcontext() as opened:
        graph = Graph(opened, settings)
        revisions = open_revisions(
            folder,
            os.fspath(base),
            head,
            settings.review,
            dialect=dialect,
            base_manifest=Path(base_manifest) if base_manifest else None,
            manifest=Path(manifest) if manifest else None,
            source_columns=_columns_from(graph) if opened else None,
        )
        return _review(under_old_names(revisions), within_repository(folder), graph, today or datetime.now(UTC).date())


def closed_review(folder: Path, branch: str | None, config: Config, *, merged: bool) -> ReviewReport:
    """For a request that was closed, and has nothing left to review."""
    name, where = open_project(folder, config.review).name, within_repository(folder)
    with suppress(ProjectError):  # outside a repository there is no branch
        branch = Repository(folder).branch(branch or "HEAD") or branch
    return ReviewReport(
        project=name,
        folder=where,
        branch=branch,
        closed="merged" if merged else "abandoned",
        checked=(scope_of(name, where),),
    )


def _review(revisions: Revisions, folder: str, graph: Graph, today: date) -> ReviewReport:
    if revisions.checkout and graph.config.code.paths != ():
        start_search(revisions.checkout.head)
    analysis = analyse(revisions.base, revisions.head, revisions.edited)
    scope = scope_of(revisions.head.name, folder)
    accepted, malformed = waivers_in(revisions)
    waived = {each.name.lower() for each in (*accepted, *configured(graph.config, "review"))}
    causes = causes_of(analysis, revisions, apart=waived)
    code = CodeChange(revisions, graph.config)
    graph.code = code.both
    followed = follow(causes, code.edits(), redescribed(revisions, graph.config), analysis, revisions, scope, graph)
    gaps = (*revisions.gaps, *analysis.gaps, *code.gaps, *followed.gaps)
    report = ReviewReport(
        project=revisions.head.name,
        folder=folder,
        branch=revisions.branch,
        changes=tuple(
            Change(
                model=edit.place.table,
                column=edit.place.column,
                kind=edit.kind,
                to=edit.to,
                before=edit.before,
                after=edit.after,
                location=location_of(edit.place.table, edit.line, revisions),
            )
            for edit in analysis.edits
        ),
        affected_columns=tuple(sorted(f"{table}.{column or '*'}" for table, column in analysis.affected_columns)),
        broken_models=tuple(sorted(analysis.broken)),
        findings=tuple(followed.findings),
        gaps=gaps,
        notes=(*(() if graph.assets.catalog else (_NO_CATALOG,)), *revisions.notes, *followed.notes, *malformed),
        checked=() if gaps else (scope,),
    )
    return finish(report, graph.config, today, accepted)


def _columns_from(graph: Graph) -> SourceColumns:
    @cache
    def columns(parts: tuple[str, ...]) -> list[Column] | None:
        name = ".".join(parts)
        match graph.names.tables([name])[name]:
            case [table]:
                return [Column(*column) for column in table.columns.items() if "." not in column[0]] or None
        return None

    return columns
