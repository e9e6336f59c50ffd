"""The tables of a freshness check, as every format presents them."""

from downwind.render.content.names import DisplayNames
from downwind.report.freshness import TableFreshness
from downwind.report.reports import Report
from downwind.support.words import count, listing

ROOT_CAUSE = "root cause"

_FAULTS = {
    "row-count": "wrong number of rows",
    "missing-days": "missing days",
    "missing-segment": "missing segment",
    "unusual-volume": "unusual volume",
    "dead-column": "dead values in",
    "scale-jump": "another scale in",
}


def is_troubled(table: TableFreshness) -> bool:
    return table.state in ("stale", "empty") or table.root_cause or bool(faults(table))


def worth_showing(report: Report, limit: int) -> list[TableFreshness]:
    """All tables if they fit; else those where trouble starts, their sources, then the other troubled ones."""
    if len(report.tables) <= limit:
        return list(report.tables)
    roots = [urn for table in report.tables if table.root_cause for urn in (table.urn, *table.upstreams[:3])]
    wanted = dict.fromkeys([*roots, *(table.urn for table in report.tables if is_troubled(table))])
    chosen = set(list(wanted)[:limit])
    return [table for table in report.tables if table.urn in chosen]


def left_out(report: Report, shown: list[TableFreshness]) -> str:
    """`180 fresh and 4 static`; empty when all are shown."""
    urns = {table.urn for table in shown}
    states = [table.state for table in report.tables if table.urn not in urns]
    return listing(f"{states.count(state):,} {state}" for state in sorted(set(states)))


def lag(table: TableFreshness) -> str:
    hours = table.lag_hours
    if hours is None:
        return ""
    if hours * 60 < 1:
        return "in step"
    number, unit = (hours / 24, "day") if hours >= 24 else (hours, "hour") if hours >= 1 else (hours * 60, "minute")
    number = round(number, 1 if number < 10 and unit != "minute" else 0)
    return f"{count(int(number), unit) if number.is_integer() else f'{number} {unit}s'} behind"


def chosen_column(table: TableFreshness) -> str:
    if table.column and table.column_reason:
        return f"{table.column} ({table.column_reason})"
    return table.column or table.column_reason or ""


def faults(table: TableFreshness) -> str:
    """Those that its state does not tell."""
    found = [f"empty load on {listing(table.empty_loads)}"] if table.empty_loads else []
    found += [f"{_FAULTS[a.rule]} {listing(a.columns, 3)}".strip() for a in table.anomalies if a.rule in _FAULTS]
    return "; ".join(found)


def sources(table: TableFreshness, report: Report, names: DisplayNames) -> list[str]:
    return [names.of(other) for other in report.tables if other.urn in table.upstreams]
