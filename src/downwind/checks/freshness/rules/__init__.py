"""What can be wrong with a table. A rule looks at one table's verdict and yields its faults."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from downwind.checks.freshness.rules import columns, hops, hours, joins, keys, segments, sources, stalls, values
from downwind.checks.freshness.rules.faults import Blame, Damage, Known, TableFault
from downwind.checks.freshness.verdict import TableVerdict
from downwind.checks.freshness.watched.tables import WatchedTable
from downwind.config.settings import RuleName

# A rule is told what those before it found, here and upstream, so that one cause is one finding.
RULES: dict[RuleName, Callable[[TableVerdict, Known], Iterator[TableFault]]] = {
    "empty-table": stalls.empty_table,
    "stale-table": stalls.stale_table,
    "empty-load": hops.empty_load,
    "row-count": hops.row_count,
    "repeated-key": keys.repeated_key,
    "missing-days": sources.missing_days,
    "time-shift": hours.time_shift,
    "missing-segment": segments.missing_segment,
    "unusual-volume": sources.unusual_volume,
    "dead-column": columns.dead_column,
    "scale-jump": columns.scale_jump,
}

# These hold tables to the SQL of their readers. They are told all that the others found, and blame a table upstream.
READER_RULES: dict[
    RuleName, Callable[[Sequence[TableVerdict], Mapping[WatchedTable, Collection[Damage]]], Iterator[Blame]]
] = {
    "broken-join": joins.broken_join,
    "vanished-value": values.vanished_value,
}

INCIDENT_TYPES: dict[RuleName, str] = {
    **dict.fromkeys(("empty-table", "stale-table", "empty-load", "missing-days"), "FRESHNESS"),
    **dict.fromkeys(("repeated-key", "row-count", "missing-segment", "unusual-volume"), "VOLUME"),
    **dict.fromkeys(("dead-column", "scale-jump", "time-shift", "broken-join", "vanished-value"), "FIELD"),
}
