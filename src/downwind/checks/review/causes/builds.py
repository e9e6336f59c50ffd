"""What stops `dbt build` although every model's SQL is sound: its tests, its graph, and tables that keep their rows."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from downwind.errors import InputError
from downwind.lineage import Graph, Position
from downwind.pipeline import Cause
from downwind.project.nodes import DataTest, Project, Refusal, Revisions
from downwind.report import Location, Severity
from downwind.sql.results import Analysis, Place
from downwind.sql.tracing import Tracer
from downwind.support.words import listing

_REFRESH = (
    "Run `dbt build --full-refresh --select {}` when this is merged, or set `on_schema_change` to sync_all_columns."
)


def build_failures(revisions: Revisions, analysis: Analysis, scope: str, graph: Graph) -> Iterator[Cause]:
    """None of them changes a value, so each stops at its own table."""
    assert graph.project
    tables, tracer = graph.project, Tracer(revisions.head)

    def cause(rule: str, title: str, refusals: list[Refusal], at_most: Severity = "critical") -> Cause:
        first = refusals[0]
        asset = tables[first.table]
        return Cause(
            rule=rule,
            scope=scope,
            identity=[first.table],
            subject=first.table,
            title=title.format(first.table),
            location=Location(first.path),
            explanation="It stops `dbt build`, and changes no value.",
            details=[refusal.reason for refusal in refusals],
            advice=list(dict.fromkeys(refusal.fix for refusal in refusals)),
            starts=[Position(asset)],
            datasets=tables.in_catalog([first.table]),
            incident_type="DATA_SCHEMA",
            steps=lambda positions: {at: [] for at in positions},
            including=[asset],
            broken=[asset],
            at_most=at_most,
        )

    for refusals in _by_table(revisions.refusals):
        yield cause("project-broken", "dbt will refuse the project because of {}", refusals)
    for refusals in _by_table(list(_failing_tests(revisions, analysis, tracer))):
        yield cause("test-broken", "A test of {} will no longer run", refusals)
    for refusals in _by_table(list(_outgrown_tables(revisions, analysis, tracer))):
        yield cause("full-refresh-needed", "{} needs a full refresh", refusals, at_most="medium")


def _failing_tests(revisions: Revisions, analysis: Analysis, tracer: Tracer) -> Iterator[Refusal]:
    """What seems wrong with a test in the base as well is our own misreading, or no news."""
    base, head = revisions.base, revisions.head
    shrunk = {place.table for place in analysis.gone}
    tables, paths = shrunk | revisions.edited, revisions.checkout.changed if revisions.checkout else ()
    tests = [test for test in head.tests(tables, paths) if test.reads.isdisjoint(analysis.broken)]
    earlier = list(base.tests(tables, paths)) if tests else []
    untouched, in_base = set(earlier), Tracer(base)
    for test in tests:
        if (
            test.reads
            and (test not in untouched or test.reads & shrunk)
            and (faults := _faults(test, tracer, head.dialect))
        ):
            known = {fault for old in earlier if old.name == test.name for fault in _faults(old, in_base, base.dialect)}
            table = test.table or min(
                test.reads, key=lambda name: (name not in shrunk, name not in revisions.edited, name)
            )
            for fault in [fault for fault in faults if fault not in known][:1]:
                yield Refusal(
                    table,
                    test.path,
                    f"{test.name[0].upper()}{test.name[1:]} fails: {fault}.",
                    "Update the test in this pull request.",
                )


def _faults(test: DataTest, tracer: Tracer, dialect: str) -> list[str]:
    return [*filter(None, [test.problem]), *(fault for sql in test.queries for fault in tracer.faults(sql, dialect))]


def _outgrown_tables(revisions: Revisions, analysis: Analysis, tracer: Tracer) -> Iterator[Refusal]:
    """An incremental run adds rows to the table that is there, which has the base's columns."""
    for name in sorted({place.table for place in (*analysis.gone, *analysis.added)} - analysis.broken.keys()):
        before, after = revisions.base.node(name), revisions.head.node(name)
        if not (before and after and before.materialized == after.materialized == "incremental"):
            continue
        if before.relation != after.relation or after.on_schema_change not in ("ignore", "fail"):
            continue
        gone, added = (_columns(name, places) for places in (analysis.gone, analysis.added))
        reasons = [f"Its next run fails, as the table still has {listing(gone)}."] if gone else []
        if added and after.on_schema_change == "fail":
            reasons.append(f"Its next run fails, as the table does not have {listing(added)}.")
        elif added and (readers := list(_naming(revisions.head, name, added, tracer))):
            reasons.append(f"An incremental run does not add {listing(added)}, so {listing(readers)} will fail.")
        yield from (Refusal(name, after.path, reason, _REFRESH.format(name)) for reason in reasons)


def _naming(head: Project, table: str, columns: Collection[str], tracer: Tracer) -> Iterator[str]:
    for reader in head.readers(table):
        with suppress(InputError):  # the analysis has made a gap of it
            if set(_columns(table, tracer.trace(reader).mentioned)).intersection(columns):
                yield reader


def _columns(table: str, places: Collection[Place]) -> list[str]:
    return sorted(place.column.lower() for place in places if place.table == table and place.column)


def _by_table(refusals: Collection[Refusal]) -> list[list[Refusal]]:
    grouped: dict[str, list[Refusal]] = {}
    for refusal in dict.fromkeys(refusals):
        grouped.setdefault(refusal.table, []).append(refusal)
    return list(grouped.values())
