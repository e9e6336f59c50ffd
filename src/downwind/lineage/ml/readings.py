"""What a run or a feature view says that it read, and the tables that this may turn out to be."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from downwind.catalog.facts import DataSource, LoggedColumn
from downwind.importers.aspects import GUESSED
from downwind.lineage.assets import Asset, Assets
from downwind.lineage.links import By, Columns, Flow
from downwind.support import dotted_names
from downwind.support.urns import name_of, platform_of

if TYPE_CHECKING:
    from downwind.sql.results import Trace

CONTEXT = "mlflow.data.context"
FILE_PLATFORMS = frozenset({"abs", "adlsgen1", "adlsgen2", "dbfs", "file", "gcs", "gs", "hdfs", "s3"})
# The connectors of these platforms make a dataset to stand for each input, named by whoever logged it.
_NAME_ONLY_PLATFORMS = frozenset({"mlflow", "vertexai"})


@dataclass(frozen=True)
class Reading:
    """`label` is what evidence calls it, `name` what its author called it, and `stated` its dataset, if any."""

    label: str
    source: DataSource
    columns: tuple[LoggedColumn, ...] = ()
    name: str = ""
    stated: Asset | None = None

    @property
    def column_names(self) -> frozenset[str]:
        return lowered(column.name for column in self.columns)


@dataclass(frozen=True, eq=False)
class Match:
    """A table that a reading comes from. One that a query reads has its `query`; a stated one has no evidence."""

    table: Asset
    evidence: str | None = None
    confidence: float | None = None
    query: "TracedQuery | None" = None

    def columns(self, read: Collection[str], perhaps: Collection[str] = ()) -> Columns | None:
        """The table's columns behind these columns of the reading; None if that may be any of them."""
        found: dict[str, By] = {}
        wanted: list[tuple[str, By]] = [
            *((n, "table") for n in sorted(perhaps)),
            *((n, "column") for n in sorted(read)),
        ]
        for name, by in wanted:
            origins = self.origins(name)
            if origins is None and not self.table.columns:
                return None
            if origins is None:
                # It was made from columns that the table has, or the catalog's schema is of another day.
                found = self._all() | found
            found |= dict.fromkeys([self.table.column(name)] if origins is None else origins, by)
        rows: dict[str, By] = dict.fromkeys(self.query.row_columns(self.table), "rows") if self.query else {}
        return {name: [Flow(None, by)] for name, by in (found | rows).items()}

    def only(self, read: Collection[str], perhaps: Collection[str] = ()) -> Columns:
        """Just these columns of the table, for when one that it lacks is known to come from elsewhere."""
        flows = {name: Flow(None, "table") for name in perhaps} | {name: Flow(None) for name in read}
        return {self.table.column(name): [flow] for name, flow in sorted(flows.items())}

    def origins(self, name: str) -> list[str] | None:
        """None if the column is not known to be in the reading's source."""
        if self.query:
            return self.query.origins(self.table, name)
        column = self.table.column(name)
        return [column] if has_column(self.table, column) or not self.table.columns else None

    def _all(self) -> dict[str, By]:
        return dict.fromkeys(self.table.columns, "table")


class TracedQuery(NamedTuple):
    """`tables` gives the asset for each table name in `trace`, which is None if the SQL could not be followed."""

    trace: "Trace | None"
    tables: dict[str, Asset]

    def origins(self, table: Asset, name: str) -> list[str] | None:
        if self.trace is None:
            return None
        places = [place for out in self.trace.outputs if out.name.lower() == name.lower() for place in out.inputs]
        if places or name.lower() in lowered(output.name for output in self.trace.outputs):
            return self._in(table, places)
        return [table.column(name)] if self.trace.stars else None

    def row_columns(self, table: Asset) -> list[str]:
        return self._in(table, self.trace.row_inputs) if self.trace else []

    def _in(self, table: Asset, places: Iterable[tuple[str, str | None]]) -> list[str]:
        return sorted({table.column(column) for name, column in places if column and self.tables.get(name) is table})


class Resolution(NamedTuple):
    """`problem` says what was not found. `candidates` are the tables between which it would have been a guess."""

    matches: tuple[Match, ...] = ()
    problem: str | None = None
    candidates: tuple[Asset, ...] = ()


def reading_of(dataset: Asset, role: str, assets: Assets) -> Reading:
    """The reading that a dataset in the catalog stands for."""
    name, platform = name_of(dataset.urn), dataset.platform
    if platform in _NAME_ONLY_PLATFORMS:
        columns = tuple(LoggedColumn(column, native or "") for column, native in dataset.columns.items())
        return Reading(f"{role} {dataset.name}", DataSource(), columns, dataset.name, dataset)
    if (platform or "").lower() in FILE_PLATFORMS and not is_produced(dataset, assets):
        return Reading(f"{role} {name}", DataSource(platform, path=name), stated=dataset)
    return Reading(f"{role} {name}", DataSource(platform, table=name), stated=dataset)


def is_table(dataset: Asset, assets: Assets) -> bool:
    """Whether the catalog knows this as data in its own right, and not only as a name that an ML tool gave."""
    if dataset.platform in _NAME_ONLY_PLATFORMS:
        return False
    if is_produced(dataset, assets) or len(dataset.urns) > 1:
        return True
    readers = (edge.source for edge in assets.edges_into(dataset.urns) if edge.relationship == "DownstreamOf")
    if any(platform_of(reader) not in _NAME_ONLY_PLATFORMS for reader in readers):
        return True
    if (dataset.platform or "").lower() in FILE_PLATFORMS:
        return bool(dataset.columns) and CONTEXT not in dataset.custom_properties
    return dataset.ingested and CONTEXT not in dataset.custom_properties


def fits_guess(written: str, table: Asset) -> bool:
    """Whether a name can be that of a table whose database, or schema too, was only guessed."""
    guessed = table.custom_properties.get(GUESSED, "")
    known = 1 if "schema" in guessed else 2
    return bool(guessed) and dotted_names.ends_with(written, dotted_names.parts(name_of(table.urn))[-known:])


def is_produced(dataset: Asset, assets: Assets) -> bool:
    return dataset.has_upstream or any(e.relationship.endswith("Produces") for e in assets.edges_into(dataset.urns))


def has_column(table: Asset, column: str) -> bool:
    return column in table.columns or any(name.startswith(f"{column}.") for name in table.columns)


def lowered(names: Iterable[str]) -> frozenset[str]:
    return frozenset(name.lower() for name in names if name)
