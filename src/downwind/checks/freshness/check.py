"""The check from end to end."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import cast

from msgspec.structs import replace

from downwind.catalog import CatalogSource
from downwind.checks.freshness.probing.assumed import with_assumptions
from downwind.checks.freshness.probing.measurement import measure_tables
from downwind.checks.freshness.probing.survey import Surveyor
from downwind.checks.freshness.reporting.cost import estimates, require_scikit_learn
from downwind.checks.freshness.reporting.entries import entry
from downwind.checks.freshness.reporting.feature_views import stale_views
from downwind.checks.freshness.reporting.findings import cause_of, checked_scopes, described, faults_of
from downwind.checks.freshness.verdict import Judge, TableVerdict
from downwind.checks.freshness.watched.scope import WatchedTables, scope_of
from downwind.checks.freshness.watched.tables import WatchedTable, apply_catalog, apply_settings
from downwind.config import ConfigSource, load_config
from downwind.pipeline import Cause, Check, Checked, Covered, Note, Observation, Reach, Run, open_run, run_check
from downwind.pipeline.wording import models_known
from downwind.project.warehouses import open_warehouses
from downwind.report import Gap
from downwind.report.freshness import Cost
from downwind.report.reports import FreshnessReport
from downwind.support.durations import parse_duration
from downwind.support.runtime import tuned
from downwind.support.threads import thread_pool
from downwind.support.times import time_option
from downwind.support.words import count, listing
from downwind.warehouse import Warehouses

Duration = str | timedelta


@tuned
def freshness(
    models: str | Sequence[str] = (),
    *,
    catalog: CatalogSource = None,
    config: ConfigSource = None,
    warehouses: Mapping[str, str] | None = None,
    threshold: Duration | None = None,
    max_age: Duration | None = None,
    as_of: str | datetime | None = None,
    cost: bool = False,
) -> FreshnessReport:
    """Find where data stopped or went bad on its way to these models or tables; by default, to any that are live.

    `warehouses` maps platforms to URLs, over those in the settings. With `cost`, a stand-in for each model is trained
    to estimate what a stall does to it.
    """
    settings, now = load_config(config), _moment(as_of)
    lag = _duration(settings.freshness.threshold if threshold is None else threshold)
    age = settings.freshness.max_age if max_age is None else max_age
    oldest = None if age is None else _duration(age)
    if cost:
        require_scikit_learn()
    with open_run(catalog, settings, now) as run, open_warehouses(settings, warehouses) as opened:
        check = FreshnessCheck(_names(models), opened, lag, oldest, replaying=as_of is not None, cost=cost)
        return cast(FreshnessReport, run_check(check, run))


def explain(
    models: str | Sequence[str] = (),
    *,
    catalog: CatalogSource = None,
    config: ConfigSource = None,
    warehouses: Mapping[str, str] | None = None,
    as_of: str | datetime | None = None,
) -> tuple[dict[str, list[str]], list[Gap]]:
    """The SQL that `freshness` starts with on each table, and what keeps it from others. Only samples are run."""
    with (
        open_run(catalog, load_config(config), _moment(as_of)) as run,
        open_warehouses(run.config, warehouses) as opened,
    ):
        scope, _ = _watched(run, _names(models))
        surveyor = Surveyor(scope.tables, opened, run.config.folder, run.now)
        with thread_pool(run.config.freshness.concurrency) as pool:
            found = dict(zip(scope.tables, pool.map(surveyor.queries, scope.tables), strict=True))
    queries = {table.asset.urn: own for table, own in found.items() if isinstance(own, list)}
    doubts = (doubt for doubt in run.graph.doubts((), ()) if isinstance(doubt, Gap))
    return queries, [*scope.gaps, *doubts, *(gap for gap in found.values() if isinstance(gap, Gap))]


@dataclass
class FreshnessCheck(Check):
    name = "freshness"

    names: Sequence[str]
    warehouses: Warehouses
    threshold: timedelta
    max_age: timedelta | None
    replaying: bool
    cost: bool
    _report: FreshnessReport = field(init=False)
    _costs: list[Cost] = field(default_factory=list)

    def examine(self, run: Run) -> Iterator[Observation]:
        scope, unused = _watched(run, self.names)
        surveyor = Surveyor(scope.tables, self.warehouses, run.config.folder, run.now)
        verdicts: dict[WatchedTable, TableVerdict] = {}
        judge = Judge(run.now, self.threshold, self.max_age, verdicts)
        for measured in measure_tables(scope.tables, surveyor, run, self.threshold, self.replaying, with_assumptions):
            verdicts[measured.table] = verdict = judge.verdict(measured)
            yield from measured.doubts
            if verdict.gap:
                yield verdict.gap
            yield from map(Checked, checked_scopes(verdict))
        yield from (*scope.gaps, *_unmeasured(scope, verdicts))
        if unused and not self.names:
            yield Note(f"No checked table fits [freshness.tables] {listing(unused)}.")
        yield from run.graph.doubts((), [table.asset for table in scope.tables])
        raised = faults_of(list(verdicts.values()))
        for table, its_faults in raised.items():
            yield from (cause_of(each, is_asked_for=table.asset in scope.inputs) for each in its_faults)
        yield from stale_views(scope.features, verdicts, run)
        if verdicts:
            yield Covered(f"{count(len(verdicts), 'table')} looked at; {models_known(run.graph)}")
        tables = (entry(verdict, raised[table], self.threshold) for table, verdict in verdicts.items())
        self._report = FreshnessReport(as_of=run.now.isoformat(timespec="seconds"), tables=tuple(tables))

    def describe(self, cause: Cause, reach: Reach, run: Run) -> Cause:
        if cause.evidence is None:
            return cause
        is_priced = self.cost and cause.rule in ("stale-table", "empty-table")
        priced = estimates(run.graph, cause.evidence.verdict, reach.impacts) if is_priced else []
        self._costs += [estimate.cost for estimate in priced if estimate.cost]
        return described(cause, reach.impacts, [estimate.words for estimate in priced])

    def report(self) -> FreshnessReport:
        return replace(self._report, costs=tuple(self._costs))


def _names(models: str | Sequence[str]) -> Sequence[str]:
    return [models] if isinstance(models, str) else models


def _watched(run: Run, names: Sequence[str]) -> tuple[WatchedTables, list[str]]:
    """The tables to check, with their settings; and the settings that fit none of them."""
    scope = scope_of(run.graph, names)
    apply_catalog(scope.tables, run.catalog)
    return scope, apply_settings(scope.tables, run.config.freshness)


def _unmeasured(scope: WatchedTables, verdicts: Mapping[WatchedTable, TableVerdict]) -> Iterator[Gap]:
    for start in scope.inputs:
        behind = [verdicts[table] for table in scope.behind(start)]
        if not behind or any(verdict.measured or verdict.gap for verdict in behind):
            continue
        if any(verdict.measurement.advances for verdict in behind):
            reason = "Nothing was measured: no table with event times has another upstream to be compared with."
            yield Gap(start.name, reason, "Pass --max-age, or set max_age, to hold sources against the clock.")
        else:
            reason = f"Nothing was measured: {listing(verdict.table.name for verdict in behind)} seemed static."
            yield Gap(start.name, reason, f"Name an event-time `column` under {behind[-1].table.section}.")


def _moment(as_of: str | datetime | None) -> datetime:
    now = datetime.now(UTC).replace(microsecond=0)
    return now if as_of is None else time_option(as_of, now)


def _duration(given: Duration) -> timedelta:
    return given if isinstance(given, timedelta) else parse_duration(given)
