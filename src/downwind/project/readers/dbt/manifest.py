"""One revision of a dbt project, as dbt itself compiled it.

If a macro has to query the warehouse, let dbt do the rendering. Run `dbt compile` on both revisions, and pass the two
manifests. They may be compiled for different schemas. One from `dbt parse` has no SQL and is refused, and an edited
model that was left uncompiled is a gap. A manifest holds only one side of `is_incremental()`, so an edit inside such a
block is reported as a change of rows. So is any edit of a seed.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import Any

from downwind.config.settings import ReviewSettings
from downwind.errors import InputError
from downwind.project.metrics import is_semantic_name
from downwind.project.nodes import (
    DataTest,
    Exposure,
    FileRole,
    Metric,
    Node,
    Project,
    RelationName,
    Revisions,
    SourceColumns,
)
from downwind.project.parts import Part, Reading
from downwind.project.readers.dbt import PROJECT_FILE
from downwind.project.readers.dbt.artifacts import catalog_columns, dependencies, read_artifact, records_in
from downwind.project.readers.dbt.changes.rebuild import rebuild_for
from downwind.project.readers.dbt.configuration import hooks, properties, strategies
from downwind.project.readers.dbt.configuration.configs import STATEMENTS, merged
from downwind.project.readers.dbt.jinja.functions import signature_of
from downwind.project.readers.dbt.jinja.mentions import dotted, dotted_names
from downwind.project.readers.dbt.jinja.relations import written
from downwind.project.readers.dbt.semantic.opening import layer_of_manifest, metrics_under
from downwind.project.templates.unknown import digest
from downwind.report import Gap
from downwind.repository.files import joined
from downwind.repository.folders import Folder
from downwind.repository.yamls import mapping, mappings
from downwind.sql.lexing import qualified_names, without_comments
from downwind.sql.parse.guessing import guess_dialect
from downwind.sql.parse.platforms import adapter_dialect, platform_of
from downwind.sql.revision import Query, Table
from downwind.support.dotted_names import parts as parts_of
from downwind.support.graphs import reachable

ManifestNode = dict[str, Any]
_KINDS = ("model", "seed", "snapshot", "source")
_CONDITION = re.compile(r"\{%[-+]?\s*(if|elif|endif)\b(.*?)(?:%\}|\Z)", re.DOTALL)
_COMPILE = "Give the target/manifest.json that `dbt compile` writes."
_EPHEMERAL = "__dbt__cte__"
_NAMING = ("database", "schema", "alias", "target_database", "target_schema")


class Manifest:
    """`records` are its tables by name, and `names` gives those names by dbt's unique id."""

    def __init__(self, path: Path) -> None:
        self.path, self.content = path, read_artifact(path)
        metadata = mapping(self.content.get("metadata"))
        if "/manifest/" not in str(metadata.get("dbt_schema_version")):
            raise InputError(f"{path} is not a dbt manifest.", _COMPILE)
        self.name = str(metadata.get("project_name") or "project")
        self.adapter = str(metadata.get("adapter_type") or "")
        self.records: dict[str, ManifestNode] = {}
        self.names: dict[str, str] = {}
        listed = [*records_in(self.content.get("nodes")), *records_in(self.content.get("sources"))]
        tables = [record for record in listed if record.get("resource_type") in _KINDS]
        for record in sorted(tables, key=lambda record: record.get("package_name") != self.name):
            name = _name_of(record)
            name = f"{record.get('package_name')}.{name}" if name in self.records else name
            self.records[name], self.names[str(record.get("unique_id"))] = record, name
        self.sources = {name: record for name, record in self.records.items() if record["resource_type"] == "source"}


class ManifestProject(Project):
    """`manifests` are those of each revision, base first."""

    kind = "a dbt manifest"

    def __init__(
        self,
        own: Manifest,
        manifests: Sequence[Manifest],
        settings: ReviewSettings,
        source_columns: SourceColumns | None,
    ) -> None:
        self._manifest, path, base = own.content, own.path, manifests[0]
        self._folder, self._source_columns = path.resolve().parent, source_columns
        self.name, self._names = own.name, own.names
        # Declaring a source, or no longer, neither makes nor drops its table. The base's name for it comes first.
        self.records = {name: record for each in manifests for name, record in each.sources.items()} | own.records
        self._earlier = {} if own is base else base.records
        compiled = map(_compiled, base.records.values())
        self.dialect = adapter_dialect(settings.dialect or base.adapter) or guess_dialect(compiled)
        self._adapter, self.platform = base.adapter or self.dialect, platform_of(own.adapter) or None
        self.semantic_layer = layer_of_manifest(
            self.name, self.dialect, self._relation_if_known, self._all, self._path, self._names.get
        )

    def _relation_if_known(self, name: str) -> RelationName | None:
        return self.relation(name) if name in self.records else None

    @cached_property
    def documentation(self) -> Sequence[tuple[str, ...]]:
        return [()]  # it has descriptions, and no files with their history

    def _all(self, section: str) -> list[ManifestNode]:
        return records_in(self._manifest.get(section))

    def names(self) -> Collection[str]:
        return sorted([*self.records, *self.semantic_layer.names])

    def called(self, identifier: str) -> Collection[str]:
        return self.semantic_layer.called(identifier) or self._by_identifier.get(identifier, [])

    @cached_property
    def _by_identifier(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for name, record in self.records.items():
            for identifier in {str(record.get("name")).lower(), self.relation(name).identifier.lower()}:
                index.setdefault(identifier, []).append(name)
        return index

    def role_of(self, path: str) -> FileRole | None:
        return None  # dbt has read the files

    def tests(self, tables: Collection[str], paths: Collection[str]) -> Iterator[DataTest]:
        for record in self._all("nodes"):
            reads = frozenset(self._depends_on(record)) if record.get("resource_type") == "test" else frozenset[str]()
            if reads and (sql := self._respelled(record, reads)):
                yield DataTest(f"the test {record.get('name')}", self._path(record), (sql,), reads)

    def source_text(self, name: str) -> str | None:
        return _raw(self.records.get(name, {})) or None

    def resolve(self, parts: tuple[str, ...]) -> str | None:
        return self.semantic_layer.resolve(parts) or self._by_spelling.get(parts_of(parts))

    def readers(self, name: str) -> Collection[str]:
        identifier = _relation_of(self.records[name]).identifier if name in self.records else name
        found = {*self._readers.get(name, ()), *self._readers.get(dotted(identifier), ())}
        return sorted(found.union(self.semantic_layer.readers(name)) - {name})

    def node(self, name: str) -> Node | None:
        if is_semantic_name(name):
            return self.semantic_layer.node(name)
        if not (record := self.records.get(name)):
            return None
        path = self._path(record)
        declared = record | {"meta": mapping(record.get("source_meta")) | mapping(record.get("meta"))}
        parts = str(record.get("relation_name") or "").split(".")[::-1]
        quoted = dict(zip(("identifier", "schema", "database"), (part.startswith('"') for part in parts), strict=False))
        config = merged([mapping(record.get("config")), {"quoting": quoted}])
        node = properties.described(
            name, record["resource_type"], path, str(record.get("unique_id")), self.relation(name), declared, config
        )
        owners = (group.get("owner") for group in self._all("groups") if group.get("name") == record.get("group"))
        return replace(node, owners=node.owners or tuple(filter(None, map(properties.owner_of, owners))))

    def relation(self, name: str) -> RelationName:
        """The head is often compiled for a CI schema. Unless its config moves a table, it is where it was."""
        record = self.records[name]
        before = self._earlier.get(name)
        return _relation_of(before if before and _naming(before) == _naming(record) else record)

    def table(self, name: str) -> Table | None:
        if is_semantic_name(name):
            return self.semantic_layer.table(name)
        if not (node := self.node(name)):
            return None
        record = self.records[name]
        keys = tuple(sorted({*properties.unique_keys(record), *self._tested_keys.get(name, ())}, key=sorted))
        if node.kind == "source":
            known = self._catalog_json.get(node.unique_id)
            known = known or (self._source_columns(node.relation.parts) if self._source_columns else None)
            earlier = self._earlier.get(name, {}) if self._earlier else record
            return replace(properties.source_table(node, record, known, earlier, self.dialect), unique_keys=keys)
        config = merged([mapping(record.get("config"))])
        columns = properties.declared_columns(record)
        is_complete = bool(columns) and properties.has_contract(config)
        reads = self._reads(name)
        table = Table(name, (), reads, columns, is_complete, keys, self._settings(name, config))
        if record["resource_type"] == "seed" or record.get("language") == "python":
            return table
        if not (sql := self._sql(name)):
            return replace(table, problem="The manifest holds no compiled SQL for it: write it with `dbt compile`.")
        lines = _source_lines(sql, _raw(record))
        if record["resource_type"] == "snapshot":
            sql, lines = strategies.as_snapshot(sql, config), ()
        queries = (Query(sql, "", lines), *(self._batches(record) if strategies.is_microbatch(config) else ()))
        table = replace(table, queries=queries, columns=columns if is_complete else ())
        return strategies.with_requirements(table, node.kind, config, self.dialect)

    def fingerprint(self, name: str) -> object:
        """What differs if a table is edited. One that dbt left uncompiled has only its template to show that."""
        table, record = self.table(name), self.records.get(name)
        return table, self.node(name), self._templates(record) if record and table and table.problem else None

    def _templates(self, record: ManifestNode) -> list[str]:
        """Its own, and those of the macros that it calls, at any depth."""
        return [_raw(record), *(str(macro.get("macro_sql")) for macro in self._called_by(record, "macros", "macros"))]

    def _batches(self, record: ManifestNode) -> Iterator[Query]:
        for name in sorted(set(self._depends_on(record))):
            if event_time := mapping(self.records[name].get("config")).get("event_time"):
                relation = written(self.relation(name), self.dialect)
                yield from strategies.batch_of(name, relation, str(event_time), _raw(record))

    def _called_by(self, record: ManifestNode, section: str, kind: str) -> list[ManifestNode]:
        """The records of this section that it calls, at any depth. `kind` is their key under `depends_on`."""
        records = mapping(self._manifest.get(section))

        def called(caller: Any) -> list[str]:
            return [each for each in dependencies(caller, kind) if each in records]

        reached = reachable(called(record), lambda each: called(records[each]))
        return [mapping(records[each]) for each in sorted(reached)]

    def _settings(self, name: str, config: ManifestNode) -> dict[str, str]:
        record = self.records[name]
        settings = strategies.row_settings(record["resource_type"], config, self.relation(name), self._adapter)
        for key in STATEMENTS:
            found = (hooks.row_changing(text, self.dialect) for text in hooks.statement_texts(config, key))
            settings[key] = "; ".join(filter(None, found))
        if record["resource_type"] == "seed":
            settings["contents"] = str(mapping(record.get("checksum")).get("checksum"))
            settings["column_types"] = ", ".join(f"{k} {v}" for k, v in sorted(config.get("column_types", {}).items()))
        elif record.get("language") == "python":
            settings["Python code"] = properties.python_digest(_raw(record))
        else:
            settings["incremental logic"] = " ".join(" ".join(_incremental_blocks(_raw(record))).split())
        for function in self._called_by(record, "functions", "nodes"):
            code = [_raw(function).split(), signature_of({key: function.get(key) for key in ("arguments", "returns")})]
            settings[f"function {function.get('name')}"] = digest(repr(code))
        return {key: value for key, value in settings.items() if value}

    def _sql(self, name: str) -> str:
        return self._respelled(self.records[name], [*self._depends_on(self.records[name]), name])

    def _respelled(self, record: ManifestNode, reads: Iterable[str]) -> str:
        """Its SQL, with these tables spelled as in the base. An ephemeral model is read too, not pasted in."""
        sql = _without_pasted_ctes(
            _compiled(record), [str(cte.get("sql")) for cte in mappings(record.get("extra_ctes"))]
        )
        spellings = {}
        for read in reads:
            ours = written(self.relation(read), self.dialect)
            spellings[self.records[read].get("relation_name") or _EPHEMERAL + self.relation(read).identifier] = ours
        pattern = "|".join(map(re.escape, spellings))
        return re.sub(rf"(?<![\w.])(?:{pattern})(?!\w)", lambda found: spellings[found[0]], sql)

    def _reads(self, name: str) -> frozenset[str]:
        written_out = map(self.resolve, qualified_names(without_comments(self._sql(name), self.dialect)))
        return frozenset([*self._depends_on(self.records[name]), *filter(None, written_out)]) - {name}

    def _depends_on(self, record: ManifestNode) -> list[str]:
        names = [self._names[found] for found in dependencies(record) if found in self._names]
        return [self.resolve(_relation_of(self.records[name]).parts) or name for name in names]

    @cached_property
    def exposures(self) -> Sequence[Exposure]:
        return [
            properties.exposure_of(r, self._path(r), [*self._depends_on(r), *metrics_under(r)])
            for r in self._all("exposures")
        ]

    @property
    def metrics(self) -> Sequence[Metric]:
        return self.semantic_layer.metrics

    def _path(self, record: ManifestNode) -> str:
        return joined(self._prefix, str(record.get("original_file_path")).replace("\\", "/"))

    @cached_property
    def _prefix(self) -> str:
        """Where the project is in its repository, if the manifest is still in its `target` folder."""
        return Folder(self._folder.parent).prefix if (self._folder.parent / PROJECT_FILE).exists() else ""

    @cached_property
    def _catalog_json(self) -> dict[str, Any]:
        return catalog_columns(self._folder)

    @cached_property
    def _by_spelling(self) -> dict[tuple[str, ...], str]:
        """A table that the project builds comes before a source that names it too."""
        index: dict[tuple[str, ...], str] = {}
        for name, record in sorted(self.records.items(), key=lambda item: item[1]["resource_type"] == "source"):
            for relation in (self.relation(name), _relation_of(record)):
                parts = parts_of(relation.parts)
                index.setdefault(parts, name)
                index.setdefault(parts[-2:], name)
        return index

    @cached_property
    def _readers(self) -> dict[str, set[str]]:
        index: dict[str, set[str]] = {}
        for name, record in self.records.items():
            for read in (*self._depends_on(record), *dotted_names(self._sql(name))):
                index.setdefault(read, set()).add(name)
        return index

    @cached_property
    def _tested_keys(self) -> dict[str, list[frozenset[str]]]:
        keys: dict[str, list[frozenset[str]]] = {}
        for test in self._all("nodes"):
            about, tested = mapping(test.get("test_metadata")), self._depends_on(test)
            arguments = mapping(about.get("kwargs")) | {"config": test.get("config")}
            if len(tested) == 1 and (key := properties.tested_key(str(about.get("name")), arguments)):
                keys.setdefault(tested[0], []).append(key)
        return keys


def read_manifests(
    paths: Sequence[Path], settings: ReviewSettings, source_columns: SourceColumns | None = None
) -> Reading:
    """Of one revision, or of the base and the head."""
    manifests = list(map(Manifest, paths))
    projects = [ManifestProject(own, manifests, settings, source_columns) for own in manifests]
    base, head = projects[0], projects[-1]
    if base is head:
        return Reading([Part(head.name, Revisions(base, head, frozenset()))])
    for manifest in manifests:
        models = list(filter(_is_sql_model, manifest.records.values()))
        if models and not any(map(_compiled, models)):
            raise InputError(f"{manifest.path} holds no compiled SQL, as when `dbt parse` writes it.", _COMPILE)
    names = {*base.names(), *head.names()}
    edited = frozenset(name for name in names if base.fingerprint(name) != head.fingerprint(name))
    gaps = list(head.semantic_layer.lost_exports(base.semantic_layer))
    if base.platform != head.platform:
        reason = f"It is compiled for {head.platform}, and the base for {base.platform}."
        gaps.append(Gap(paths[-1].name, reason, "Compile both revisions with the same adapter."))
    doubts = base.semantic_layer.export_doubts
    return Reading([Part(head.name, Revisions(base, head, edited, tuple(gaps), doubts=doubts, rebuild=rebuild_for))])


def _is_sql_model(record: ManifestNode) -> bool:
    return record["resource_type"] == "model" and record.get("language") != "python"


def _name_of(record: ManifestNode) -> str:
    if record["resource_type"] == "source":
        return f"{record.get('source_name')}.{record.get('name')}"
    return str(record.get("name")) + ("" if record.get("version") is None else f"_v{record['version']}")


def _relation_of(record: ManifestNode) -> RelationName:
    identifier = record.get("identifier") or record.get("alias") or record.get("name")
    return RelationName(record.get("database") or None, record.get("schema") or None, str(identifier))


def _naming(record: ManifestNode) -> list[Any]:
    if record["resource_type"] == "source":
        return [
            record.get("unrendered_database"),
            record.get("unrendered_schema") or record.get("schema"),
            record.get("identifier"),
        ]
    config = mapping(record.get("unrendered_config") or record.get("config"))
    return [record.get("alias"), *(config.get(key) for key in _NAMING)]


def _raw(record: ManifestNode) -> str:
    return str(record.get("raw_code") or record.get("raw_sql") or "").replace("\r\n", "\n")


def _compiled(record: ManifestNode) -> str:
    return str(record.get("compiled_code") or record.get("compiled_sql") or "")


def _incremental_blocks(raw: str) -> Iterator[str]:
    """Compiled SQL shows only one side of each."""
    depth, start = 0, None
    for tag in _CONDITION.finditer(raw):
        if start is None and "is_incremental" in tag[2]:
            depth, start = 1, tag.start()
        elif start is not None and not (depth := depth + {"if": 1, "endif": -1}.get(tag[1], 0)):
            yield raw[start : tag.end()]
            start = None


def _without_pasted_ctes(sql: str, pasted: list[str]) -> str:
    start = sql.find(pasted[0].strip()) if pasted else -1
    last = sql.find(pasted[-1].strip(), start) if start >= 0 else -1
    if last < 0:
        return sql
    before, after = sql[:start], sql[last + len(pasted[-1].strip()) :].lstrip(" ")
    return before + after[1:] if after.startswith(",") else re.sub(r"(?i)with\s*$", "", before) + after


def _source_lines(sql: str, raw: str) -> tuple[int, ...]:
    """A line that Jinja changed is credited to the lines that it replaced."""
    old, new = ([line.strip() for line in text.split("\n")] for text in (raw, sql))
    lines = []
    for _, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        last = min(max(old_end, old_start + 1), len(old))
        lines += [min(old_start + 1 + step, last) for step in range(new_end - new_start)]
    return tuple(lines)
