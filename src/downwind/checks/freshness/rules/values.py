"""A value that a reader's SQL names, and that no row has.

A table that is rebuilt keeps no trace of a value that was renamed. SQL also names values that never occur, to be safe.
So there must be a sign that this one should: a feature that is constant without it, another spelling, or a copy.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence

from downwind.checks.freshness.baselines.thresholds import CHANCE
from downwind.checks.freshness.probing.measurement import TableMeasurement
from downwind.checks.freshness.rules.faults import CLOSURE, Blame, Damage, TableFault
from downwind.checks.freshness.verdict import TableVerdict
from downwind.checks.freshness.watched.tables import NamedValue, WatchedTable
from downwind.checks.freshness.wording import shown
from downwind.errors import WarehouseError
from downwind.warehouse.history import Bucket, Match, TableTotals, together
from downwind.warehouse.summaries import quoted

_Tables = Mapping[WatchedTable, TableMeasurement]


def vanished_value(
    verdicts: Sequence[TableVerdict], damage: Mapping[WatchedTable, Collection[Damage]]
) -> Iterator[Blame]:
    """Tables come after those that feed them, so the first that lacks a value is where it went."""
    tables = {verdict.table: verdict.measurement for verdict in verdicts}
    judged = set()
    for table, it in tables.items():
        ignored = table.ignored_by("vanished-value")
        for named in table.named:
            if named.comparison in judged or _rows_with(it, named.column, named.match) != 0:
                continue
            judged.add(named.comparison)
            is_reported = any(named.column in each.columns for each in damage[table])
            if not (is_reported or named.column in ignored) and (fault := _fault(it, named, tables)):
                yield Blame(table, fault)


def _fault(it: TableMeasurement, named: NamedValue, tables: _Tables) -> TableFault | None:
    summed, relation, reader = it.summed(named.column), it.survey.relation, tables[named.reader]
    assert summed
    assert relation
    caveat = None
    if _is_respelled(it, named):
        sign = "Some rows have it in another letter case, or with spaces around it."
    elif dead := _constant_output(reader, named):
        output, rows = dead
        sign = f"Without it, {reader.table.name}.{output} is the same in every row."
        caveat = "It may only be rare." if rows < 1 / CHANCE else None
    elif holder := _holder(it, named, tables):
        sign, caveat = f"Older rows of {holder.table.name} have it.", "It may have gone out of use."
    else:
        return None
    try:
        if relation.where(summed.matches(named.match)).has_rows():  # before the days of the scan: it has seasons
            return None
    except WarehouseError:
        caveat = "Its older rows could not be read."
    if not (caveat or named.outputs):
        caveat = CLOSURE
    name, column, value = it.table.name, quoted(summed.name), shown(named.match.values[0], summed.name)
    return TableFault(
        title=f"{name}.{summed.name} is never {value}, which {reader.table.name} names",
        step=f"See whether it was renamed in {name}. Restore it there, or edit the SQL of {reader.table.name}.",
        details=[sign],
        identity=[named.column, str(named.match.values[0])],
        columns=(summed.name,),
        caveat=caveat,
        query=relation.warehouse.sql(relation.select(column).distinct()),
    )


def _rows_with(it: TableMeasurement, column: str, match: Match) -> int | None:
    """None where they were not counted."""
    summed = it.summed(column)
    return it.named[summed.name].counts.get(match) if summed and summed.name in it.named else None


def _is_respelled(it: TableMeasurement, named: NamedValue) -> bool:
    """SQL that lists several spellings of one value expects only some of them."""
    loose = named.match.loose
    spellings = {each.match for each in it.table.named if each.reader is named.reader and each.match.loose == loose}
    return len(spellings) == 1 and bool(_rows_with(it, named.column, loose))


def _constant_output(reader: TableMeasurement, named: NamedValue) -> tuple[str, int] | None:
    """One that depends on the value, and the rows in which it is constant."""
    buckets: Sequence[Bucket | TableTotals]
    if reader.timeline:
        buckets = reader.timeline.history.buckets
    elif reader.totals:
        buckets = [reader.totals]
    else:
        return None
    for column in filter(None, map(reader.summed, sorted(named.outputs))):
        summary = together([bucket.columns[column.name] for bucket in buckets])
        if not summary.filled or summary.only_value is not None:
            return column.name, sum(bucket.rows for bucket in buckets)
    return None


def _holder(it: TableMeasurement, named: NamedValue, tables: _Tables) -> TableMeasurement | None:
    """A table between this one and the reader that still has the value."""
    for table, other in tables.items():
        if table is it.table:
            continue
        for each in table.named:
            is_same = each.comparison == named.comparison
            if is_same and _copies(other, each.column, it) and _rows_with(other, each.column, each.match):
                return other
    return None


def _copies(it: TableMeasurement, column: str, source: TableMeasurement) -> bool:
    above = it.original(column)
    return above is not None and (above[0] is source or _copies(*above, source))
