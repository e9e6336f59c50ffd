"""Models, seeds, snapshots and sources."""

import logging
from collections.abc import Collection, Iterator
from datetime import timedelta
from pathlib import Path

from downwind.catalog import Catalog, Json, Proposal
from downwind.catalog.facts import TableFacts, facts_proposal
from downwind.config import Config
from downwind.errors import InputError, ProjectError
from downwind.importers import aspects
from downwind.importers.dbt import columns
from downwind.importers.dbt.exposures import exposure_aspects, exposure_urn
from downwind.project import open_project
from downwind.project.nodes import Freshness, Node, Project
from downwind.sql.results import Trace
from downwind.sql.revision import Table
from downwind.sql.tracing import Tracer
from downwind.support.nested import text
from downwind.support.progress import progress
from downwind.support.secrets import redact
from downwind.support.urns import dataset_urn, environment_of
from downwind.support.words import count, listing

log = logging.getLogger(__name__)


def read_dbt(path: Path, config: Config, catalog: Catalog | None = None) -> list[Proposal]:
    """With a `catalog`, a node that a connector has put there keeps its URN, whatever target is read here."""
    project = open_project(path, config.review, alone=True)
    if not project.names():  # no dbt project and no SQL files, so the tables are those that jobs write
        project = open_project(path, config.review, jobs=config.jobs_by_path)
    nodes = [node for name in sorted(project.names()) if (node := project.node(name))]
    if not nodes:
        raise ProjectError(f"{path} holds no models or sources.", "Give the folder that holds dbt_project.yml.")
    if any(node.relation.guessed for node in nodes if node.kind != "source"):
        log.warning("No dbt profile was found, so the database and schema of each model are guesses.")
    return list(_Importer(project, nodes, config, catalog).proposals())


class _Importer:
    def __init__(self, project: Project, nodes: list[Node], config: Config, catalog: Catalog | None) -> None:
        self._project, self._nodes, self._instance = project, nodes, config.lineage.platform_instance
        self._origin = f"dbt:{project.name}"
        self._environment = (config.lineage.environment or "PROD").upper()
        ingested = _ingested(catalog, nodes, self._environment) if catalog else {}
        self._urns = {n.name: ingested.get(n.unique_id) or self._urn("dbt", _name(n)) for n in nodes}
        self._ingested = set(ingested.values())
        self._tracer = Tracer(project)
        self._untraced: list[str] = []

    def proposals(self) -> Iterator[Proposal]:
        # A source may be the table of a model. They are then one dataset, which the model describes.
        described = {self._urns[n.name]: n for n in sorted(self._nodes, key=lambda node: node.kind != "source")}
        with progress("Tracing columns", len(described)) as advance:
            for urn, node in described.items():
                yield from self._table(urn, node)
                advance(1)
        for exposure in self._project.exposures:
            datasets = [self._urns[name] for name in exposure.depends_on if name in self._urns]
            others = exposure_aspects(exposure, self._project.name, datasets)
            urn = exposure_urn(exposure, self._project.name)
            yield from aspects.entity(urn, self._origin, others.pop("dashboardInfo"), **others)
        if self._untraced:
            log.warning("%s linked by table only: %s.", count(len(self._untraced), "model"), listing(self._untraced))

    def _table(self, urn: str, node: Node) -> Iterator[Proposal]:
        table, freshness = self._project.table(node.name) or Table(node.name), _freshness(node.freshness)
        properties = {
            "name": node.relation.identifier,
            "qualifiedName": None if _name(node).islower() else _name(node),  # the URN is in lower case
            "description": node.description or None,
            "customProperties": custom_properties(node),
        }
        yield from aspects.entity(
            urn,
            self._origin,
            properties,
            subTypes={"typeNames": [node.kind.title()]},
            dataPlatformInstance=aspects.platform("dbt"),
            ownership=aspects.ownership(node.owners),
            globalTags=aspects.tags(f"dbt:{tag}" for tag in node.tags),
            **self._definition(urn, node, table),
        )
        if node.kind == "source" or freshness:
            yield facts_proposal(urn, TableFacts(freshness))
        if self._project.platform and node.materialized != "ephemeral" and urn not in self._ingested:
            twin = self._urn(self._project.platform, ".".join(filter(None, (self._instance, _name(node)))))
            yield Proposal(urn, "siblings", {"siblings": [twin], "primary": True}, "CREATE")
            yield Proposal(twin, "siblings", {"siblings": [urn], "primary": False}, "CREATE")

    def _definition(self, urn: str, node: Node, table: Table) -> dict[str, Json]:
        """Every aspect is written even if it is empty, so that none is left over from an earlier load."""
        trace = self._trace(table)
        found = definition(node, table, trace)
        if node.kind not in ("source", "seed"):
            parents = {*table.reads, *(trace.tables if trace else ())}
            platform = self._project.platform or "dbt"
            urn_of = {name: self._urns.get(name) or self._urn(platform, name) for name in parents}
            found["upstreamLineage"] = columns.lineage(urn, parents, trace, urn_of)
        return found

    def _trace(self, table: Table) -> Trace | None:
        try:
            if table.problem:
                raise InputError(table.problem)
            return self._tracer.trace(table.name) if table.queries else None
        except InputError as error:
            log.debug("%s: %s", table.name, error)
            self._untraced.append(table.name)
            return None

    def _urn(self, platform: str, name: str) -> str:
        return dataset_urn(platform, name.lower(), self._environment)


def custom_properties(node: Node) -> dict[str, str]:
    custom = {
        "node_type": node.kind,
        "dbt_unique_id": node.unique_id or None,
        "dbt_file_path": node.path,
        "materialization": node.materialized,
        aspects.GUESSED: ",".join(sorted(node.relation.guessed)) or None,
    }
    return aspects.present(custom) | _freshness(node.freshness)


def definition(node: Node, table: Table, trace: Trace | None) -> dict[str, Json]:
    """The aspects that hold a table's columns and its SQL."""
    known: dict[str, str | None] = {column.name: column.type for column in table.columns}
    if trace and not trace.stars:
        known = {output.name: known.get(output.name) or output.type for output in trace.outputs}
    elif not table.complete:
        known = {}  # part of a schema would be taken for all of it
    found = {"schemaMetadata": columns.schema(node, known)}
    if table.unique_keys:
        shortest = min(table.unique_keys, key=len)  # a schema has room for one
        found["schemaMetadata"]["primaryKeys"] = sorted(shortest)
    if node.kind not in ("source", "seed"):
        found["viewProperties"] = {
            "materialized": node.materialized not in ("view", "ephemeral"),
            "viewLanguage": "SQL",
            "viewLogic": redact(table.queries[0].sql.strip()) if table.queries else "",
        }
    return found


def _name(node: Node) -> str:
    return ".".join(node.relation.parts)


def _ingested(catalog: Catalog, nodes: Collection[Node], environment: str) -> dict[str, str]:
    """By dbt's unique id, the URN of each node that a connector describes."""
    hits = catalog.search("dataset", "property", [f"dbt_unique_id={node.unique_id}" for node in nodes])
    found = {}
    for urn, stored in sorted(catalog.read(hits, ["datasetProperties"]).items()):
        custom = stored["datasetProperties"].value.get("customProperties")
        unique_id = text(custom, "dbt_unique_id")
        if unique_id and environment_of(urn) == environment and not text(custom, aspects.ORIGIN):
            found[unique_id] = urn
    return found


def _freshness(freshness: Freshness) -> dict[str, str]:
    return aspects.present(
        {
            "loaded_at_field": freshness.loaded_at_field,
            "loaded_at_query": freshness.loaded_at_query,
            "external_location": freshness.location and redact(freshness.location),
            "freshness_unread": freshness.unread,
            "freshness_filter": freshness.filter,
            "freshness_warn_after": _duration(freshness.warn_after),
            "freshness_error_after": _duration(freshness.error_after),
        }
    )


def _duration(length: timedelta | None) -> str | None:
    if length is None:
        return None
    seconds = int(length.total_seconds())
    unit, size = next(pair for pair in (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)) if seconds % pair[1] == 0)
    return f"{seconds // size}{unit}"
