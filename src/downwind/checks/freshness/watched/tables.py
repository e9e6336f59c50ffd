"""A table to check, with all that the settings, dbt and the catalog say about it."""

from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cache, cached_property
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec.structs import asdict

from downwind.catalog import Catalog
from downwind.catalog.facts import TableFacts, read_facts
from downwind.checks.freshness.watched.branches import Branch
from downwind.checks.freshness.watched.definition import StatedRows, stated_rows
from downwind.checks.warehouse_table import full_name
from downwind.config.settings import FreshnessSettings, RuleName, RuleSettings, TableSettings
from downwind.errors import ConfigError
from downwind.lineage import Asset
from downwind.support import dotted_names, urns
from downwind.support.durations import parse_duration
from downwind.support.extras import needs_extra
from downwind.support.nested import objects, pluck, texts
from downwind.support.patterns import fits
from downwind.support.times import read_time
from downwind.warehouse.history import Match

#: For each column of a table, the columns of one upstream table that it is made from. All in lower case.
Origins = dict[str, set[str]]


@dataclass(frozen=True)
class DbtFreshness:
    loaded_at: str | None = None
    filter: str | None = None
    warn_after: timedelta | None = None
    error_after: timedelta | None = None
    loaded_at_query: str | None = None
    unread: str | None = None  # a limit that dbt would get and downwind could not
    location: str | None = None  # dbt-duckdb's files

    @property
    def limit(self) -> timedelta | None:
        return self.warn_after or self.error_after


class NamedValue(NamedTuple):
    """A value that a reader's SQL compares a column with. `column` is in lower case.

    `outputs` are the reader's columns on the way to a model that depend on the answer; with none, only its rows do.
    """

    column: str
    match: Match
    reader: "WatchedTable"
    outputs: frozenset[str]

    @property
    def comparison(self) -> tuple[object, ...]:
        """Equal in each table that the value is copied through, whatever the column is called there."""
        return self.reader, self.outputs, self.match.values


@dataclass(eq=False)
class WatchedTable:
    """`needed` are its columns on the way to a model, in lower case; None if any may be."""

    asset: Asset
    needed: set[str] | None = None
    parents: dict["WatchedTable", Origins] = field(default_factory=dict, repr=False)
    children: list["WatchedTable"] = field(default_factory=list, repr=False)
    named: list[NamedValue] = field(default_factory=list, repr=False)
    settings: TableSettings = field(default_factory=TableSettings)
    dbt: DbtFreshness = field(default_factory=DbtFreshness)
    updated: datetime | None = None
    holidays: Container[date] = ()

    @property
    def name(self) -> str:
        return self.asset.name

    @property
    def full_name(self) -> str:
        return full_name(self.asset)

    @cached_property
    def stated(self) -> StatedRows:
        return stated_rows(self.asset, self._columns_of)

    @cached_property
    def branches(self) -> list[Branch]:
        """As far as they can be told before any table is sampled."""
        return self.stated.branches(self._columns_of)

    def _columns_of(self, name: str) -> Collection[str]:
        return parent.asset.columns if (parent := self.parent(name)) else ()

    def parent(self, name: str) -> "WatchedTable | None":
        """The one that its SQL means by a dotted name."""
        named = [
            parent
            for parent in self.parents
            if any(dotted_names.agree(name, urns.name_of(urn), depth=2) for urn in parent.asset.urns)
        ]
        return named[0] if len(named) == 1 else None

    @property
    def declared_key(self) -> list[str]:
        """The primary key in the catalog, which for a dbt node is what it tests or constrains to be unique."""
        listed = (texts(schema, "primaryKeys") or _key_fields(schema) for schema in self.asset.values("schemaMetadata"))
        return [urns.simple_path(path) for path in next(filter(None, listed), ())]

    @property
    def materialization(self) -> str | None:
        return self.asset.custom_properties.get("materialization")

    @property
    def zone(self) -> tzinfo:
        return UTC if self.settings.timezone in (None, "UTC") else ZoneInfo(str(self.settings.timezone))

    @property
    def window(self) -> timedelta:
        return parse_duration(self.settings.window or FreshnessSettings().window)

    def rule(self, name: RuleName) -> RuleSettings:
        stated = self.settings.rules.get(name, True)
        return RuleSettings(enabled=stated) if isinstance(stated, bool) else stated

    def ignored_by(self, rule: RuleName) -> set[str]:
        """The columns that the settings leave out of a rule, in lower case."""
        return {name.lower() for name in self.rule(rule).ignore}

    def is_needed(self, column: str) -> bool:
        return self.needed is None or column.lower() in self.needed

    @property
    def filter(self) -> str | None:
        return self.settings.filter or self.dbt.filter

    @property
    def has_own_limit(self) -> bool:
        return bool(self.settings.max_age or self.dbt.limit)

    @property
    def section(self) -> str:
        """Where its settings go, for hints."""
        return f'[freshness.tables."{self.full_name}"]'

    @property
    def traced_columns(self) -> set[str]:
        """Those that column lineage ties to a table before or after it."""
        made = {column for origins in self.parents.values() for column in origins}
        return made.union(*(read for child in self.children for read in child.parents[self].values()))


def _key_fields(schema: Mapping[str, object]) -> list[str]:
    return [path for each in objects(schema, "fields") if each.get("isPartOfKey") for path in texts(each, "fieldPath")]


def composed(near: Origins, far: Origins) -> Origins:
    through = {column: {end for middle in middles for end in far.get(middle, ())} for column, middles in near.items()}
    return {column: sources for column, sources in through.items() if sources}


def apply_settings(tables: Sequence[WatchedTable], settings: FreshnessSettings) -> list[str]:
    """Where several keys fit a table, the more exact one wins, setting by setting. Returns the keys that fit none."""
    unset, used = asdict(TableSettings()), set()
    general = TableSettings(timezone=settings.timezone, window=settings.window, holidays=settings.holidays)
    broad_first = sorted(settings.tables, key=lambda key: ("*" not in key, len(key), key))
    for table in tables:
        keys = [key for key in broad_first if _is_about(key, table.asset)]
        layers = [general, *(settings.tables[key] for key in keys)]
        stated = {name: value for layer in layers for name, value in asdict(layer).items() if value != unset[name]}
        stated["rules"] = {name: rule for layer in layers for name, rule in layer.rules.items()}
        table.settings = TableSettings(**stated)
        table.holidays = _holidays(table.settings.holidays) if table.settings.holidays else ()
        used.update(keys)
    return sorted(settings.tables.keys() - used)


def apply_catalog(tables: Sequence[WatchedTable], catalog: Catalog | None) -> None:
    """Add dbt's freshness settings, and when the catalog believes that each table was last updated."""
    every_urn = [urn for table in tables for urn in table.asset.urns]
    nodes = [urn for urn in every_urn if urns.platform_of(urn) == "dbt"]
    facts = read_facts(catalog, TableFacts, nodes) if catalog else {}
    asserted = _asserted_limits(catalog, every_urn) if catalog else {}
    operations = catalog.read(every_urn, ["operation"]) if catalog else {}
    for table in tables:
        own = table.asset.urns
        stated = {key: value for urn in own for key, value in asserted.get(urn, {}).items()}
        stated |= table.asset.custom_properties
        stated |= {key: value for urn in own if urn in facts for key, value in facts[urn].properties.items()}
        table.dbt = DbtFreshness(
            loaded_at=stated.get("loaded_at_field"),
            filter=stated.get("freshness_filter"),
            warn_after=_duration(stated.get("freshness_warn_after", "")),
            error_after=_duration(stated.get("freshness_error_after", "")),
            loaded_at_query=stated.get("loaded_at_query"),
            unread=stated.get("freshness_unread"),
            location=stated.get("external_location"),
        )
        stamps = table.asset.pluck("datasetProperties", "lastModified.time")
        for aspect in (aspect for urn in own for aspect in operations.get(urn, {}).values()):
            stamps += pluck(aspect.value, "lastUpdatedTimestamp")
        table.updated = max(filter(None, map(read_time, stamps)), default=None)


@cache
def _holidays(code: str) -> Container[date]:
    """`code` is a country, a country and its region as in `DE-BY`, or a market such as `NYSE`."""
    with needs_extra("holidays", "A holiday calendar"):
        import holidays

    place, _, region = code.upper().partition("-")
    try:
        if place in holidays.list_supported_financial():
            return holidays.financial_holidays(place)
        return holidays.country_holidays(place, region or None)
    except NotImplementedError:
        hint = 'Set `holidays` to a country such as "US", a region such as "DE-BY" or a market such as "NYSE".'
        raise ConfigError(f"There is no holiday calendar called {code}.", hint) from None


def _is_about(key: str, asset: Asset) -> bool:
    """A key is a URN, a dotted name or the tail of one, and `*` stands for anything."""
    names = [name for urn in asset.urns for name in (urn, urns.name_of(urn))]
    return any(fits(name, key) or fits(name, f"*.{key}") for name in names)


def _asserted_limits(catalog: Catalog, tables: list[str]) -> dict[str, dict[str, str]]:
    """DataHub's dbt connector keeps a source's limits on an assertion about it."""
    edges = catalog.incoming(tables, ["Asserts"]).edges
    found = catalog.read(sorted({edge.source for edge in edges}), ["assertionInfo", "status"])
    limits: dict[str, dict[str, str]] = {}
    for edge in edges:
        aspects = {name: aspect.value for name, aspect in found.get(edge.source, {}).items()}
        if True not in pluck(aspects, "status.removed"):
            for properties in objects(aspects, "assertionInfo.customProperties"):
                limits.setdefault(edge.target, {}).update(_limits(properties))
    return limits


def _limits(properties: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    for level in ("warn", "error"):
        if count := properties.get(f"{level}_after_count"):
            yield f"freshness_{level}_after", f"{count} {properties.get(f'{level}_after_period')}"


def _duration(written: str) -> timedelta | None:
    """dbt writes an absent limit as a count of None."""
    with suppress(ConfigError):
        return parse_duration(written)
    return None
