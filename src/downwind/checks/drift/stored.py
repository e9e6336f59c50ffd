"""The SQL and dbt's descriptions as a catalog has kept them, version by version."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property

from downwind.catalog import Aspect, Catalog, Json
from downwind.catalog.history import History, read_histories
from downwind.checks.drift.definitions import DefinitionVersion, LookBack, VersionHistory, read_accepted
from downwind.checks.drift.descriptions import (
    METRIC,
    Described,
    DescriptionEdit,
    Descriptions,
    chosen,
    gathered,
    rewording_of,
    weighed,
)
from downwind.checks.drift.evidence import Rewording, SqlChanges, SqlEvidence
from downwind.checks.drift.judgement import judge
from downwind.checks.drift.kinds import DESCRIPTION_KIND
from downwind.lineage import Asset, Graph, Position
from downwind.meaning import Classification
from downwind.sql.compare.analysis import compare_queries
from downwind.sql.parse.platforms import adapter_dialect
from downwind.sql.results import Place
from downwind.support import urns
from downwind.support.graphs import closure
from downwind.support.nested import objects, text

_NODE_TYPES = ("model", "seed", "snapshot", "source", "metric")


class StoredSql:
    """Each table's own SQL is compared. What is upstream of it can only take away a proof that it is the same."""

    def __init__(self, catalog: Catalog, graph: Graph, earliest: int) -> None:
        self._catalog, self._graph, self._earliest = catalog, graph, earliest
        self._histories: dict[str, History] = {}
        self._asked: set[str] = set()
        self._compare = cache(lambda *pair: SqlChanges(compare_queries(*pair)))

    def read(self, assets: Collection[Asset]) -> None:
        wanted = {urn for asset in assets for urn in asset.urns if "viewProperties" in asset.aspects[urn]} - self._asked
        self._asked |= wanted
        if wanted:
            self._histories |= _since(self._catalog, wanted, "viewProperties", self._earliest)

    def beneath(self, at: Position, start: int, words: Rewording) -> tuple[SqlEvidence, DefinitionVersion | None]:
        """With the version that changed it."""
        versions = self._versions(at.asset, start)
        if not versions or not _sql(versions[0]) or not _sql(versions[-1]):
            return SqlEvidence(), None
        found = self._between(at, versions[0], versions[-1], words)
        changing = (each for each in versions[1:] if self._between(at, versions[0], each, words).state == "changed")
        cause = next(changing, None) if found.edit else None
        return found, DefinitionVersion(cause.version, {}, cause.actor, cause.time) if cause else None

    def is_edited_upstream(self, asset: Asset, start: int) -> bool:
        def above(level: list[Asset]) -> list[Asset]:
            return [link.upstream for links in self._graph.upstream(level).values() for link in links]

        others = closure([asset], above)[1:]
        self.read(others)
        return any(len({_sql(version) for version in self._versions(other, start)}) > 1 for other in others)

    def _versions(self, asset: Asset, start: int) -> list[Aspect]:
        history = next((self._histories[urn] for urn in asset.urns if urn in self._histories), None)
        return _from(history.versions, start) if history else []

    def _between(self, at: Position, old: Aspect, new: Aspect, words: Rewording) -> SqlEvidence:
        if _sql(old) == _sql(new):
            return SqlEvidence("same")
        name = at.asset.name
        changes = self._compare(name, _sql(old), _sql(new), adapter_dialect(at.asset.platform or "") or "")
        if at.asset.kind == METRIC:
            return changes.of_metric(name)
        return changes.of_column(Place(name, at.column), words) if at.column else changes.of_table(name, words)


class StoredDescriptions:
    """Those of the nodes that DataHub's dbt connector or `catalog load --dbt` put there."""

    def __init__(self, catalog: Catalog, graph: Graph, look_back: LookBack) -> None:
        self._catalog, self._graph, self._look_back = catalog, graph, look_back

    def owns(self, urn: str) -> bool:
        return urns.type_of(urn) in ("dataset", "schemaField")

    @cached_property
    def subjects(self) -> list[Described]:
        hits = self._catalog.search("dataset", "property", [f"node_type={kind}" for kind in _NODE_TYPES])
        wanted = [urn for urn in hits if urns.platform_of(urn) == "dbt"]
        found = []
        for urn, aspects in sorted(self._catalog.read(wanted, ["datasetProperties", "schemaMetadata"]).items()):
            values = {name: aspect.value for name, aspect in aspects.items()}
            table = text(values, "datasetProperties.name") or urns.name_of(urn)
            path = text(values, "datasetProperties.customProperties.dbt_file_path")
            if (said := _words(values.get("datasetProperties", {}), None)) or table.startswith("metric:"):
                found.append(Described(urn, table, table, None, said, path))
            for field in objects(values, "schemaMetadata.fields"):
                if (column := urns.simple_path(text(field, "fieldPath") or "")) and (said := _words(field, None)):
                    name = f"{table}.{column}"
                    found.append(Described(urns.field_urn(urn, column), name, table, column, said, path))
        return found

    def position(self, subject: Described, graph: Graph) -> Position:
        asset = graph.assets[_dataset(subject)]
        return Position(asset, subject.column and asset.column(subject.column))

    def judge(self, names: Sequence[str] = ()) -> Descriptions:
        if not (subjects := chosen(self.subjects, names)):
            return Descriptions()
        accepted = read_accepted(self._catalog, [each.urn for each in subjects])
        starts = {each: self._look_back.start_for(accepted.get(each.urn)) for each in subjects}
        earliest, tables = min(starts.values()), set(map(_dataset, subjects))
        histories = {
            name: _since(self._catalog, tables, name, earliest) for name in ("datasetProperties", "schemaMetadata")
        }
        stored = StoredSql(self._catalog, self._graph, earliest)
        stored.read(list(self._graph.assets.get(tables).values()))
        edits: list[DescriptionEdit] = []
        settled: list[str] = []
        for each in subjects:
            history = histories["schemaMetadata" if each.column else "datasetProperties"][_dataset(each)]
            versions = _from(history.versions, starts[each])
            edits += self._edit(each, versions, stored, starts[each])
            is_in_full = versions[0].version == 1 or (
                not self._look_back.is_given and (each.urn in accepted or versions[1:])
            )
            settled += [each.urn] if is_in_full else []
        return Descriptions(subjects, gathered(edits), settled)

    def _edit(
        self, subject: Described, versions: list[Aspect], stored: StoredSql, start: int
    ) -> Iterator[DescriptionEdit]:
        said = [
            DefinitionVersion(each.version, {"definition": _words(each.value, subject.column)}, each.actor, each.time)
            for each in versions
        ]
        vocabulary, at = self._graph.config.drift, self.position(subject, self._graph)
        words = judge(DESCRIPTION_KIND, VersionHistory(said), vocabulary)
        sql, cause = stored.beneath(at, start, rewording_of(words, vocabulary) or Rewording())
        if words and sql.state == "same" and stored.is_edited_upstream(at.asset, start):
            sql = SqlEvidence()
        if subject.is_metric and sql.edit:
            both = (sql.edit.before or "", sql.edit.after or "")
            verdict = Classification("BREAKING", ("its query may give other figures",))
            yield DescriptionEdit((subject,), verdict, None, sql, cause, both)
        elif edit := weighed(subject, words, sql, cause):
            yield edit


def _since(catalog: Catalog, wanted: Collection[str], aspect: str, start: int) -> Mapping[str, History]:
    return read_histories(catalog, wanted, aspect, lambda _, version: (version.time or 0) <= start)


def _from(versions: list[Aspect], start: int) -> list[Aspect]:
    """The version in force at `start`, or else the oldest, and those after it."""
    return versions[max((at for at, each in enumerate(versions) if (each.time or 0) <= start), default=0) :]


def _sql(version: Aspect) -> str:
    """DataHub's dbt connector keeps the template in one field, and what it compiles to in another."""
    return text(version.value, "formattedViewLogic") or text(version.value, "viewLogic") or ""


def _words(value: Json, column: str | None) -> str:
    fields = (each for each in objects(value, "fields") if urns.simple_path(text(each, "fieldPath") or "") == column)
    return text(next(fields, {}) if column else value, "description") or ""


def _dataset(subject: Described) -> str:
    return field.parent if (field := urns.field_of(subject.urn)) else subject.urn
