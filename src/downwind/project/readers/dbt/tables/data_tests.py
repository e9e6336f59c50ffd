"""dbt's tests as readers of columns. Each becomes a query that runs only if the columns that it names exist."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from downwind.project.nodes import DataTest
from downwind.project.readers.dbt.configuration import configs, properties
from downwind.project.readers.dbt.configuration.context import is_on
from downwind.project.readers.dbt.configuration.packages import Package
from downwind.project.readers.dbt.jinja.macros import blocks
from downwind.project.readers.dbt.jinja.mentions import literal_references, mentions, quoted
from downwind.project.readers.dbt.jinja.relations import quote
from downwind.project.readers.dbt.tables.inventory import NodeDefinition, folders_between
from downwind.project.readers.dbt.tables.models import Linker
from downwind.project.readers.dbt.tables.rendering import Rendering
from downwind.project.readers.dbt.tables.resolver import Resolver
from downwind.project.seeds import rows_of
from downwind.project.templates.placeholders import place
from downwind.project.templates.sandbox import is_template
from downwind.project.templates.unknown import guessing
from downwind.repository.files import UnreadableError
from downwind.repository.yamls import mapping, mappings, sequence
from downwind.support.regexes import regex

# The tests of dbt, dbt_utils and dbt_expectations that select the columns in these arguments.
_WELL_KNOWN = regex(r"not_null|unique|accepted_values|relationships|dbt_(?:utils|expectations)\.(?!expression_is)\w+")
_COLUMN_ARGUMENTS = ("column_name", "combination_of_columns", "column_A", "column_B")
_REFERENCE = regex(r"\s*(?:ref|source|var)\s*\(.+\)\s*")
_NOT_ARGUMENTS = ("name", "test_name", "description", "config", "arguments", "where", "enabled", "severity", "tags")


class DataTests:
    def __init__(self, resolver: Resolver, linker_of: Callable[[NodeDefinition], Linker]) -> None:
        self._resolver, self._linker_of, self._root = resolver, linker_of, resolver.root

    def around(self, tables: Collection[str], paths: Collection[str]) -> Iterator[DataTest]:
        """The enabled tests that may read one of these tables, or are written in one of these files."""
        found = list(filter(None, map(self._resolver.definition, sorted(tables))))
        called = {definition.called for definition in found}
        symbols = set(map(quoted, called))
        for definition in dict.fromkeys([*found, *self._related_to(called)]):
            yield from self._generic(definition)
        for folder, path in self._root.tests("sql"):
            code = self._root.files.legible(path)
            is_near = self._root.files.shown(path) in paths or symbols & mentions(code)
            if is_near and not path.startswith((f"{folder}/generic/", f"{folder}/fixtures/")):
                yield from self._singular(folder, path, code)
        for package, entry in self._resolver.inventory.section("unit_tests"):
            if entry.path in paths or called.intersection(re.findall(r"\w+", entry.text)) or "fixture" in entry.text:
                yield from self._unit(package, entry.path, self._resolver.inventory.value(entry))

    def _related_to(self, called: set[str]) -> Iterator[NodeDefinition]:
        """Those whose own tests refer to one of these, as `relationships` does."""
        for definition in self._resolver.inventory if called else ():
            entry = definition.entry if definition.may_declare("ref(", "source(") else None
            named = {name for reference in literal_references(entry.text) for name in reference.names} if entry else ()
            if called.intersection(named) and self._resolver.find(definition.name) is definition:
                yield definition

    def _generic(self, model: NodeDefinition) -> Iterator[DataTest]:
        if not (model.entry and model.may_declare("tests")):
            return
        with suppress(UnreadableError):  # the table itself carries the problem
            declared = model.properties
            for holder in (declared, *properties.columns_of(declared)):
                column = None if holder is declared else str(holder["name"])
                column = quote(column, self._resolver.parsed.dialect) if column and holder.get("quote") else column
                for test, given in properties.tests_of(holder):
                    given = {"column_name": column} | given if column else given
                    label = f"{test} of {model.name}" + (f".{column}" if column else "")
                    definition = NodeDefinition(label, label, "model", model.package, model.path, model.folders)
                    yield from self._instance(definition, model.entry.path, model, test, given)

    def _instance(
        self, definition: NodeDefinition, path: str, model: NodeDefinition, test: str, given: Mapping[str, Any]
    ) -> Iterator[DataTest]:
        config = {**given, **mapping(given.get("config"))}
        arguments = {key: value for key, value in given.items() if key not in _NOT_ARGUMENTS}
        arguments |= mapping(given.get("arguments"))
        if not self._is_enabled(definition, "data_tests", config):
            return
        linker = self._linker_of(definition)
        tested = linker.ref(model.package.name, model.called, v=model.version.get("v"))
        if config.get("where"):
            tested = f"(select * from {tested} where {config['where']}) dbt_subquery"
        with suppress(UnreadableError):
            if own := self._definition_of(test, model.package):
                arguments = {key: self._argument(value, linker) for key, value in arguments.items()}
                queries = [self._render(own, linker, dbt_arguments={"model": tested} | arguments)[0]]
            else:
                queries = [self._render(sql, linker)[0] for sql in _well_known(test, tested, arguments)]
            # dbt switches off a test that refers to a table which is not there.
            if queries and not linker.missing:
                yield DataTest(f"the test {definition.name}", path, tuple(queries), frozenset(linker.reads), model.name)

    def _definition_of(self, test: str, package: Package) -> str | None:
        """A template that runs one of the project's own generic tests."""
        call = f"{{{{ test_{test}(**dbt_arguments) }}}}"
        if test in self._own_generic:
            return self._own_generic[test] + call
        return call if test.isidentifier() and self._resolver.macros.named(f"test_{test}", package.name) else None

    @cached_property
    def _own_generic(self) -> dict[str, str]:
        paths = [path for _, path in (*self._root.paths("macro", "sql"), *self._root.tests("sql"))]
        texts = (text for text in map(self._root.files.legible, paths) if "endtest" in text)
        sources = {block.name: block.source for text in texts for block in blocks(text, "test")}
        return {
            name: re.sub(r"endtest(?=\s*-?%\}$)", "endmacro", re.sub(r"test\s+", "macro test_", source, count=1))
            for name, source in sources.items()
        }

    def _argument(self, value: Any, linker: Linker) -> Any:
        return self._render(_as_template(value), linker)[0] if isinstance(value, str) else value

    def _singular(self, folder: str, path: str, code: str) -> Iterator[DataTest]:
        name = self._root.stem(path)
        definition = NodeDefinition(name, name, "model", self._root, path, folders_between(folder, path))
        linker = self._linker_of(definition)
        with suppress(UnreadableError):
            sql, config = self._render(code, linker)
            if self._is_enabled(definition, "data_tests", config) and not linker.missing:
                yield DataTest(f"the test {name}", self._root.files.shown(path), (sql,), frozenset(linker.reads))

    def _unit(self, package: Package, path: str, test: Mapping[str, Any]) -> Iterator[DataTest]:
        name, called = str(test.get("name")), str(test.get("model"))
        model = self._resolver.called(called)
        definition = NodeDefinition(name, name, "model", package, path, model.folders if model else ())
        is_enabled = self._is_enabled(definition, "unit_tests", mapping(test.get("config")))
        # Which versions it covers is not worked out, so nothing is claimed of one that picks some.
        if not model or "versions" in test or not is_enabled:
            return
        linker = self._linker_of(definition)
        own = str(linker.ref(model.package.name, called))
        with suppress(UnreadableError):
            fixtures = [(own, mapping(test.get("expect")))]
            for given in mappings(test.get("given")):
                source = str(given.get("input"))
                fixtures.append((own if source == "this" else self._argument(source, linker), given))
            columns = ((table, self._fixture_columns(fixture)) for table, fixture in fixtures)
            queries = tuple(f"select {', '.join(names)} from {table}" for table, names in columns if names)
            problem = self._unfed(model, linker)
            yield DataTest(f"the unit test {name}", path, queries, frozenset(linker.reads), model.name, problem)

    def _unfed(self, model: NodeDefinition, linker: Linker) -> str | None:
        """A unit test gives rows for each table that its model refers to, and for no table that is not there."""
        if linker.missing:
            return f"it gives rows for {min(linker.missing)}, which does not exist"
        if "{%" in model.template or "{#" in model.template:
            return None  # its overrides may take another branch
        needed = self._linker_of(model)
        needed.read_references(" ".join(re.findall(r"\{\{.*?\}\}", model.template)))
        unfed = needed.reads.keys() - linker.reads.keys() - needed.missing
        return f"it gives no rows for {min(unfed)}, which {model.name} reads" if unfed else None

    def _fixture_columns(self, fixture: Mapping[str, Any]) -> list[str]:
        rows: Any = fixture.get("rows")
        if fixture.get("format") == "csv":
            files = (path for _, path in self._root.tests("csv") if self._root.stem(path) == fixture.get("fixture"))
            header = rows_of(str(rows or "".join(map(self._root.files.legible, files))).strip())
            rows = [dict.fromkeys(header[0])] if header[1:] else []
        names = dict.fromkeys(str(name) for row in mappings(rows) for name in row)
        # dbt matches them in any letter case, so one that would need quotes says nothing.
        return [name for name in names if name.isidentifier()]

    def _is_enabled(self, test: NodeDefinition, section: str, own: Mapping[str, Any]) -> bool:
        address = [test.package.name, *test.folders, test.name]
        sections = ("tests", section) if section == "data_tests" else (section,)
        inherited = (configs.inherited(owner, key, address) for owner in (test.package, self._root) for key in sections)
        settings = (self._resolver.parsed.evaluate(layer.get("enabled"), test.package) for layer in (own, *inherited))
        return all(is_on(setting, default=True) for setting in settings)

    def _render(self, code: str, linker: Linker, **names: Any) -> tuple[str, dict[str, Any]]:
        """Its SQL, and the config that it sets."""
        if not is_template(code):
            return code, {}
        rendering = Rendering(self._resolver.parsed.context(linker.reader, {}, linker))
        with guessing() as guesses:
            sql, _ = place(rendering.render(code, **names).text, guesses.printed, self._resolver.parsed.dialect)
        if guesses.asked:
            raise UnreadableError("What it selects depends on the warehouse.")
        return sql, configs.merged(rendering.declared)


def _well_known(test: str, tested: Any, arguments: Mapping[str, Any]) -> Iterator[str]:
    if test == "dbt_utils.expression_is_true":
        yield f"select 1 from {tested} where {arguments.get('column_name', '')} {arguments.get('expression')}"
    elif _WELL_KNOWN.fullmatch(test):
        if columns := [str(name) for key in _COLUMN_ARGUMENTS for name in sequence(arguments.get(key))]:
            yield f"select {', '.join(columns)} from {tested}"
        if "relationships" in test and {"field", "to"} <= arguments.keys():
            yield f"select {arguments['field']} from {_as_template(str(arguments['to']))}"


def _as_template(argument: str) -> str:
    """dbt takes a bare `ref('orders')` in an argument for the call."""
    return f"{{{{ {argument} }}}}" if _REFERENCE.fullmatch(argument) else argument
