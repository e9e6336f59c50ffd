"""Folds the statements that write one table into that Table."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import sqlglot
from sqlglot import exp

from downwind.project.files import UnreadableError
from downwind.project.scripts import alters
from downwind.project.scripts.statements import Statement
from downwind.project.scripts.writes import not_understood, selects_for
from downwind.sql.revision import OPAQUE_PREFIX, Column, Query, Table


def _wrapped(before: str, query: Query, after: str) -> Query:
    return Query(f"{before}{query.sql}\n{after}", source_lines=(*query.source_lines, query.source_lines[-1]))


def _joined(*queries: Query) -> Query:
    return Query("\n".join(q.sql for q in queries), source_lines=tuple(n for q in queries for n in q.source_lines))


def _named(query: Query, columns: Sequence[str]) -> Query:
    return _wrapped("select * from (", query, f") as written({', '.join(columns)})") if columns else query


class Folding:
    """`existing` are the columns that the table must have had before, if no script creates it."""

    def __init__(self, name: str, dialect: str, existing: Collection[str] = ()) -> None:
        self._name, self._dialect, self._existing = name, dialect, existing
        self._built: Query | None = None
        self._columns: list[Column] = []
        self._keys: list[frozenset[str]] = []
        self._writes: list[tuple[str, Query]] = []
        self._settings: dict[str, list[str]] = {}
        self._missing: set[str] = set()

    def table(self, statements: Iterable[tuple[Statement, Sequence[Statement]]]) -> Table:
        """Each statement comes with those before it in its script. Jobs run on the schema that migrations leave."""
        try:
            for statement, preceding in sorted(
                statements, key=lambda s: s[0].verb not in ("create", "alter", "select")
            ):
                self._apply(statement, preceding)
        except UnreadableError as error:
            return Table(self._name, problem=error.message)
        settings = {key: "; ".join(values) for key, values in self._settings.items()}
        columns, keys = tuple(self._columns), tuple(self._keys)
        return Table(
            self._name,
            self._queries(),
            frozenset(),
            columns,
            bool(columns),
            keys,
            settings,
            None,
            frozenset(self._missing),
        )

    def _queries(self) -> tuple[Query, ...]:
        writes = sorted(self._writes, key=lambda write: write[0] != "insert")
        first = self._built
        if not first and writes and writes[0][0] == "insert" and not self._columns and not self._existing:
            first = writes.pop(0)[1]
        elif not first and not self._columns:
            first = self._as_found(1)
        seen: Counter[str] = Counter()
        variants = []
        for kind, query in writes:
            seen[kind] += 1
            variants.append(replace(query, variant=f"{kind} {seen[kind]}"))
        return (first, *variants) if first else tuple(variants)

    def _as_found(self, line: int) -> Query:
        """The table as it was before any script here ran."""
        known = ", ".join(exp.to_identifier(name).sql(self._dialect) for name in sorted(self._existing))
        columns = f"{known}, * except ({known})" if known else "*"
        return Query(f"select {columns} from {OPAQUE_PREFIX}earlier.state", source_lines=(line,))

    def _apply(self, statement: Statement, preceding: Sequence[Statement]) -> None:
        self._note_variables(statement, preceding)
        if statement.verb in ("create", "select"):
            self._create(statement, preceding)
        elif statement.verb == "alter":
            self._alter(statement)
        elif statement.verb == "insert":
            self._insert(statement, preceding)
        elif statement.verb == "truncate":
            self._settings["emptied first"] = ["yes"]
        elif statement.verb != "drop":
            for kind, sql in selects_for(statement, self._column_names(), self._dialect):
                self._writes.append(
                    (kind, self._with_temporaries(Query(sql, source_lines=(statement.line,)), statement, preceding))
                )

    def _create(self, statement: Statement, preceding: Sequence[Statement]) -> None:
        if query := statement.query:
            listed = statement.listed_columns if statement.query_at else []
            query = self._with_temporaries(_named(query, listed), statement, preceding)
            if self._built:  # two scripts build it, and either may be the last to run
                self._writes.append(("create", query))
            else:
                self._built, self._columns = query, []
        elif {"like", "clone"} & {*(rest := statement.words[statement.name_at.stop :])[:2]}:
            original = "".join(word for word in rest[1:] if word not in ("like", "clone", "including", "all", ")"))
            rows = " where 1 = 0" if "like" in rest[:2] else ""
            self._built = Query(f"select * from {original}{rows}", source_lines=(statement.line,))
        elif not self._built:
            self._columns, self._keys = alters.declared(statement, self._dialect)

    def _alter(self, statement: Statement) -> None:
        for change in alters.alterations(statement, self._dialect):
            if change.action == "move":
                continue
            if self._columns:
                self._columns = alters.altered_columns(self._columns, change)
            else:
                opening = f"select {alters.altered_select_list(change, self._dialect)} from ("
                before = self._built or self._as_found(statement.line)
                self._built = _joined(
                    Query(opening, source_lines=(statement.line,)), _wrapped("", before, ") as altered")
                )

    def _insert(self, statement: Statement, preceding: Sequence[Statement]) -> None:
        if not (query := statement.query):
            raise not_understood(statement)
        between = statement.words[statement.name_at.stop : statement.query_at.start]
        listed = statement.listed_columns
        if self._columns:
            known = {column.name.lower() for column in self._columns}
            self._missing |= {f"the column {name}" for name in listed if name.strip('"`[]').lower() not in known}
        positional = [] if between[-2:] == ["by", "name"] else self._column_names()[: self._width(query)]
        self._writes.append(
            ("insert", self._with_temporaries(_named(query, listed or positional), statement, preceding))
        )
        if "overwrite" in statement.words[: statement.name_at.start]:
            self._settings["emptied first"] = ["yes"]
        if "partition" in between:
            self._note("partition", statement.bare(range(statement.name_at.stop, statement.query_at.start)))
        if statement.words[statement.query_at.stop :][:1] == ["on"]:
            self._note("on conflict", statement.bare(range(statement.query_at.stop, len(statement.words))))

    def _column_names(self) -> list[str]:
        names = [column.name for column in self._columns] or (self._outputs(self._built) if self._built else [])
        return [exp.to_identifier(name).sql(self._dialect) for name in names]

    def _width(self, query: Query) -> int | None:
        return len(self._outputs(query)) or None

    def _outputs(self, query: Query) -> list[str]:
        with suppress(sqlglot.errors.SqlglotError, RecursionError):
            tree = sqlglot.parse_one(query.sql, dialect=self._dialect)
            if isinstance(tree, exp.Query) and not tree.is_star:
                return [select.output_name or f"_col_{at}" for at, select in enumerate(tree.selects)]
        return []

    def _note(self, key: str, value: str) -> None:
        self._settings.setdefault(key, []).append(value)

    def _note_variables(self, statement: Statement, preceding: Sequence[Statement]) -> None:
        used = {*statement.words}
        for earlier in reversed(preceding):
            name = next((word for word in earlier.words[1:] if word not in ("@", "var", "variable")), "")
            if earlier.words[0] == "use" or (earlier.words[0] in ("set", "declare") and name in used):
                self._note("variables", earlier.bare())
                used.update(earlier.words)

    def _with_temporaries(self, query: Query, statement: Statement, preceding: Sequence[Statement]) -> Query:
        """The script's own working tables become CTEs: no one else sees them, so their names do not matter."""
        for name, steps in reversed(_temporaries(preceding).items()):
            if name in statement.words:
                inner = Folding(name, self._dialect)._as_one_query(
                    [(preceding[at], preceding[:at]) for at in steps], self._settings
                )
                identifier = exp.to_identifier(name).sql(self._dialect)
                query = _joined(
                    _wrapped(f"with {identifier} as (", inner, ")"), _wrapped("select * from (", query, ") as reading")
                )
        return query

    def _as_one_query(
        self, steps: list[tuple[Statement, Sequence[Statement]]], settings: dict[str, list[str]]
    ) -> Query:
        self._settings = settings
        for statement, preceding in steps:
            if statement.verb in ("merge", "update", "delete"):
                raise not_understood(statement)
            self._apply(statement, preceding)
        parts = [*filter(None, [self._built]), *(query for _, query in self._writes)] or [
            self._as_found(steps[0][0].line)
        ]
        if len(parts) == 1:
            return parts[0]
        return _joined(
            *(_wrapped(f"{'union all ' * bool(at)}select * from (", part, ") as part") for at, part in enumerate(parts))
        )


def _temporaries(statements: Sequence[Statement]) -> dict[str, list[int]]:
    """The places of the statements that have made each temporary table what it now is."""
    steps: dict[str, list[int]] = {}
    for at, statement in enumerate(statements):
        if statement.is_temporary:
            steps[statement.target[-1]] = [at]
        elif statement.name in steps:
            steps[statement.name].append(at)
    return steps
