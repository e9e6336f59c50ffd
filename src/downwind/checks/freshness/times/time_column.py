"""Which column is a table's event time: the candidates from a sample, then the choice among those probed."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Any, NamedTuple

from sqlglot import exp

from downwind.checks.freshness.baselines.thresholds import NEARLY_ALL
from downwind.checks.freshness.naming import ColumnRole, role_of, sounds_like_key, sounds_like_time, words_of
from downwind.checks.freshness.times.timeline import Candidate, Timeline
from downwind.checks.freshness.watched.tables import Origins, WatchedTable
from downwind.errors import WarehouseError
from downwind.support.times import read_time
from downwind.support.words import did_you_mean, listing
from downwind.warehouse.probes import SAMPLE_ROWS, Probe, ProbedTable
from downwind.warehouse.summaries import SummedColumn
from downwind.warehouse.time_formats import DateKey, Epoch, Spelling, TextFormat, Typed, spelling_of

Sample = Mapping[str, Sequence[Any]]

_YEAR_AND_CLOCK = re.compile(r"(?=.{0,40}\b(?:19|20)\d\d\b)(?=.{0,30}\d:\d\d)[\w .,:/+()\[\]-]{12,64}")
_GENERATION_YEARS = 25  # birth dates spread over one, and events do not


def candidates(
    table: WatchedTable, relation: ProbedTable, sample: Sample, summed: Sequence[SummedColumn], now: datetime
) -> list[Candidate]:
    """Raises WarehouseError if the table evidently has a time column, and no time can be read from it."""
    configured = _column(table, sample, "column", table.settings.column)
    declared = _declared(table, relation, sample)
    expected = [configured] if configured else [name for name in sample if name == declared or says_time(table, name)]
    values = {name: sample[name] for name in ([configured] if configured else sample)}
    for name in expected:
        if len(sample[name]) == SAMPLE_ROWS and all(value is None for value in sample[name]):
            values[name] = relation.values(name)
    spellings = {name: spelling for name in values if (spelling := _spelling(name, values[name], name in expected))}
    if not spellings:
        unread = [name for name in expected if name in (configured, declared) or _should_hold_times(name, values[name])]
        if unread := unread or [name for name in values if _has_year_and_clock(values[name])]:
            raise _no_times(table, unread[0], values[unread[0]])
        if place := _time_out_of_reach(sample):
            hint = f"Expose it as one column in a view, or set `static` under {table.section}."
            raise WarehouseError(f"Its only time is {place}, so its age is not known.", hint)

    value, traced = _value_column(table, sample), table.traced_columns
    others = tuple(column for column in summed if column.name not in spellings)
    stamps = [name for name in spellings if name == declared or role_of(name) == ColumnRole.LOAD]

    def probe(name: str) -> Probe:
        plain = Probe(relation, name, spellings[name], now, table.zone, table.settings.date_order, value, others)
        stamp = next((stamp for stamp in stamps if stamp != name and not table.parents), None)
        # A table that is rebuilt whole has the hours of its source.
        return replace(plain, stamp=stamp, reads_hours=not table.parents or table.materialization == "incremental")

    found = [
        Candidate(
            probe(name),
            role=role_of(name),
            filled=sum(value is not None for value in sample[name]) / len(sample[name]),
            window=table.window,
            configured=name == configured,
            declared=name == declared,
            traced=name.lower() in traced,
        )
        for name in spellings
        if name == configured or not _spans_generations(values[name])
    ]
    return sorted(found, key=_likelihood)


class UpstreamTime(NamedTuple):
    """The column that was chosen for a table which feeds this one."""

    table: str
    timeline: Timeline
    origins: Origins


def believable(timelines: Sequence[Timeline], replaying: bool) -> list[Timeline]:
    """All but due dates and their like. When the clock is set back, every column may look ahead."""
    plausible = [t for t in timelines if t.candidate.assumed_role != ColumnRole.OTHER or (t.regular and not t.planned)]
    settled = [t for t in plausible if not t.looks_ahead]
    if replaying and not any(t.regular for t in settled):
        return plausible
    return settled


def choose(timelines: Sequence[Timeline], upstream: Sequence[UpstreamTime]) -> Timeline:
    most_rows = max((t.history.rows for t in timelines if t.regular and t.recent), default=0)

    def role(timeline: Timeline) -> ColumnRole:
        """In a table that is only ever updated, and in its copies, the time of the update is the event."""
        if timeline.candidate.assumed_role != ColumnRole.CHANGE:
            return timeline.candidate.assumed_role
        if upstream:
            leads = any(is_counterpart(timeline, up.timeline, up.origins) for up in upstream)
        else:
            leads = timeline.recent and not any(
                t.recent and t.candidate.assumed_role == ColumnRole.EVENT for t in timelines
            )
        return ColumnRole.EVENT if leads else ColumnRole.CHANGE

    # Each narrows the field, unless it would leave nothing. Of what is left, the likeliest is first.
    preferences: list[Callable[[Timeline], bool]] = [
        lambda t: not t.rewritten,
        lambda t: t.regular,
        lambda t: role(t) == ColumnRole.EVENT,
        lambda t: role(t) == ColumnRole.CHANGE,
        lambda t: role(t) == ColumnRole.LOAD,
        lambda t: any(descends(t, up.timeline, up.origins) for up in upstream if up.timeline.regular),
        lambda t: t.candidate.traced,
        lambda t: t.candidate.declared,
        lambda t: t.recent,
        lambda t: not t.batched,
        # An attribute such as a sign-up date, or a column that is no longer filled, dates fewer recent rows.
        lambda t: t.history.rows >= NEARLY_ALL * most_rows,
        lambda t: any(is_counterpart(t, up.timeline, up.origins) for up in upstream),
    ]
    for preferred in preferences:
        timelines = list(filter(preferred, timelines)) or timelines
    return timelines[0]


def descends(timeline: Timeline, upstream: Timeline, origins: Origins) -> bool:
    return upstream.name.lower() in origins.get(timeline.name.lower(), ())


def is_counterpart(timeline: Timeline, upstream: Timeline, origins: Origins) -> bool:
    return descends(timeline, upstream, origins) or timeline.name.lower() == upstream.name.lower()


def reason(timeline: Timeline, upstream: Sequence[UpstreamTime]) -> str:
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


def _likelihood(candidate: Candidate) -> tuple[object, ...]:
    typed = isinstance(candidate.probe.spelling, Typed)
    named = sounds_like_time(candidate.name)
    return (
        candidate.assumed_role,
        not candidate.traced,
        not candidate.declared,
        candidate.filled < NEARLY_ALL,
        not typed,
        not named,
    )


def _spelling(name: str, values: Sequence[Any], expected: bool) -> Spelling | None:
    """An id or a code is no time, whatever its digits say; the key of a calendar, such as `day_id`, is one."""
    is_id = sounds_like_key(name) and not any(map(sounds_like_time, words_of(name)))
    spelling = spelling_of(values)
    return None if is_id and not expected and isinstance(spelling, Epoch | DateKey) else spelling


def says_time(table: WatchedTable, name: str) -> bool:
    native = (table.asset.columns.get(table.asset.column(name)) or "").lower()
    return role_of(name) != ColumnRole.OTHER and (sounds_like_time(name) or "date" in native or "timestamp" in native)


def _should_hold_times(name: str, values: Sequence[Any]) -> bool:
    """Not if it holds numbers, as `lead_time` may, or words, as `day` may, or if it dates updates and has none."""
    stated = [value for value in values if value is not None]
    if not stated:
        return role_of(name) != ColumnRole.CHANGE
    return all(isinstance(value, str) and sum(map(str.isdigit, value)) > 6 for value in stated)


def _has_year_and_clock(values: Sequence[Any]) -> bool:
    """Whether they look like times in a format that is not known."""
    stated = [value for value in values if value is not None]
    return bool(stated) and all(isinstance(value, str) and _YEAR_AND_CLOCK.fullmatch(value) for value in stated)


def _time_out_of_reach(sample: Sample) -> str | None:
    """Where a table with no time column evidently keeps its time."""
    parts = {"".join(words_of(name)): name for name in sample if role_of(name) != ColumnRole.OTHER}
    for word, year in parts.items():
        if word.endswith("year") and (month := parts.get(f"{word.removesuffix('year')}month")):
            return f"split over {year} and {month}"
    nested = (name for name, values in sample.items() if any(isinstance(v, dict) and _holds_time(v) for v in values))
    return next((f"nested in {name}" for name in nested), None)


def _holds_time(struct: Mapping[Any, Any]) -> bool:
    return any(
        _holds_time(value)
        if isinstance(value, dict)
        else isinstance(value, date) and role_of(str(key)) != ColumnRole.OTHER
        for key, value in struct.items()
    )


def _no_times(table: WatchedTable, name: str, values: Sequence[Any]) -> WarehouseError:
    blank = all(value is None for value in values)
    return WarehouseError(
        f"It has rows, but no values in {name}." if blank else f"The values of {name} cannot be read as times.",
        f"Check what loads that column, or set `column` or `static` under {table.section}.",
    )


def _spans_generations(values: Sequence[Any]) -> bool:
    """Whether they spread as birth dates do. The middle half is measured, so that a few placeholders do not count."""
    years = sorted(moment.year for moment in map(read_time, values[::5]) if moment)
    return len(set(years)) > 5 and years[len(years) * 3 // 4] - years[len(years) // 4] > _GENERATION_YEARS / 2


def _declared(table: WatchedTable, relation: ProbedTable, sample: Sample) -> str | None:
    """The one column in `loaded_at_field`, which may be an expression."""
    if not table.dbt.loaded_at or table.settings.column:
        return None
    columns = {column.name for column in relation.warehouse.expression(table.dbt.loaded_at).find_all(exp.Column)}
    return _column(table, sample, "dbt's loaded_at_field", columns.pop()) if len(columns) == 1 else None


def _value_column(table: WatchedTable, sample: Sample) -> str | None:
    """Rows that a table lacks are summed upstream, so its setting also holds for a parent that has the column."""
    wanted = (child.settings.value_column for child in table.children)
    inherited = (_find(sample, name) for name in wanted if name)
    return _column(table, sample, "value_column", table.settings.value_column) or next(filter(None, inherited), None)


def _column(table: WatchedTable, sample: Sample, setting: str, written: str | None) -> str | None:
    if written and not _find(sample, written):
        hint = did_you_mean(written, sample) or f"Its columns are {listing(sample, 20)}."
        raise WarehouseError(f"It has no column {written}, which {setting} names.", f"{hint} See {table.section}.")
    return written and _find(sample, written)


def _find(sample: Sample, written: str) -> str | None:
    return written if written in sample else next((name for name in sample if name.lower() == written.lower()), None)
