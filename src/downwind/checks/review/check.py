"""The review, from two revisions to its report."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, cast

from msgspec.structs import replace

from downwind.catalog import Catalog, CatalogSource, optional_catalog
from downwind.checks.review.accounting import account_for
from downwind.checks.review.causes.builds import build_failures
from downwind.checks.review.causes.changes import Causes
from downwind.checks.review.causes.edits import group_edits, location_of
from downwind.checks.review.causes.layouts import layout_causes
from downwind.checks.review.causes.leaks import LEAK, as_leaking, leaks, with_verdict
from downwind.checks.review.causes.metrics import metric_causes, with_figures, without_metric_edits
from downwind.checks.review.causes.new_features import new_features
from downwind.checks.review.causes.saved_files import saved_files
from downwind.checks.review.code import CodeChange
from downwind.checks.review.request import MeasureOptions, PathLike, ReviewRequest, locate, scope_of
from downwind.checks.review.waivers import waivers_in
from downwind.config import Config, ConfigSource
from downwind.errors import ProjectError
from downwind.lineage import Asset, Graph
from downwind.mlcode import start_search
from downwind.pipeline import Cause, Check, Checked, Covered, Note, Observation, Reach, Run, run_check
from downwind.pipeline.waivers import configured
from downwind.pipeline.wording import models_known
from downwind.project import open_project, open_revisions
from downwind.project.nodes import Revisions, SourceColumns
from downwind.report import Gap, Impact
from downwind.report.reports import ReviewReport
from downwind.report.review import Change, ChangedFile
from downwind.repository.git import Repository
from downwind.repository.memory import remembering
from downwind.sql.compare.analysis import analysed_pair
from downwind.sql.compare.revision_pair import RevisionPair
from downwind.sql.results import Analysis
from downwind.sql.revision import Column
from downwind.support.runtime import tuned
from downwind.support.words import count

if TYPE_CHECKING:
    from downwind.checks.review.measured.measuring import Measurer


@tuned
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
    measure: bool = False,
    warehouses: Mapping[str, str] | None = None,
    show_values: bool = False,
) -> ReviewReport:
    """Compare a dbt project, or a folder of SQL, with its base, and follow each change downstream.

    `base` is a git revision, whose merge base with the head is used, or a folder. `head` is a git revision,
    and by default the files as they are. `today` decides which waivers have expired.

    With `measure`, both sides are run on the warehouse. `warehouses` maps platforms to URLs, over those in the
    settings, and `show_values` lets the values of rows into the report.
    """
    request = locate(project, config, base, head)
    options = MeasureOptions(warehouses or {}, show_values, config is not None) if measure else None
    with optional_catalog(catalog, request.config) as opened:
        return run_review(
            request,
            opened,
            dialect=dialect,
            base_manifest=base_manifest,
            manifest=manifest,
            today=today,
            measure=options,
        )


def run_review(
    request: ReviewRequest,
    catalog: Catalog | None,
    *,
    dialect: str | None = None,
    base_manifest: PathLike | None = None,
    manifest: PathLike | None = None,
    today: date | None = None,
    measure: MeasureOptions | None = None,
) -> ReviewReport:
    check, run = _prepared(request, catalog, dialect, base_manifest, manifest, today)
    with ExitStack() as stack:
        if measure:
            from downwind.checks.review.measured.measuring import open_measurer

            check.measurer = stack.enter_context(open_measurer(request, check.revisions, check.analysis, run, measure))
        report = cast(ReviewReport, run_check(check, run))
    if not (plan := check.revisions.rebuild):
        return report
    return replace(report, rebuild=plan(check.revisions, check.analysis, check.unread, bool(report.gaps)))


def explain_review(
    request: ReviewRequest,
    catalog: Catalog | None,
    measure: MeasureOptions,
    *,
    dialect: str | None = None,
    base_manifest: PathLike | None = None,
    manifest: PathLike | None = None,
) -> tuple[dict[str, list[str]], list[Gap]]:
    """The queries whose results measuring would compare, and what keeps it from others. Nothing is run."""
    from downwind.checks.review.measured.measuring import open_measurer

    check, run = _prepared(request, catalog, dialect, base_manifest, manifest, None)
    with open_measurer(request, check.revisions, check.analysis, run, measure) as measurer:
        return measurer.explain()


@remembering()
def _prepared(
    request: ReviewRequest,
    catalog: Catalog | None,
    dialect: str | None,
    base_manifest: PathLike | None,
    manifest: PathLike | None,
    today: date | None,
) -> tuple["ReviewCheck", Run]:
    config = request.config
    revisions = open_revisions(
        request.folder,
        request.base,
        request.head,
        config.review,
        dialect=dialect,
        base_manifest=Path(base_manifest) if base_manifest else None,
        manifest=Path(manifest) if manifest else None,
        source_columns=_columns_from(catalog, config) if catalog else None,
        is_chosen=request.is_chosen,
        jobs=config.jobs_by_path,
    )
    if revisions.checkout and config.code.paths != ():
        start_search(revisions.checkout.head)
    if catalog and revisions.head.frontier:  # its lineage may lead back to a job that the SQL does not get to
        revisions.head.frontier.abandon()
    sides, analysis = analysed_pair(revisions.base, revisions.head, revisions.edited)
    code = CodeChange(revisions, config)
    graph = Graph(catalog, config, code.both, revisions.base, revisions.head)
    now = datetime.combine(today, time(), UTC) if today else datetime.now(UTC)
    return ReviewCheck(request, revisions, sides, analysis, code), Run(graph, now)


def closed_review(request: ReviewRequest, *, merged: bool) -> ReviewReport:
    """For a request that was closed, and has nothing left to review."""
    name, branch = open_project(request.folder, request.config.review).name, request.head
    with suppress(ProjectError):  # outside a repository there is no branch
        branch = Repository(request.folder).branch(branch or "HEAD") or branch
    return ReviewReport(
        project=name,
        folder=request.where,
        branch=branch,
        closed="merged" if merged else "abandoned",
        checked=(scope_of(name, request.where),),
    )


@dataclass
class ReviewCheck(Check):
    name = "review"

    request: ReviewRequest
    revisions: Revisions
    sides: RevisionPair
    analysis: Analysis
    code: CodeChange
    unread: list[Gap] = field(default_factory=list)
    measurer: "Measurer | None" = None
    _files: list[ChangedFile] = field(default_factory=list)
    _leaking: dict[str, Asset] = field(default_factory=dict)
    _causes: Causes = field(init=False)

    def examine(self, run: Run) -> Iterator[Observation]:
        revisions, scope = self.revisions, scope_of(self.revisions.head.name, self.request.where)
        accepted, malformed = waivers_in(revisions)
        waived = {each.name.lower() for each in (*accepted, *configured(run.config, self.name))}
        groups = group_edits(without_metric_edits(self.analysis), revisions, apart=waived)
        self._causes = Causes(groups, self.analysis, revisions, scope, run.graph)
        code_edits, code_gaps = self.code.edits()
        unread = revisions.gaps_given(place.table for place in self.analysis.affected_columns)
        found = [*unread, *self.analysis.gaps, *code_gaps]
        accounts = account_for(
            self.request, revisions, self.code, found, has_catalog=run.graph.assets.catalog is not None
        )
        self._files = accounts.files
        self.unread = [gap for gap in accounts.gaps if gap not in code_gaps]
        gaps: list[Gap] = [*accounts.gaps, *accounts.of_jobs, *self._causes.gaps()]

        yield from self._causes.of_sql()
        yield from build_failures(revisions, self.analysis, scope, run.graph)
        yield from metric_causes(self.analysis, revisions, scope, run.graph)
        yield from map(self._causes.of_code, code_edits)
        if revisions.checkout and accounts.saving:
            reported = {edit.model for edit in code_edits}
            yield from saved_files(accounts.saving, reported, revisions.checkout.head, scope, run.graph)
        yield from new_features(self.code.head, self.analysis, revisions, scope, run.graph)
        yield from layout_causes(self.analysis, revisions, scope, run.graph)
        for leak in leaks(self.code, self.analysis, self.sides, scope, run.graph):
            self._leaking |= {start.asset.urn: start.asset for start in leak.starts}
            yield leak
        yield from self._causes.of_descriptions()
        yield from gaps
        yield from accepted
        yield from self.measurer.measure() if self.measurer else ()
        notes = (*self.request.notes, *revisions.notes, *accounts.notes)
        yield from map(Note, (*notes, *malformed))
        if not gaps:
            yield Checked(scope)
        files = f"{count(len(self._files), 'changed file')}, " if revisions.checkout else ""
        yield Covered(f"{files}{count(self.analysis.compared, 'table')} compared")
        yield Covered(models_known(run.graph))
        if self.measurer:
            yield Covered(f"{count(len(self.measurer.tables), 'table')} measured")

    def describe(self, cause: Cause, reach: Reach, run: Run) -> Cause | None:
        return self._causes.describe(cause, reach)

    def measure(self, cause: Cause, reach: Reach, run: Run) -> tuple[Cause, Reach]:
        if measurer := self.measurer:
            from downwind.checks.review.measured.sizing import sized

            cause, reach = sized(with_figures(cause, reach, measurer.figures), reach, measurer, self._causes.describe)
        return cause, reach._replace(impacts=tuple(self._if_leaking(impact, cause) for impact in reach.impacts))

    def _if_leaking(self, impact: Impact, cause: Cause) -> Impact:
        if not (model := self._leaking.get(impact.urn)):
            return impact
        if cause.rule == LEAK:
            impact = as_leaking(replace(impact, effect=self.measurer.score(model).effect if self.measurer else None))
        return with_verdict(impact)

    def report(self) -> ReviewReport:
        changes = (
            Change(
                model=edit.place.table,
                column=edit.place.column,
                kind=edit.kind,
                to=edit.to,
                before=edit.before,
                after=edit.after,
                location=location_of(edit.place.table, edit.line, self.revisions),
            )
            for edit in self.analysis.edits
        )
        edited = sorted({edit.place.table for edit in self.analysis.edits})
        affected = (f"{table}.{column or '*'}" for table, column in self.analysis.affected_columns)
        return ReviewReport(
            project=self.revisions.head.name,
            folder=self.request.where,
            branch=self.revisions.branch,
            files=tuple(self._files),
            changes=tuple(changes),
            affected_columns=tuple(sorted(affected)),
            measurements=self.measurer.measurements if self.measurer else (),
            metric_figures=tuple(self.measurer.figures.values()) if self.measurer else (),
            broken_models=tuple(sorted(self.analysis.broken)),
            added_models=tuple(name for name in edited if not self.revisions.base.node(name)),
            deleted_models=tuple(name for name in edited if not self.revisions.head.node(name)),
        )


def _columns_from(catalog: Catalog, config: Config) -> SourceColumns:
    names = Graph(catalog, config).names

    @cache
    def columns(parts: tuple[str, ...]) -> list[Column] | None:
        name = ".".join(parts)
        match names.tables([name])[name]:
            case [table]:
                return [Column(*column) for column in table.columns.items() if "." not in column[0]] or None
        return None

    return columns
