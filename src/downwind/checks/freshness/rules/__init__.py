"""What can be wrong with a table. A rule looks at one table's verdict and yields its faults."""

from collections.abc import Callable, Iterator

from downwind.checks.freshness.rules import columns, hops, sources, stalls
from downwind.checks.freshness.rules.faults import Known, TableFault
from downwind.checks.freshness.verdict import TableVerdict
from downwind.config.settings import RuleName

# A rule is told what those before it found, here and upstream, so that one cause is one finding.
RULES: dict[RuleName, Callable[[TableVerdict, Known], Iterator[TableFault]]] = {
    "empty-table": stalls.empty_table,
    "stale-table": stalls.stale_table,
    "empty-load": hops.empty_load,
    "row-count": hops.row_count,
    "missing-days": sources.missing_days,
    "missing-segment": sources.missing_segment,
    "unusual-volume": sources.unusual_volume,
    "dead-column": columns.dead_column,
    "scale-jump": columns.scale_jump,
}

INCIDENT_TYPES: dict[RuleName, str] = {
    **dict.fromkeys(("empty-table", "stale-table", "empty-load", "missing-days"), "FRESHNESS"),
    **dict.fromkeys(("row-count", "missing-segment", "unusual-volume"), "VOLUME"),
    **dict.fromkeys(("dead-column", "scale-jump"), "FIELD"),
}
