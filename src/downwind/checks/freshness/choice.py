"""Which of a table's probed columns is its event time, and why."""

from collections.abc import Sequence
from typing import NamedTuple

from downwind.checks.freshness.naming import ColumnRole, sounds_like_time
from downwind.checks.freshness.tables import Origins
from downwind.checks.freshness.timeline import Timeline
from downwind.warehouse.time_formats import TextFormat, Typed

_FULL_COVER = 0.9


class Upstream(NamedTuple):
    """The column that was chosen for a table which feeds this one."""

    table: str
    timeline: Timeline
    origins: Origins


def believable(timelines: Sequence[Timeline], replaying: bool) -> list[Timeline]:
    """All but due dates and their like. When the clock is set back, every column may look ahead."""
    plausible = [t for t in timelines if t.candidate.standing != ColumnRole.OTHER or (t.regular and not t.planned)]
    settled = [t for t in plausible if not t.looks_ahead]
    if replaying and not any(t.regular for t in settled):
        return plausible
    return settled


def choose(timelines: Sequence[Timeline], upstream: Sequence[Upstream]) -> Timeline:
    most_rows = max((t.history.rows for t in timelines if t.regular and t.recent), default=0)

    def standing(timeline: Timeline) -> ColumnRole:
        """In a table that is only ever updated, and in its copies, the time of the update is the event."""
        if timeline.candidate.standing != ColumnRole.CHANGE:
            return timeline.candidate.standing
        if upstream:
            leads = any(is_counterpart(timeline, up.timeline, up.origins) for up in upstream)
        else:
            leads = timeline.recent and not any(
                t.recent and t.candidate.standing == ColumnRole.EVENT for t in timelines
            )
        return ColumnRole.EVENT if leads else ColumnRole.CHANGE

    def demerits(timeline: Timeline) -> tuple[object, ...]:
        candidate = timeline.candidate
        return (
            timeline.rewritten,
            not timeline.regular,
            standing(timeline),
            not any(descends(timeline, up.timeline, up.origins) for up in upstream if up.timeline.regular),
            not candidate.traced,
            not candidate.declared,
            not timeline.recent,
            timeline.batched,
            # An attribute such as a sign-up date, or a column that is no longer filled, dates fewer recent rows.
            timeline.history.rows < _FULL_COVER * most_rows,
            not any(is_counterpart(timeline, up.timeline, up.origins) for up in upstream),
        )

    return min(timelines, key=demerits)


def descends(timeline: Timeline, upstream: Timeline, origins: Origins) -> bool:
    return upstream.name.lower() in origins.get(timeline.name.lower(), ())


def is_counterpart(timeline: Timeline, upstream: Timeline, origins: Origins) -> bool:
    return descends(timeline, upstream, origins) or timeline.name.lower() == upstream.name.lower()


def reason(timeline: Timeline, upstream: Sequence[Upstream]) -> str:
    candidate, spelling = timeline.candidate, timeline.candidate.probe.spelling
    source = next((up for up in upstream if descends(timeline, up.timeline, up.origins)), None)
    if candidate.configured:
        why = "set in downwind.toml"
    elif source:
        why = f"from {source.table}.{source.timeline.name}"
    elif candidate.declared:
        why = "dbt's loaded_at_field"
    elif candidate.traced:
        why = "by column lineage"
    elif isinstance(spelling, Typed):
        why = "by its type"
    else:
        why = "by its name and values" if sounds_like_time(timeline.name) else "by its values"
    return why if isinstance(spelling, Typed | TextFormat) else f"{why}, read as {spelling.description}"
