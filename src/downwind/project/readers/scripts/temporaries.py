"""A script's temporary tables become CTEs of the queries that read them: no one else sees them or their names."""

from collections.abc import Iterator, Sequence

from downwind.project.readers.scripts import alters
from downwind.project.readers.scripts.queries import at_line, identifier, joined, named, outputs, wrapped
from downwind.project.readers.scripts.statements import Statement
from downwind.project.readers.scripts.writes import not_understood, selects_for
from downwind.sql.revision import OPAQUE_PREFIX, Query


def with_temporaries(query: Query, reader: Statement, context: Sequence[Statement], dialect: str) -> Query:
    """Each statement on such a table is one more CTE of its name, which hides the one before it."""
    needed = set(reader.names)
    for statement in reversed(context):
        if statement.target and statement.target[-1] in needed:
            name = identifier(statement.target[-1], dialect)
            for state in reversed(list(_states(statement, name, dialect))):
                query = joined(
                    wrapped(f"with {name} as (", state, ")"), wrapped("select * from (", query, ") as result")
                )
            needed |= statement.names
            if statement.is_temporary:
                needed.remove(statement.target[-1])
    return query


def _states(statement: Statement, name: str, dialect: str) -> Iterator[Query]:
    """What the table holds after each thing that the statement does to it."""
    line = statement.line
    if statement.verb == "create":
        yield _created(statement, dialect)
    elif statement.verb == "insert":
        if not (rows := statement.query):
            raise not_understood(statement)
        yield _with_rows(name, named(rows, statement.listed_columns), by_name=bool(statement.listed_columns))
    elif statement.verb == "alter":
        for change in alters.alterations(statement, dialect):
            if change.action == "move":
                raise not_understood(statement)
            yield at_line(f"select {alters.altered_select_list(change, dialect)} from {name}", line)
    elif statement.verb == "truncate":
        yield at_line(f"select * from {name} where 1 = 0", line)
    elif statement.verb != "drop":
        for kind, sql in selects_for(statement, (), dialect):
            yield _rewritten(name, kind, at_line(sql, line), dialect)


def _created(statement: Statement, dialect: str) -> Query:
    if query := statement.query:
        return named(query, statement.listed_columns)
    if copy := statement.copied:
        return copy
    columns, _ = alters.declared(statement, dialect)
    empty = ", ".join(f"cast(null as {column.type}) as {identifier(column.name, dialect)}" for column in columns)
    return at_line(f"select {empty} where 1 = 0", statement.line)


def _with_rows(name: str, rows: Query, by_name: bool) -> Query:
    return wrapped(f"select * from {name} union all {'by name ' * by_name}select * from (", rows, ") as added")


def _rewritten(name: str, kind: str, write: Query, dialect: str) -> Query:
    if kind == "insert":
        return _with_rows(name, write, by_name=True)
    columns = [identifier(column, dialect) for column in outputs(write, dialect)]
    if kind == "delete" or not columns:
        read = "count(*)" if kind == "delete" else "*"
        return wrapped(f"select * from {name} where {OPAQUE_PREFIX}{kind}((select {read} from (", write, ") as hit))")
    values = ", ".join(f"{OPAQUE_PREFIX}update({c}, (select {c} from ({write.sql}) as new)) as {c}" for c in columns)
    return at_line(f"select * replace ({values}) from {name}", write.source_lines[0])
