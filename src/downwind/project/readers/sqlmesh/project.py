"""One revision of a SQLMesh project."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from downwind.project.nodes import FileRole, Node, Project, RelationName
from downwind.project.readers.sqlmesh import code, tables
from downwind.project.readers.sqlmesh.macros import Library, Macros, as_sql
from downwind.project.readers.sqlmesh.models import Model, python_models, sql_models
from downwind.project.readers.sqlmesh.settings import Settings
from downwind.project.readers.sqlmesh.syntax import Statement, members, properties, unquoted
from downwind.project.templates.unknown import WORD, guessing
from downwind.report import Gap
from downwind.repository.files import Files, UnreadableError, is_within, joined, stem
from downwind.sql.lexing import qualified_names
from downwind.sql.parse.platforms import adapter_dialect, platform_of
from downwind.sql.revision import Table
from downwind.support import dotted_names
from downwind.support.graphs import reachable

_MATERIALIZED = {"full": "table", "view": "view", "embedded": "ephemeral", "seed": "seed", "external": None}
_MACRO = re.compile(r"(?<!')@|\{[{%]")  # but not `cron '@daily'`
_INERT = ("audits", "tests", "signals", "linter", "external_models", "external_models.yaml", "schema.yaml")


class MeshProject(Project):
    """`files` start at the root of the repository, as does the `path` of the project's settings."""

    kind = "a SQLMesh project"

    def __init__(self, name: str, files: Files, path: str) -> None:
        self.files, self.folder, self._path = files, posixpath.dirname(path), path
        self.settings = settings = Settings.of(path, files.legible(path))
        self.name = settings.project or name
        stated = str(settings.defaults.get("dialect") or settings.connection).partition(",")[0]
        self.dialect = adapter_dialect(stated) or ""
        self.platform = platform_of(settings.connection or stated) or None
        self.variables_in_names: set[str] = set()  # of the tables that have been asked for
        self._tables: dict[str, Table] = {}

    def names(self) -> Collection[str]:
        return self.models

    def node(self, name: str) -> Node | None:
        if not (model := self.models.get(name)):
            return None
        stated, dialect = self._stated(model), self.dialect
        kind, _ = tables.kind_of(stated, dialect)
        described = properties(stated.get("column_descriptions", ""), dialect)
        return Node(
            name,
            "seed" if kind == "seed" else "model",
            model.path,
            RelationName.of(name),
            materialized=_MATERIALIZED.get(kind, "incremental"),
            description=unquoted(stated.get("description", "")),
            column_descriptions={column: unquoted(text) for column, text in described.items()},
            owners=tuple(map(unquoted, members(stated.get("owner", ""), dialect))),
            tags=tuple(map(unquoted, members(stated.get("tags", ""), dialect))),
        )

    def table(self, name: str) -> Table | None:
        if name not in self._tables and (model := self.models.get(name)):
            try:
                with guessing():
                    self._tables[name] = self._table(name, model)
            except UnreadableError as error:
                table = Table(name, problem=error.message, problem_hint=error.hint or "")
                self._tables[name] = tables.reading(table, qualified_names(self.files.legible(model.path)))
        return self._tables.get(name)

    def role_of(self, path: str) -> FileRole | None:
        if path in self._read or path == self._path:
            return "read"
        if any(is_within(path, joined(self.folder, each)) for each in _INERT):
            return "inert"
        return "unknown" if path in self._paths("models") and path.endswith(".sql") else None

    def mentioning(self, identifier: str) -> Collection[str]:
        """A macro or a variable may supply the name, so only a file with none is ruled out by its text."""
        likely = (self.table(name) for name, text in self._plain_texts.items() if text is None or identifier in text)
        return [each.name for each in likely if each and any(name[-1] == identifier for name in each.written_out)]

    @cached_property
    def _plain_texts(self) -> dict[str, str | None]:
        texts = {name: self.files.legible(model.path).lower() for name, model in self.models.items()}
        return {name: None if _MACRO.search(text) else text for name, text in texts.items()}

    def readers(self, name: str) -> Collection[str]:
        return sorted(set(self.mentioning(dotted_names.tail(name))) - {name})

    def source_text(self, name: str) -> str | None:
        return self.files.legible(model.path) if (model := self.models.get(name)) else None

    def blind_spots(self) -> Iterator[Gap]:
        for path in sorted({model.path for name, model in self._named if name is None}):
            yield Gap(path, "Only a run can tell the name of this SQLMesh model.", "Write the name out.")

    def seed_file(self, model: Model) -> str | None:
        kind, options = tables.kind_of(model.stated, self.dialect)
        path = unquoted(options.get("path", ""))
        start = self.folder if path.startswith("$root/") else posixpath.dirname(model.path)
        return joined(start, path.removeprefix("$root/")) if kind == "seed" else None

    @cached_property
    def models(self) -> Mapping[str, Model]:
        return {name: model for name, model in self._named if name and self._is_enabled(model)}

    @cached_property
    def library(self) -> Library:
        roots = code.import_roots(self.files, self.folder)

        def imports(path: str) -> list[str]:
            return code.imported_files(path, self.files, roots)

        macros = self._paths("macros")
        python = [path for path in (*macros, *self._paths("models")) if path.endswith(".py")]
        imported = reachable([each for path in python for each in imports(path)], imports)
        return Library({path: self.files.legible(path) for path in (*macros, *sorted(imported))}, self.files)

    @cached_property
    def _read(self) -> set[str]:
        """A Python file with no model or macro may be a helper of anything, and is left to the search for jobs."""
        models = [model for name, model in self._named if name]
        macros = (path for path, text in self.library.texts.items() if path.endswith(".sql") or "@macro" in text)
        return {*(model.path for model in models), *filter(None, map(self.seed_file, models)), *macros}

    @cached_property
    def _named(self) -> list[tuple[str | None, Model]]:
        found: list[Model] = []
        for path in self._paths("models"):
            if path.endswith(".sql"):
                found += sql_models(path, self.files.legible(path), self.dialect)
            else:
                found += python_models(path, self.files.legible(path), self.library.python_files)
        return [(self._name(model), model) for model in found]

    def _paths(self, folder: str) -> list[str]:
        paths = [path for path in self.files.under(joined(self.folder, folder)) if path.endswith((".sql", ".py"))]
        self.files.preload(paths)
        return paths

    def _name(self, model: Model) -> str | None:
        inferred = f"{posixpath.basename(posixpath.dirname(model.path))}.{stem(model.path)}"
        name = self._expanded(model, "name") or (inferred if self.settings.infers_names else "")
        return ".".join(dotted_names.parts(unquoted(name))) if name and not WORD.search(name) else None

    def _is_enabled(self, model: Model) -> bool:
        return self._expanded(model, "enabled").lower() != "false"

    def _expanded(self, model: Model, key: str) -> str:
        try:
            with guessing():
                return self._macros(model).rendered(Statement(self._stated(model).get(key, ""), 1)).text
        except UnreadableError:
            return ""

    def _stated(self, model: Model) -> dict[str, str]:
        defaults = {
            key: str(value) if key == "kind" else as_sql(value) for key, value in self.settings.defaults.items()
        }
        return {**defaults, **model.stated}

    def _macros(self, model: Model) -> Macros:
        dialect = adapter_dialect(unquoted(model.stated.get("dialect", ""))) or self.dialect
        return Macros(dialect, self.library, self.settings.variables, dict(model.local), self.variables_in_names)

    def _table(self, name: str, model: Model) -> Table:
        self.files.text(model.path)  # which raises for a file that is only partly legible
        macros, stated = self._macros(model), self._stated(model)
        table = tables.declared(name, stated, macros)
        if model.function:
            return tables.with_code(table, model.function, macros)
        if path := self.seed_file(model):
            if (csv := self.files.text(path)) is None:
                raise UnreadableError(f"Its seed file, {path}, is not there.", "Commit the file.")
            return tables.with_rows(table, csv, model, macros)
        return tables.with_query(table, model, macros) if model.body else table
