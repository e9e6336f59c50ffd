"""The SQL that a dbt model in Python amounts to."""

from collections.abc import Collection, Mapping

from sqlglot import exp

from downwind.project.readers.jobs.tables import query_of
from downwind.python.effects.sql_runs import is_exact
from downwind.python.source.codebase import Codebase
from downwind.python.tracing import trace_job
from downwind.repository.files import Files
from downwind.sql.parse.parser import UnreadableSqlError, parse
from downwind.sql.revision import Query


class _OneFile(Files):
    """dbt gives a model no other file to import."""

    def __init__(self, path: str, text: str) -> None:
        super().__init__("")
        self._file = {path: text}

    def under(self, folder: str) -> list[str]:
        return list(self._file)

    def _load(self, paths: Collection[str]) -> Mapping[str, str | None]:
        return {path: self._file.get(path) for path in paths}


def model_query(code: str, relations: Mapping[str, str], dialect: str) -> Query | None:
    """None unless all of it is translated. `relations` has what each `ref` and `source` stands for, in lower case."""
    path = "model.py"
    codebase = Codebase(_OneFile(path, code), [path])
    trace = trace_job(codebase, path, lambda called: ())
    if settings := trace.events.settings:  # the model's config decides them, and not their defaults
        trace = trace_job(codebase, path, lambda called: (), settings)
    events = trace.events
    if trace.failure or len(events.writes) != 1 or events.sql_runs or events.unfollowed:
        return None
    sql = events.writes[0].query
    if not (sql and is_exact(sql) and all(read.name in relations for read in sql.reads)):
        return None
    query = query_of(events.writes[0], path)
    try:
        tables = list(parse(query.sql, sql.dialect).find_all(exp.Table))
    except UnreadableSqlError:
        return None
    text = query.sql
    # In the text, and from its end, so that each line stays where it is.
    for table in sorted(tables, key=lambda table: -table.parts[0].meta.get("start", 0)):
        if relation := relations.get(".".join(part.name for part in table.parts).lower()):
            text = text[: table.parts[0].meta["start"]] + relation + text[table.parts[-1].meta["end"] + 1 :]
    return Query(text, source_lines=query.source_lines) if _is_alike(sql.dialect, dialect) else None


def _is_alike(one: str, other: str) -> bool:
    return one == other or {one, other} == {"spark", "databricks"}
