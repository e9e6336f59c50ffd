"""The check from end to end."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from downwind.catalog import CatalogSource, open_catalog
from downwind.checks.freshness.cost import estimates, require_scikit_learn
from downwind.checks.freshness.entries import entry
from downwind.checks.freshness.findings import empty_load_finding, stall_finding
from downwind.checks.freshness.judge import Judge
from downwind.checks.freshness.scope import WatchedTables, scope_of
from downwind.checks.freshness.shortfall import Shortfall, on_empty_days, since_stall
from downwind.checks.freshness.survey import Surveyor
from downwind.checks.freshness.tables import WatchedTable, apply_catalog, apply_settings
from downwind.checks.freshness.verdict import Feed, TableVerdict
from downwind.config import Config, ConfigSource, load_config
from downwind.errors import WarehouseError
from downwind.lineage import Graph, Position
from downwind.lineage.ml import unlinked_gaps
from downwind.mlcode.configured import configured_code
from downwind.pipeline.reach import reach
from downwind.pipeline.runner import finish
from downwind.report import Finding, Gap
from downwind.report.freshness import Cost, FreshnessReport
from downwind.support.durations import parse_duration
from downwind.support.times import time_option
from downwind.support.words import listing
from downwind.warehouse import Warehouses

Duration = str | timedelta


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
    """Find where the data stopped on its way to these models or tables; by default, to any that may be deployed.

    `warehouses` maps platforms to URLs, over those in the settings. With `cost`, a stand-in for each model is trained
    to estimate what a stall does to it.
    """
    settings, now = load_config(config), _moment(as_of)
    lag = _duration(settings.freshness.threshold if threshold is None else threshold)
    age = settings.freshness.max_age if max_age is None else max_age
    oldest = None if age is None else _duration(age)
    if cost:
        require_scikit_learn()
    with _prepared(models, catalog, settings, warehouses, now) as run:
        verdicts = Judge(run.surveyor.survey(), now, lag, oldest, replaying=as_of is not None).verdicts()
        report = _report(run, verdicts, now, lag, cost)
        if models and report.findings:  # with no names, each such model has a gap of its own
            report = replace(report, gaps=(*report.gaps, *unlinked_gaps(run.graph.models)))
    return finish(report, settings, now.date())


def explain(
    models: str | Sequence[str] = (),
    *,
    catalog: CatalogSource = None,
    config: ConfigSource = None,
    warehouses: Mapping[str, str] | None = None,
    as_of: str | datetime | None = None,
) -> tuple[dict[str, list[str]], list[Gap]]:
    """The SQL that `freshness` starts with on each table, and what keeps it from others. Only samples are run."""
    with _prepared(models, catalog, load_config(config), warehouses, _moment(as_of)) as run:
        found = run.surveyor.queries()
    queries = {table.asset.urn: own for table, own in found.items() if isinstance(own, list)}
    return queries, [*run.scope.gaps, *(gap for gap in found.values() if isinstance(gap, Gap))]


@dataclass(frozen=True)
class _Run:
    graph: Graph
    scope: WatchedTables
    surveyor: Surveyor
    notes: list[str]


@contextmanager
def _prepared(
    models: str | Sequence[str], catalog: CatalogSource, config: Config, urls: Mapping[str, str] | None, now: datetime
) -> Iterator[_Run]:
    settings = config.freshness
    warehouses = Warehouses(config.warehouses, config.folder, parse_duration(settings.timeout), given=urls or {})
    with open_catalog(catalog, config) as opened, warehouses:
        graph = Graph(opened, config, configured_code(config))
        scope = scope_of(graph, [models] if isinstance(models, str) else models)
        apply_catalog(scope.tables, opened)
        unused = apply_settings(scope.tables, settings.tables)
        notes = [f"No checked table fits [freshness.tables] {listing(unused)}."] if unused and not models else []
        yield _Run(graph, scope, Surveyor(scope.tables, warehouses, settings, now), notes)


def _report(
    run: _Run, verdicts: dict[WatchedTable, TableVerdict], now: datetime, threshold: timedelta, cost: bool
) -> FreshnessReport:
    graph = run.graph
    gaps = [*run.scope.gaps, *_unmeasured(run.scope, verdicts), *(v.gap for v in verdicts.values() if v.gap)]
    findings: list[Finding] = []
    costs: list[Cost] = []
    missing: dict[WatchedTable, Shortfall | None] = {}
    checked = {scope for verdict in verdicts.values() for scope in verdict.checked}
    for table, verdict in verdicts.items():
        if not verdict.root_cause and not verdict.empty_loads:
            continue
        own = [table.asset] if _is_end(run, table) else []
        impacts, unwalked, _ = reach(graph, [Position(table.asset)], including=own)
        gaps += unwalked
        if unwalked:  # a model that this walk did not get to keeps its tag
            checked.discard(verdict.scope)
        if verdict.empty_loads:
            missing[table] = skipped = on_empty_days(verdict)
            findings.append(empty_load_finding(graph, verdict, impacts, skipped))
        if verdict.root_cause:
            missing[table] = _unarrived(verdict)
            priced = estimates(graph, verdict, impacts) if cost else []
            costs += [estimate.cost for estimate in priced if estimate.cost]
            words = [estimate.words for estimate in priced]
            findings.append(stall_finding(graph, verdict, verdicts, impacts, missing[table], words))
    return FreshnessReport(
        as_of=now.isoformat(timespec="seconds"),
        tables=tuple(entry(verdict, missing.get(table), now, threshold) for table, verdict in verdicts.items()),
        findings=tuple(findings),
        gaps=tuple(gaps),
        notes=(*run.notes, *graph.notes),
        checked=tuple(checked),
        costs=tuple(costs),
    )


def _is_end(run: _Run, table: WatchedTable) -> bool:
    """A table that was asked for by name counts among what its own stall reaches."""
    return table.asset in run.scope.inputs


def _unarrived(verdict: TableVerdict) -> Shortfall | None:
    try:
        return since_stall(verdict.blamed) if isinstance(verdict.blamed, Feed) else None
    except WarehouseError as error:
        verdict.notes.append(f"The rows that it lacks were not counted. {error.message}")
        return None


def _unmeasured(scope: WatchedTables, verdicts: Mapping[WatchedTable, TableVerdict]) -> Iterator[Gap]:
    for start in scope.inputs:
        behind = [verdicts[table] for table in scope.behind(start)]
        if not behind or any(verdict.measured or verdict.gap for verdict in behind):
            continue
        if any(verdict.advances for verdict in behind):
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
