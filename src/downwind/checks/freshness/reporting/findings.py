"""Runs the rules on each table, from upstream down, and makes causes of the faults."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from downwind.checks.freshness.rules import INCIDENT_TYPES, READER_RULES, RULES
from downwind.checks.freshness.rules.faults import Damage, Known, TableFault
from downwind.checks.freshness.verdict import TableVerdict
from downwind.checks.freshness.watched.tables import WatchedTable
from downwind.config.settings import RuleName
from downwind.lineage import Position
from downwind.pipeline import Cause
from downwind.pipeline.wording import models_with
from downwind.report import Impact, rank

# These keep the scope that they were released with. The others need no clock, so they clear with the table's rows.
_TIMED: tuple[RuleName, ...] = ("stale-table", "empty-load")


class Raised(NamedTuple):
    verdict: TableVerdict
    rule: RuleName
    fault: TableFault


def faults_of(verdicts: Sequence[TableVerdict]) -> Mapping[WatchedTable, list[Raised]]:
    """Some faults of a table show only in the SQL that reads it. They may explain others, so the rules run again."""
    raised, damage = _run_rules(verdicts, {})
    blamed: dict[WatchedTable, dict[object, tuple[RuleName, TableFault]]] = {}
    for name, rule in READER_RULES.items():
        for table, fault in rule(verdicts, damage):
            blamed.setdefault(table, {}).setdefault((name, *fault.identity), (name, fault))
    return _run_rules(verdicts, {table: list(own.values()) for table, own in blamed.items()})[0] if blamed else raised


def _run_rules(
    verdicts: Iterable[TableVerdict], blamed: Mapping[WatchedTable, Sequence[tuple[RuleName, TableFault]]]
) -> tuple[dict[WatchedTable, list[Raised]], dict[WatchedTable, set[Damage]]]:
    """A rule that is switched off raises nothing, but its faults still explain the same trouble further down."""
    damage: dict[WatchedTable, set[Damage]] = {}
    raised: dict[WatchedTable, list[Raised]] = {}
    for verdict in verdicts:
        table = verdict.table
        known, found = Known(table, damage, ()), []
        for name, rule in RULES.items():
            for fault in list(rule(verdict, known)):
                known = replace(known, own=(*known.own, *fault.damage))
                found.append((name, fault))
        for name, fault in blamed.get(table, ()):
            known = replace(known, own=(*known.own, *fault.damage))
            # A key that is spelled anew also lacks all its old values.
            found = [*(each for each in found if each[1].segment not in fault.columns), (name, fault)]
        raised[table] = [Raised(verdict, name, fault) for name, fault in found if table.rule(name).enabled]
        damage[table] = known.everything
    return raised, damage


def cause_of(raised: Raised, is_asked_for: bool) -> Cause:
    """A table that was asked for by name counts among what its own fault reaches."""
    verdict, rule, fault = raised
    asset = verdict.table.asset
    return Cause(
        rule=rule,
        scope=_scope(raised),
        identity=fault.identity,
        subject=asset.name,
        title=fault.title,
        details=fault.details,
        advice=[fault.step],
        starts=[Position(asset, asset.column(name)) for name in fault.columns] or [Position(asset)],
        including=[asset] if is_asked_for else [],
        incident_type=INCIDENT_TYPES[rule],
        at_most=verdict.table.rule(rule).at_most or ("medium" if fault.caveat else "critical"),
        evidence=raised,
    )


def checked_scopes(verdict: TableVerdict) -> Iterator[str]:
    """The scopes in which an earlier finding is over, if it is not found again."""
    it = verdict.measurement
    if verdict.state == "unchecked" or it.blind or it.doubts:
        return
    yield _rows_scope(verdict)
    yield from (_column_scope(verdict, column) for column in it.watched)
    if verdict.lag is not None or verdict.current or it.table.settings.static:
        yield it.table.asset.urn


def described(cause: Cause, impacts: Sequence[Impact], costs: Sequence[str]) -> Cause:
    fault: TableFault = cause.evidence.fault
    details, advice = [*cause.details, *costs], list(cause.advice)
    if fault.caveat and any(rank(impact.severity) > rank(cause.at_most) for impact in impacts):
        details.append(fault.caveat)
    if trained := models_with(impacts, "trained"):
        mended = "the rows are back" if cause.incident_type == "FRESHNESS" else "this is put right"
        advice.append(f"Hold off retraining {trained} until {mended}, and redo any run made meanwhile.")
    if serving := models_with(impacts, "inference"):
        advice.append(f"Watch the predictions of {serving}; retraining would not help.")
    return replace(cause, details=details, advice=advice)


def _scope(raised: Raised) -> str:
    verdict, rule, fault = raised
    if column := min(fault.columns, default=fault.segment):
        return _column_scope(verdict, column)
    return verdict.table.asset.urn if rule in _TIMED and not verdict.measurement.survey.empty else _rows_scope(verdict)


def _column_scope(verdict: TableVerdict, column: str) -> str:
    """A run for one model watches only its columns, and must not clear what was found in those of another."""
    return f"column {column.lower()} of {verdict.table.asset.urn}"


def _rows_scope(verdict: TableVerdict) -> str:
    return f"rows of {verdict.table.asset.urn}"
