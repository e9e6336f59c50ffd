"""Turns the definition of a model, seed or snapshot into a Table."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from msgspec import Struct, field, structs

from downwind.project.nodes import GUESSED_SCHEMA, IN_SIBLING, RelationName
from downwind.project.readers.dbt.configuration import hooks, properties, strategies
from downwind.project.readers.dbt.configuration.configs import STATEMENTS
from downwind.project.readers.dbt.jinja.functions import FUNCTION
from downwind.project.readers.dbt.jinja.mentions import literal_references
from downwind.project.readers.dbt.jinja.relations import RelationValue, written
from downwind.project.readers.dbt.tables.inventory import NodeDefinition, SourceTable
from downwind.project.readers.dbt.tables.parsing import python_calls
from downwind.project.readers.dbt.tables.relation_index import RelationIndex
from downwind.project.readers.dbt.tables.rendering import Question, RenderContext, Rendering, VariableDoubt
from downwind.project.readers.dbt.tables.resolver import Resolver
from downwind.project.readers.dbt.tables.seeds import with_seed
from downwind.project.templates.calls import Calls
from downwind.project.templates.placeholders import place
from downwind.project.templates.unknown import Guesses, Unknown, call_of, guessing
from downwind.repository.files import UnreadableError
from downwind.sql.lexing import qualified_names, without_comments
from downwind.sql.revision import OPAQUE_COLUMNS_PREFIX, OPAQUE_PREFIX, Query, Table
from downwind.support import dotted_names
from downwind.support.regexes import regex

_TARGET_TEST = regex(r"[^%{}]{0,200}target\.name[^%}]*")
_TARGET_KEPT = regex(r"\bset\s+\w+\s*=\s*target\.name\b[^=!%]*%")
_ANY_TEST = regex(r"\b(?:el)?if\b[^%}]*")
_MOST_BRANCHES = 32
_NOT_PRODUCTION = regex(r"dev|ci|test|local|default|sandbox|stag|qa|\bpr\b", re.IGNORECASE)


class Linker(Struct):
    """Answers one table's `ref` and `source`, and notes what it read.

    `is_outside` says whether a name that is not in the project may belong to a package that is not installed.
    """

    resolver: Resolver
    relation_index: RelationIndex
    reader: NodeDefinition
    is_outside: Callable[[str], bool]
    reads: dict[str, RelationName] = field(default_factory=dict)
    missing: set[str] = field(default_factory=set)
    lacks: set[str] = field(default_factory=set)
    of_siblings: set[tuple[str, ...]] = field(default_factory=set)

    def ref(self, *names: Any, version: Any = None, v: Any = None) -> Any:
        if any(isinstance(name, Unknown) for name in names):
            return Unknown("ref", names)
        *scope, name = map(str, names)
        package, version = next(iter(scope), None), v if version is None else version
        if found := self.resolver.called(name, package, version):
            return self._read(found.name, self.resolver.parsed.relation(found))
        is_installed = any(package == installed.name for installed in self.resolver.inventory.packages)
        if not is_installed and package and package in self.resolver.siblings:
            return self._in_sibling(*self.resolver.siblings[package], name, version)
        if not is_installed and (package or self.is_outside(name)):
            return self.outside(RelationName(None, package or GUESSED_SCHEMA, name))
        return self._missing(name if version is None else f"{name}_v{version}")

    def _in_sibling(self, label: str, sibling: Resolver, name: str, version: Any) -> RelationValue:
        if not (found := sibling.called(name, sibling.root.name, version)):
            return self._missing(f"{label}{IN_SIBLING}{name}" + ("" if version is None else f"_v{version}"))
        relation = self.reads[f"{label}{IN_SIBLING}{found.name}"] = sibling.parsed.relation(found)
        self.of_siblings.add(dotted_names.parts(sibling.labelled(relation).parts))
        return sibling.value(found.name, relation)

    def written_out(self, code: str) -> Iterator[str]:
        """The project's tables that this SQL names. A sibling's table may be spelled like one of them."""
        own = (parts for parts in qualified_names(code) if dotted_names.parts(parts) not in self.of_siblings)
        return filter(None, map(self.relation_index.resolve, own))

    def source(self, source_name: Any, table_name: Any) -> Any:
        name = f"{source_name}.{table_name}"
        if isinstance(found := self.resolver.find(name), SourceTable):
            return self._read(
                self.relation_index.name_of(found, self.reader.name), self.resolver.parsed.relation(found)
            )
        if self.resolver.inventory.unreadable:
            raise next(iter(self.resolver.inventory.unreadable.values()))  # it may be declared there
        if self.is_outside(name):
            return self.outside(RelationName(None, str(source_name), str(table_name)))
        return self._missing(name)

    def read_references(self, template: str) -> None:
        """Those that are written out in a template, without rendering it."""
        for function, names in literal_references(template):
            with suppress(UnreadableError, TypeError):
                getattr(self, function)(*names)

    def this(self) -> RelationValue:
        return self.resolver.value(self.reader.name, self.resolver.parsed.relation(self.reader))

    def outside(self, relation: RelationName) -> RelationValue:
        return self.resolver.value("", relation)

    def _read(self, name: str, relation: RelationName) -> RelationValue:
        self.reads[name] = relation
        return self.resolver.value(name, relation)

    def _missing(self, name: str) -> RelationValue:
        self.missing.add(name)
        schema, _, identifier = name.rpartition(".")
        return self._read(name, RelationName(None, schema or "missing", identifier))


class Builder:
    """`earlier` is the base's resolver, when this is the head."""

    def __init__(self, linker: Linker, earlier: Resolver | None, doubted_macros: frozenset[str] | None) -> None:
        self._linker, self._earlier = linker, earlier
        self._resolver, self._definition = linker.resolver, linker.reader
        self._config = self._resolver.parsed.config(self._definition)
        self._context = self._resolver.parsed.context(self._definition, self._config, linker)
        if doubted_macros is not None:
            given = frozenset(self._resolver.parsed.overrides)
            self._context = structs.replace(self._context, doubt=VariableDoubt(doubted_macros, given))
        relation, adapter = self._resolver.parsed.relation(self._definition), self._context.target.adapter
        self._settings = strategies.row_settings(self._definition.kind, self._config, relation, adapter)
        self._beside: set[str] = set()
        self._asked: set[Question] = set()
        self._compared: set[str] = set()
        self._executed: dict[str, None] = {}

    def table(self) -> Table:
        definition = self._definition
        table = Table(definition.name)
        try:
            table = self._declared(table)
            self._read_hooks()
            if definition.kind == "seed":
                table = with_seed(table, definition, self._resolver.parsed, self._earlier)
            else:
                table = self._python(table) if definition.is_python else self._sql(table)
        except UnreadableError as error:
            # It may have failed before it came to its references, and must still be found from what it reads.
            self._linker.read_references(definition.template)
            table = replace(table, problem=error.message, problem_hint=error.hint, reads=frozenset(self._linker.reads))
        missing, lacks = frozenset(self._linker.missing), frozenset(self._linker.lacks)
        return replace(table, settings=self._settings, missing=missing, lacks=lacks, runs_macros=bool(self._beside))

    def _declared(self, table: Table) -> Table:
        is_contract = properties.has_contract(self._config)
        if not (is_contract or self._definition.is_python or self._definition.may_declare("unique", "primary_key")):
            return table
        declared = self._resolver.parsed.evaluate(self._definition.properties, self._definition.package)
        columns = properties.declared_columns(declared)
        is_complete = bool(columns) and is_contract
        return replace(table, columns=columns, complete=is_complete, unique_keys=properties.unique_keys(declared))

    def _python(self, table: Table) -> Table:
        from downwind.project.readers.jobs.models import model_query

        code, relations = self._definition.code, dict[str, str]()
        self._settings |= properties.config_asked_for(code, self._config)
        for function in (self._linker.ref, self._linker.source):
            for arguments, named in python_calls(code, function.__name__):
                with suppress(TypeError, ValueError):
                    name = ".".join(arguments if function.__name__ == "source" else arguments[-1:]).lower()
                    relation = str(function(*arguments, **named))
                    relations[name] = relation if relations.get(name, relation) == relation else ""
        if all(relations.values()) and (query := model_query(code, relations, self._context.dialect)):
            return replace(table, queries=(query,), reads=frozenset(self._linker.reads))
        self._settings["Python code"] = properties.python_digest(code)
        return replace(table, reads=frozenset(self._linker.reads))

    def _sql(self, table: Table) -> Table:
        queries: dict[str, Query] = {}
        for query in self._when_on():
            queries.setdefault(query.sql, query)
        if self._executed:
            self._settings["run_query"] = "; ".join(self._executed)
        if self._beside:
            self._settings["macros"] = "; ".join(sorted(self._beside))
        if self._compared and len(queries) > 1:  # each branch is seen, but not when it is taken
            self._settings["values that its conditions test for"] = ", ".join(sorted(self._compared))
        columns, reads = table.columns if table.complete else (), self._used(list(queries))
        table = replace(table, queries=(*queries.values(), *self._batches(reads)), reads=reads, columns=columns)
        return strategies.with_requirements(table, self._definition.kind, self._config, self._context.dialect)

    def _batches(self, reads: frozenset[str]) -> Iterator[Query]:
        """A microbatch model reads one span of each parent's `event_time`, unless it calls `render` on the parent."""
        if not strategies.is_microbatch(self._config):
            return
        for name in sorted(reads & self._linker.reads.keys()):
            parent = self._resolver.find(name)
            if parent and (event_time := self._resolver.parsed.config(parent).get("event_time")):
                relation = str(self._resolver.value(name, self._linker.reads[name]))
                yield from strategies.batch_of(name, relation, str(event_time), self._definition.template)

    def _when_on(self) -> list[Query]:
        """A model that default variables switch off may have no SQL until they are set. It is then tried with them."""
        found = list(self._queries())
        if self._has_sql(found[0]) or self._resolver.parsed.is_on(self._definition):
            return found
        if not self._context.doubt:
            doubt = VariableDoubt(frozenset(), frozenset(self._resolver.parsed.overrides))
            self._context = structs.replace(self._context, doubt=doubt)
            found = list(self._queries())
        first, *others = [*filter(self._has_sql, found)] or found
        return [replace(first, variant=""), *others]

    def _has_sql(self, query: Query) -> bool:
        return "select" in query.sql.lower() or bool(without_comments(query.sql, self._context.dialect).strip())

    def _queries(self) -> Iterator[Query]:
        """One for each way that the template can go: on each kind of run, for another target, on a guess."""
        yield from self._runs(self._context, [])
        if "target" in self._asked:
            for context in self._other_targets(self._definition.template):
                yield from self._runs(context, [f"target {context.target.name}"])

    def _runs(self, context: RenderContext, labels: list[str]) -> Iterator[Query]:
        yield from self._guesses(context, labels)
        if "incremental" in self._asked and "incremental" in str(self._config.get("materialized")):
            yield from self._guesses(structs.replace(context, incremental=True), [*labels, "incremental"])
        if "full refresh" in self._asked:
            with suppress(UnreadableError):  # some models refuse one
                yield from self._guesses(structs.replace(context, full_refresh=True), [*labels, "full refresh"])

    def _guesses(self, context: RenderContext, labels: list[str]) -> Iterator[Query]:
        query, guesses = self._query(context, labels)
        yield query
        for number, sql in enumerate(self._other_branches(context, query, guesses), 1):
            yield replace(sql, variant=", ".join([*labels, f"branch {number}"]))
        if "unknown" in self._asked:
            with suppress(UnreadableError):  # a branch that raises an error builds nothing
                yield self._query(context, [*labels, "otherwise"], answer=False)[0]

    def _other_branches(self, context: RenderContext, first: Query, guesses: Guesses) -> Iterator[Query]:
        """Renders again until each branch on an assumed value has gone both ways, those inside others too."""
        runs, seen, texts = [guesses], set(guesses.taken), {first.sql}
        for run in runs:
            for site, outcome in run.taken:
                if (site, not outcome) in seen:
                    continue
                seen.add((site, not outcome))
                if len(runs) > _MOST_BRANCHES:
                    raise UnreadableError(f"It has more than {_MOST_BRANCHES} branches on the environment.")
                with suppress(UnreadableError):
                    query, other = self._query(context, [], forced={**run.forced, site: not outcome})
                    runs.append(other)
                    seen.update(other.taken)
                    if query.sql not in texts:
                        texts.add(query.sql)
                        yield query

    def _query(
        self, context: RenderContext, labels: list[str], answer: bool = True, forced: Mapping[str, bool] | None = None
    ) -> tuple[Query, Guesses]:
        rendering = Rendering(context)
        with guessing(answer, forced) as guesses:
            text, lines = rendering.render(self._definition.code, self._definition.first_line)
            sql, beside = place(text, guesses.printed, context.dialect)
            self._beside.update(beside, map(Calls(guesses.printed, (), context.dialect).write, guesses.asked.values()))
        self._executed |= dict.fromkeys(self._row_changing(rendering.executed))
        self._asked |= rendering.asked
        if guesses.asked:
            self._asked.add("unknown")
        for name in rendering.undefined:
            if name.startswith(FUNCTION) and (self._was_macro(name) or not self._linker.is_outside(name)):
                self._linker.lacks.add(f"the function {name.removeprefix(FUNCTION)}")
            elif self._was_macro(name):
                self._linker.lacks.add(f"the macro {name}")
        if self._definition.kind == "snapshot":
            sql, lines = strategies.as_snapshot(sql, self._config), (*lines, lines[-1])
        self._compared |= guesses.compared
        has_settings = bool(rendering.asked & {"variable", "target"}) or guesses.assumptions > 0
        unknown = {call_of(value)[0] for value in (*guesses.printed.values(), *guesses.asked.values())}
        unset = tuple(sorted(name.removeprefix("var.") for name in unknown if name.startswith("var.")))
        return Query(sql, ", ".join(labels), lines, has_settings, unset, tuple(sorted(guesses.defaults))), guesses

    def _was_macro(self, name: str) -> bool:
        return bool(self._earlier and self._earlier.macros.named(name, self._earlier.root.name))

    def _other_targets(self, code: str) -> list[RenderContext]:
        """When no profile names production, it may be any name that the code tests for."""
        target = self._context.target
        if target.is_settled:
            return []
        texts = "\n".join([code, *(macro.source for macro in self._resolver.macros.reached_from(code))])
        tests = (_ANY_TEST if _TARGET_KEPT.search(texts) else _TARGET_TEST).findall(texts)
        tested = {name for test in tests for name in re.findall(r"""['"]([\w-]+)['"]""", test)}
        names = {"prod", *(name for name in tested if not _NOT_PRODUCTION.search(name))} - {target.name}
        return [structs.replace(self._context, target=structs.replace(target, name=name)) for name in sorted(names)]

    def _read_hooks(self) -> None:
        for key in STATEMENTS:
            if changing := [sql for text in hooks.statement_texts(self._config, key) for sql in self._hook(text)]:
                self._settings[key] = "; ".join(changing)

    def _hook(self, template: str) -> list[str]:
        """Its statements that change rows, and then those of each other kind of run in which they differ."""
        usual, asked = self._statements(template, self._context)
        others = self._other_targets(template) if "target" in asked else []
        runs = {f"target {context.target.name}": context for context in others}
        if "incremental" in str(self._config.get("materialized")):
            later = {"incremental": self._context} | {f"{label}, incremental": each for label, each in runs.items()}
            runs |= {label: structs.replace(each, incremental=True) for label, each in later.items()}
        found = {label: self._statements(template, context)[0] for label, context in runs.items()}
        return [*usual, *(f"{label}: {'; '.join(sql)}" for label, sql in found.items() if sql != usual)]

    def _statements(self, template: str, context: RenderContext) -> tuple[list[str], set[Question]]:
        rendering, text = Rendering(context), template
        with suppress(UnreadableError), guessing():
            text = rendering.render(template).text
        return self._row_changing([*rendering.executed, text]), rendering.asked

    def _row_changing(self, statements: list[str]) -> list[str]:
        return [sql for text in statements if (sql := hooks.row_changing(text, self._context.dialect))]

    def _used(self, queries: list[str]) -> frozenset[str]:
        """What the template read, and the tables whose names are written out."""
        dialect, whole = self._context.dialect, "\n".join([*queries, *self._settings.values()])
        code = without_comments(whole, dialect)
        reads = {*self._linker.reads, *self._linker.written_out(code)}
        # No data comes through a `ref` in a comment, unless it is a hint of what an opaque macro reads.
        if code != whole and OPAQUE_PREFIX not in code and OPAQUE_COLUMNS_PREFIX not in code:
            spellings = {name: written(relation, dialect) for name, relation in self._linker.reads.items()}
            reads -= {name for name, spelling in spellings.items() if spelling in whole and spelling not in code}
        return frozenset(reads - {self._definition.name})
