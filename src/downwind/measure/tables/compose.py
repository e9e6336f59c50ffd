"""A model of one revision as one query: what a change touches is inlined, and the rest is read from the warehouse."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from sqlglot import exp

from downwind.errors import InputError
from downwind.measure.tables.seeds import seed_query
from downwind.project.nodes import GUESSED_SCHEMA, Node, Project
from downwind.project.templates.unknown import WORD, is_guess
from downwind.repository.files import Files
from downwind.sql.clock import pinned
from downwind.sql.parse.parser import UnreadableSqlError, parse
from downwind.sql.revision import OPAQUE_COLUMNS_PREFIX, OPAQUE_PREFIX, Query, Table
from downwind.sql.stars import ColumnsOf, names_of, spell_out
from downwind.support.words import listing
from downwind.warehouse.connection import only_reads
from downwind.warehouse.engines import Engine

_OPAQUE = re.compile(rf"\b(?:{OPAQUE_PREFIX}|{OPAQUE_COLUMNS_PREFIX})\w|{WORD.pattern}")
_MANIFESTS = "Give compiled manifests with --base-manifest and --manifest."


class Composed(NamedTuple):
    """The last of `ctes` is the model. They are shared between models, so nothing may alter them."""

    ctes: tuple[exp.CTE, ...]
    tables: tuple[str, ...] = ()  # what each stands for
    reads: tuple[tuple[exp.Table, ...], ...] = ()  # what each selects from, in the warehouse or among the others

    @property
    def name(self) -> str:
        return self.ctes[-1].alias

    def select(self, *columns: exp.Expr | str) -> exp.Select:
        return with_ctes(exp.select(*columns).from_(self.name), self)


def cte_named(name: str, query: exp.Query) -> exp.CTE:
    return exp.CTE(this=query, alias=exp.TableAlias(this=exp.to_identifier(name)))


def with_ctes(query: exp.Select, *models: Composed) -> exp.Select:
    own = query.args["with_"].expressions if query.args.get("with_") else []
    query.set("with_", exp.With(expressions=[*(cte.copy() for model in models for cte in model.ctes), *own]))
    return query


class Composer:
    """`side` starts the name of each CTE. `stored` gives the name of a table in the warehouse, unless it is inlined.

    `files` are the repository's, for the rows of a seed. A metric is composed with a row for each `period`. On DuckDB,
    the path of a file starts at `folder`, where the project is built. `describe` lists the columns of a stored table,
    which the SQL of a job may need.
    """

    def __init__(
        self,
        side: str,
        project: Project,
        stored: Callable[[str], tuple[str, ...] | None],
        engine: Engine,
        now: datetime,
        files: Files | None = None,
        period: str = "month",
        folder: Path = Path(),
        describe: ColumnsOf | None = None,
    ) -> None:
        self._side, self._project, self._stored = side, project, stored
        self._engine, self._now, self._files, self._period = engine, now, files, period
        self._folder, self._describe = folder, describe
        self._expanding: set[str] = set()  # the models whose stars are being spelled out
        self._models: dict[str, tuple[exp.CTE, list[str]]] = {}
        self._reads: dict[str, tuple[exp.Table, ...]] = {}
        self._given: dict[str, str] = {}
        self._aliases: dict[str, str] = {}

    def compose(self, name: str, sql: str | None = None) -> Composed:
        """Raises InputError if the model, or one that is inlined in it, cannot be run. `sql` replaces its own."""
        if sql is not None:
            self._given[name] = sql
        ordered: dict[str, exp.CTE] = {}
        pending, entered = [name], set()
        while pending:
            cte, parents = self._model(pending[-1])
            entered.add(pending[-1])
            waiting = next((parent for parent in parents if parent not in ordered), None)
            if waiting is None:
                ordered[pending.pop()] = cte
            elif waiting in entered:
                raise InputError(f"{waiting} reads itself, so it cannot be computed afresh.")
            else:
                pending.append(waiting)
        return Composed(tuple(ordered.values()), tuple(ordered), tuple(self._reads[each] for each in ordered))

    def _alias(self, name: str) -> str:
        plain = re.sub(r"\W", "_", name, flags=re.ASCII)[:40].lower()
        return self._aliases.setdefault(name, f"{self._side}_{len(self._aliases)}_{plain}")

    def _model(self, name: str) -> tuple[exp.CTE, list[str]]:
        """Its CTE, and the models that are inlined for it."""
        if name not in self._models:
            query, alias = self._query(name), self._alias(name)
            self._reads[name] = tuple(_outside_tables(query, alias))
            parents = [parent for table in self._reads[name] if (parent := self._redirect(table, name))]
            self._shorten_columns(query)
            if self._engine.dialect == "duckdb":
                self._locate_files(query)
            if self._describe and (node := self._project.node(name)) and node.path.endswith((".py", ".ipynb")):
                self._spell_out_stars(name, query)
            self._models[name] = cte_named(alias, pinned(query, self._now, self._dialect(name))), parents
        return self._models[name]

    def _redirect(self, table: exp.Table, reader: str) -> str | None:
        """Points a table at its place in the warehouse, or at its CTE. In that case, returns the model's name."""
        node, inlined = self._node_of(table, reader), None
        if node and node.kind != "source":
            if (stored := self._stored(node.name)) is None:
                inlined = node.name
            _rename(table, stored or (self._alias(node.name),))
        if table.args.get("db"):
            self._shorten(table)
        if node and node.quoting is not None and self._aliases.get(node.name) != table.name:
            _quote(table, node.quoting, by_default=not self._engine.upper_case)
        return inlined

    def _node_of(self, table: exp.Table, reader: str) -> Node | None:
        parts, own = tuple(part.name.lower() for part in table.parts), self._project.table(reader)
        name = (own and own.links.get(parts)) or self._project.resolve(parts)
        # A query that was written by hand may be for another schema.
        if name is None and reader in self._given and len(alike := self._project.called(table.name.lower())) == 1:
            (name,) = alike
        return self._project.node(name) if name else None

    def _shorten_columns(self, query: exp.Query) -> None:
        """`schema.table.column` becomes `table.column`, since the table may have been renamed."""
        for column in query.find_all(exp.Column):
            if column.catalog or (column.db and self._project.resolve((column.db.lower(), column.table.lower()))):
                column.set("catalog", None)
                column.set("db", None)

    def _spell_out_stars(self, name: str, query: exp.Query) -> None:
        self._expanding.add(name)
        try:
            spell_out(query, self._columns)
        finally:
            self._expanding.remove(name)

    def _locate_files(self, query: exp.Query) -> None:
        """DuckDB would look for a relative path where downwind runs, and not where the project is built."""
        for path in files_named(query):
            located = os.path.normpath(self._folder.absolute() / path.name)
            if glob.glob(located, recursive=True):  # noqa: PTH207
                path.set("this", located)

    def _columns(self, table: exp.Table) -> Sequence[str]:
        inlined = next((name for name, alias in self._aliases.items() if alias == table.name and not table.db), None)
        if inlined in self._expanding:
            raise InputError(f"{inlined} reads itself, so it cannot be computed afresh.")
        if inlined:
            return names_of(self._model(inlined)[0].this, self._columns)
        if not self._describe or not all(re.fullmatch(r"[\w$-]+", part.name) for part in table.parts):
            raise InputError(f"{table.name} is no table in the warehouse.")
        return self._describe(table.copy())

    def _dialect(self, name: str) -> str:
        return table.dialect if (table := self._project.table(name)) else self._project.dialect

    def _shorten(self, table: exp.Table) -> None:
        """What only a profile would tell, and what a connection cannot choose, is left to the warehouse's URL."""
        if self._engine.name_parts < 3 or self._engine.dialect == "postgres" or is_guess(table.catalog):
            table.set("catalog", None)
        if table.db == GUESSED_SCHEMA:
            table.set("catalog", None)
            table.set("db", None)

    def _query(self, name: str) -> exp.Query:
        if name in self._given:
            return self._parsed(name, self._given[name], "Correct it.")
        table, node = self._project.table(name), self._project.node(name)
        if table is None or node is None:
            raise InputError(f"There is no model {name}.")
        if node.definition and node.definition.by_period:
            table = replace(table, queries=(Query(node.definition.by_period(self._period)),))
        if node.kind == "seed":
            return seed_query(table, self._files.text(node.path) if self._files else None, self._project.dialect)
        return self._parsed(name, _runnable_sql(table, node), _MANIFESTS)

    def _parsed(self, name: str, sql: str, hint_if_unreadable: str) -> exp.Query:
        try:
            query = parse(sql, self._dialect(name))
        except UnreadableSqlError as error:
            raise InputError(f"The SQL of {name} {error.reason}.", hint_if_unreadable) from None
        if not only_reads(query):
            raise InputError(f"The SQL of {name} is not one SELECT that only reads.")
        for hint in list(query.find_all(exp.Hint)):  # one can lift the server's time limit
            hint.pop()
        return query


def files_named(tree: exp.Expr) -> Iterator[exp.Literal | exp.Identifier]:
    """What DuckDB may take for the path or the address of a file."""
    for table in tree.find_all(exp.Table):
        if isinstance(table.this, exp.Func):
            for first in list(table.this.iter_expressions())[:1]:
                yield from (literal for literal in first.find_all(exp.Literal) if literal.is_string)
        elif "." in table.name:
            yield table.this


def _runnable_sql(table: Table, node: Node) -> str:
    """The query that builds the table from nothing, which for an incremental model is a full refresh."""
    if table.problem:
        raise InputError(f"{table.name} cannot be read. {table.problem}", table.problem_hint)
    if node.kind == "snapshot":
        raise InputError(f"{table.name} is a snapshot, whose history cannot be computed afresh.")
    if not table.queries:
        raise InputError(f"{table.name} is not written in SQL.")
    if table.is_filled_in_steps:
        raise InputError(f"{table.name} is not filled by one statement.")
    query = next((query for query in table.queries if query.variant == "target prod"), table.queries[0])
    if not _OPAQUE.search(query.sql) and not table.runs_macros:
        return query.sql
    if unset := query.unset_variables:
        example = ", ".join(f'{name} = "..."' for name in unset)
        hint = f"Add `vars = {{ {example} }}` under [review] in downwind.toml."
        raise InputError(f"The SQL needs a value for {listing(f'var({name!r})' for name in unset)}.", hint)
    raise InputError(f"{table.name} uses a macro or a value that is only known when it is built.", _MANIFESTS)


def _outside_tables(query: exp.Query, prefix: str) -> Iterator[exp.Table]:
    """Its own CTEs get names that no other model has, since some dialects move them all to the top."""
    ctes = {id(cte): (cte, f"{prefix}_{number}") for number, cte in enumerate(query.find_all(exp.CTE))}
    tables = [(table, _cte_of(table)) for table in query.find_all(exp.Table) if isinstance(table.this, exp.Identifier)]
    for table, cte in tables:
        if cte is None:
            yield table
        else:
            _rename(table, (ctes[id(cte)][1],))
    for cte, name in ctes.values():
        cte.args["alias"].set("this", exp.to_identifier(name))


def _cte_of(table: exp.Table) -> exp.CTE | None:
    inside: list[exp.Expr] = []
    node = None if table.args.get("db") else table.parent
    while node:
        inside.append(node)
        clause = node.args.get("with_")
        for cte in clause.expressions if clause else ():
            is_around = any(cte is each for each in inside)
            if cte.alias.lower() == table.name.lower() and (not is_around or (clause and clause.recursive)):
                return cte  # type: ignore[no-any-return]
            if is_around:
                break
        node = node.parent
    return None


def _quote(table: exp.Table, quoting: Mapping[str, bool], by_default: bool) -> None:
    """As dbt would. The columns that it qualifies follow, however they spell it."""
    for part, name in zip(reversed(table.parts), ("identifier", "schema", "database"), strict=False):
        part.set("quoted", part.args.get("quoted") or quoting.get(name, by_default))
    for column in table.parent_select.find_all(exp.Column) if table.parent_select and not table.alias else ():
        if column.table.lower() == table.name.lower():
            column.set("table", table.this.copy())


def _rename(table: exp.Table, parts: tuple[str, ...]) -> None:
    """Columns can still be qualified by the name that it had."""
    if [part.name for part in table.parts] == list(parts):
        return
    if not table.alias:
        table.set("alias", exp.TableAlias(this=table.this.copy()))
    for key, part in zip(("this", "db", "catalog"), (*reversed(parts), None, None), strict=False):
        table.set(key, exp.to_identifier(part))
