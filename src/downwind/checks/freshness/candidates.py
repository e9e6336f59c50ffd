"""From a sample of a table's rows to the columns that are worth probing, likeliest first."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from sqlglot import exp

from downwind.checks.freshness.naming import ColumnRole, role_of, sounds_like_key, sounds_like_time, words_of
from downwind.checks.freshness.tables import WatchedTable
from downwind.checks.freshness.timeline import Candidate
from downwind.config.settings import FreshnessSettings
from downwind.errors import WarehouseError
from downwind.support.times import read_time
from downwind.support.words import did_you_mean, listing
from downwind.warehouse.probes import SAMPLE_ROWS, Probe, ProbedTable
from downwind.warehouse.time_formats import DateKey, Epoch, Spelling, Typed, spelling_of

Sample = Mapping[str, Sequence[Any]]

_MOST_MEASURES = 6
_NUMERIC = re.compile("int|float|numeric|bignumeric|decimal|double", re.IGNORECASE)
_YEAR_AND_CLOCK = re.compile(r"(?=.{0,40}\b(?:19|20)\d\d\b)(?=.{0,30}\d:\d\d)[\w .,:/+()\[\]-]{12,64}")
_GENERATION_YEARS = 25


def candidates(
    table: WatchedTable, relation: ProbedTable, sample: Sample, settings: FreshnessSettings, now: datetime
) -> list[Candidate]:
    """Raises WarehouseError if the table evidently has a time column, and no time can be read from it."""
    configured = _column(table, sample, "column", table.settings.column)
    declared = _declared(table, relation, sample)
    expected = [configured] if configured else [name for name in sample if name == declared or _says_time(table, name)]
    values = {name: sample[name] for name in ([configured] if configured else sample)}
    for name in expected:
        if len(sample[name]) == SAMPLE_ROWS and all(value is None for value in sample[name]):
            values[name] = relation.values(name)
    spellings = {name: spelling for name in values if (spelling := _spelling(name, values[name], name in expected))}
    if not spellings:
        unread = [name for name in expected if _is_unread(name, values, (configured, declared))]
        if unread := unread or [name for name in values if _has_year_and_clock(values[name])]:
            raise _no_times(table, unread[0], values[unread[0]])

    zone_name = table.settings.timezone or settings.timezone
    zone = UTC if zone_name == "UTC" else ZoneInfo(zone_name)
    value, traced = _value_column(table, sample), table.traced_columns
    measures = [name for name in sample if name not in spellings and _is_measure(name, sample[name])]
    found = [
        Candidate(
            Probe(relation, name, spelling, now, zone, table.settings.date_order, value, (*measures[:_MOST_MEASURES],)),
            role=role_of(name),
            filled=sum(value is not None for value in sample[name]) / len(sample[name]),
            configured=name == configured,
            declared=name == declared,
            traced=name.lower() in traced,
        )
        for name, spelling in spellings.items()
        if name == configured or not _spans_generations(values[name])
    ]
    return sorted(found, key=_likelihood)


def worth_paying_for(table: WatchedTable) -> tuple[str, ...]:
    """The columns to sample where each one costs money: those that are named or look like times, and a few numbers."""
    settings, columns = (
        table.settings,
        {name: native for name, native in table.asset.columns.items() if "." not in name},
    )
    named = [settings.column, table.dbt.loaded_at, *(t.settings.value_column for t in (table, *table.children))]
    words = set(re.findall(r"\w+", " ".join(filter(None, named)).lower()))
    numbers = [name for name, native in columns.items() if _NUMERIC.match(native or "") and not sounds_like_key(name)]
    wanted = (name for name in columns if name.lower() in words or name in numbers[:2] or _says_time(table, name))
    return tuple(wanted) or tuple(columns)[:1]


def _likelihood(candidate: Candidate) -> tuple[object, ...]:
    typed = isinstance(candidate.probe.spelling, Typed)
    named = sounds_like_time(candidate.name)
    return (
        candidate.standing,
        not candidate.traced,
        not candidate.declared,
        candidate.filled < 0.9,
        not typed,
        not named,
    )


def _spelling(name: str, values: Sequence[Any], expected: bool) -> Spelling | None:
    """An id or a code is no time, whatever its digits say; the key of a calendar, such as `day_id`, is one."""
    is_id = sounds_like_key(name) and not any(map(sounds_like_time, words_of(name)))
    spelling = spelling_of(values)
    return None if is_id and not expected and isinstance(spelling, Epoch | DateKey) else spelling


def _says_time(table: WatchedTable, name: str) -> bool:
    native = (table.asset.columns.get(table.asset.column(name)) or "").lower()
    return role_of(name) != ColumnRole.OTHER and (sounds_like_time(name) or "date" in native or "timestamp" in native)


def _is_unread(name: str, values: Sample, insisted: tuple[str | None, ...]) -> bool:
    """A number such as `lead_time`, a word such as `day`, or a row never updated, is not a failure to read."""
    stated = [value for value in values[name] if value is not None]
    if name in insisted or not stated:
        return name in insisted or role_of(name) != ColumnRole.CHANGE
    return all(isinstance(value, str) and sum(map(str.isdigit, value)) > 6 for value in stated)


def _has_year_and_clock(values: Sequence[Any]) -> bool:
    """Times in a spelling that is not known, whatever their column is called."""
    stated = [value for value in values if value is not None]
    return bool(stated) and all(isinstance(value, str) and _YEAR_AND_CLOCK.fullmatch(value) for value in stated)


def _no_times(table: WatchedTable, name: str, values: Sequence[Any]) -> WarehouseError:
    blank = all(value is None for value in values)
    return WarehouseError(
        f"It has rows, but no values in {name}." if blank else f"The values of {name} cannot be read as times.",
        f"Check what loads that column, or set `column` or `static` under {table.section}.",
    )


def _spans_generations(values: Sequence[Any]) -> bool:
    """Birth dates. The middle half is measured, so that a few placeholders do not count."""
    years = sorted(moment.year for moment in map(read_time, values[::5]) if moment)
    return len(set(years)) > 5 and years[len(years) * 3 // 4] - years[len(years) // 4] > _GENERATION_YEARS / 2


def _is_measure(name: str, values: Sequence[Any]) -> bool:
    kinds = {type(value) for value in values if value is not None}
    return bool(kinds) and kinds <= {int, float, Decimal} and not sounds_like_key(name)


def _declared(table: WatchedTable, relation: ProbedTable, sample: Sample) -> str | None:
    """`loaded_at_field` may be an expression. Its column is read bare, as any other is."""
    if not table.dbt.loaded_at or table.settings.column:
        return None
    columns = {column.name for column in relation.warehouse.expression(table.dbt.loaded_at).find_all(exp.Column)}
    return _column(table, sample, "dbt's loaded_at_field", columns.pop() if len(columns) == 1 else table.dbt.loaded_at)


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
