"""The semantic layer of a project that is read from its files, or from a manifest."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from downwind.project.nodes import RelationName
from downwind.project.readers.dbt.artifacts import dependencies
from downwind.project.readers.dbt.semantic.layer import SemanticLayer
from downwind.project.readers.dbt.semantic.osi import osi_entries
from downwind.project.readers.dbt.semantic.reading import SemanticEntry, Yaml, is_semantic, read_semantics
from downwind.project.readers.dbt.semantic.records import Semantics
from downwind.project.readers.dbt.tables.resolver import Resolver
from downwind.repository.files import UnreadableError

_OLDER_SPINE = "metricflow_time_spine", "date_day"
_FOR_METRICFLOW = ("filter", "where", "group_by", "order_by")  # dbt leaves their Jinja as it is


def layer_of_files(
    name: str,
    dialect: str,
    resolver: Resolver,
    referred: Callable[[str], list[str]],
    called: Callable[[str], Collection[str]],
) -> SemanticLayer:
    """`referred` gives the table in `ref('orders')`, and `called` those that are built under some name."""
    inventory = resolver.inventory

    def entries() -> Iterator[SemanticEntry]:
        for package, entry in (found for listed in inventory.entries.values() for found in listed):
            if is_semantic(entry):
                value = _evaluated(inventory.value(entry), lambda text: resolver.parsed.evaluate(text, package))  # noqa: B023
                yield SemanticEntry(entry.section, entry.path, value)
        files = resolver.root.files
        for path in resolver.root.osi_files:
            try:
                yield from osi_entries(files.text(path) or "", files.shown(path))
            except UnreadableError as error:
                inventory.unreadable[files.shown(path)] = error

    def table_of(text: str) -> str:
        """A dataset's source is a name in the warehouse, and dbt wants it to be a model's."""
        if "(" in text:
            return next(iter(referred(text)), text)
        *_, schema, identifier = ["", *text.lower().split(".")]
        models = {
            each: found for each in sorted(called(identifier)) if "." not in each and (found := relation_of(each))
        }
        return min(models, key=lambda each: (models[each].schema or "").lower() != schema, default=identifier)

    def relation_of(model: str) -> RelationName | None:
        return resolver.labelled(resolver.parsed.relation(found)) if (found := resolver.find(model)) else None

    def read() -> Semantics:
        return _with_spine(read_semantics(entries(), table_of), relation_of)

    return SemanticLayer(name, dialect, read, relation_of)


def layer_of_manifest(
    name: str,
    dialect: str,
    relation_of: Callable[[str], RelationName | None],
    section: Callable[[str], list[Yaml]],
    path_of: Callable[[Yaml], str],
    table_of: Callable[[str], str | None],
) -> SemanticLayer:
    """`section` gives the manifest's records of one kind, and `table_of` the table with a unique id."""

    def entries() -> Iterator[SemanticEntry]:
        for kind in ("semantic_models", "metrics", "saved_queries"):
            for record in section(kind):
                model = next(filter(None, map(table_of, dependencies(record))), record.get("model"))
                yield SemanticEntry(kind, path_of(record), record | {"model": record.get("model") and model})

    def read() -> Semantics:
        found = read_semantics(entries(), str)
        spines = [record for record in section("nodes") if record.get("time_spine")]
        as_yaml = (SemanticEntry("models", path_of(r), r | {"name": table_of(r["unique_id"])}) for r in spines)
        of_spines = read_semantics(as_yaml, lambda text: text.removeprefix("ref('").removesuffix("')"))
        found.spine, found.calendars = of_spines.spine, of_spines.calendars
        found.models |= of_spines.models
        return _with_spine(found, relation_of)

    return SemanticLayer(name, dialect, read, relation_of)


def metrics_under(record: Yaml) -> list[str]:
    """The metrics that a manifest's exposure depends on."""
    return [f"metric:{each.rpartition('.')[2]}" for each in dependencies(record) if each.startswith("metric.")]


def _with_spine(found: Semantics, relation_of: Callable[[str], RelationName | None]) -> Semantics:
    if found.metrics and not found.spine and relation_of(_OLDER_SPINE[0]):
        found.spine = _OLDER_SPINE
    return found


def _evaluated(value: Any, evaluate: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: each if key in _FOR_METRICFLOW else _evaluated(each, evaluate) for key, each in value.items()}
    return [_evaluated(each, evaluate) for each in value] if isinstance(value, list) else evaluate(value)
