"""A key that repeats. Where it must be unique, one doubled row is a fact and not a statistic."""

from collections.abc import Iterator
from datetime import date

from downwind.checks.freshness.baselines.thresholds import FEW_ROWS, FORTNIGHT, SELDOM
from downwind.checks.freshness.naming import is_id_of
from downwind.checks.freshness.probing.measurement import Key, TableMeasurement
from downwind.checks.freshness.rules.faults import ALWAYS, Known, Series, TableFault, loader_of
from downwind.checks.freshness.verdict import TableVerdict
from downwind.checks.freshness.watched.readers import is_looked_up
from downwind.checks.freshness.wording import when
from downwind.support.words import count, listing
from downwind.warehouse.keys import repeats_query


def repeated_key(verdict: TableVerdict, known: Known) -> Iterator[TableFault]:
    """Of keys that tell the same story, the first is named."""
    it = verdict.measurement
    ignored = it.table.ignored_by("repeated-key")
    for key in it.keys:
        if key.surplus and ignored.isdisjoint(map(str.lower, key.columns)) and (fault := _fault(it, key, known)):
            yield fault
            return


def _fault(it: TableMeasurement, key: Key, known: Known) -> TableFault | None:
    assert it.survey.relation
    days, name, own = sorted(key.days or ()), it.table.name, it.timeline
    is_inherited = any(each.adds_rows and (not days or any(map(each.is_near, days))) for each in known.everything)
    if is_inherited or not (grounds := key.grounds or _inferred_grounds(it, key, days)):
        return None
    repeated = sum(key.days.values()) if key.days else key.surplus
    series, ongoing = Series("repeated rows", {ALWAYS: 0}, {ALWAYS: repeated}), False
    if own and key.days:
        seen = {day: key.days.get(day, 0) for day in own.history.days}
        series, ongoing = Series("repeated rows a day", dict.fromkeys(seen, 0), seen), days[-1] >= own.newest.date()
    repeats = "repeats" if repeated == 1 else "repeat"
    title = f"{name} has {count(repeated, 'row')} that {repeats} the {listing(key.columns)} of another"
    return TableFault(
        title=f"{title}, {when(days, ongoing)}" if days else title,
        step=f"Remove the repeated rows, and check {loader_of(it)}.",
        details=[grounds],
        identity=sorted(map(str.lower, key.columns)),
        days=days,
        ongoing=ongoing,
        caveat=None if key.grounds or days else "It may be meant to have several rows for some.",
        series=series,
        adds_rows=True,
        query=it.survey.relation.warehouse.sql(repeats_query(it.survey.relation, key.columns)),
    )


def _inferred_grounds(it: TableMeasurement, key: Key, days: list[date]) -> str | None:
    """Why a key that nobody has stated is taken for one, if it is."""
    own = it.timeline
    is_own = len(key.columns) > 1 or is_id_of(key.columns[0], it.table.name)
    if own and days:
        earlier = [bucket.rows for day, bucket in own.history.days.items() if day < days[0]]
        # Another thing's id, such as a customer's in a small feed, repeats sooner or later by chance.
        by_chance = not is_own and key.surplus < FEW_ROWS * max(1, (own.history.rows / sum(earlier or [1])) ** 2)
        if len(earlier) >= FORTNIGHT and days[0] >= own.judged_from and not by_chance:
            return f"It was unique in the {count(sum(earlier), 'row')} before."
    elif is_own and is_looked_up(it.table, key.columns) and key.surplus < SELDOM / 2 * key.rows:
        return "It is otherwise unique, and a join takes every row that has it."
    return None
