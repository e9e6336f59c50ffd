"""Reads and writes of tables and files."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeGuard

from downwind.python.effects import queries, rows, sql_runs
from downwind.python.effects.sql_runs import Destination, Views
from downwind.python.events import Mode, Read, Write
from downwind.python.execution import Execution
from downwind.python.plans.plan import SPARK
from downwind.python.registry import stores
from downwind.python.source import exports
from downwind.python.source.codebase import nearest
from downwind.python.source.names import telling
from downwind.python.syntax import words
from downwind.python.values.basic import (
    HOLE,
    Call,
    Const,
    Map,
    Opaque,
    Seq,
    Text,
    Value,
    as_text,
    concatenated,
    digest_of,
    joined,
    known,
    options,
    truth,
    within,
)
from downwind.python.values.frames import Frame, derived, origins_in, predictions_in, read, stacked
from downwind.python.values.merging import merged, spread
from downwind.python.values.operators import names_in
from downwind.repository.sites import Site
from downwind.sql.parse.guessing import guess_dialect
from downwind.sql.text import OPEN, query_of, text_digest
from downwind.support import dotted_names
from downwind.support.regexes import regex

_QUERY_KEYWORDS = ("sql", "query", "query_or_table", "statement", "sqlQuery", "operation")
_PARAMETER_KEYWORDS = ("params", "parameters", "job_config", "args")
# How a write is carried out, which leaves its rows as they are.
_PLUMBING = ("con", "conn", "connection", "chunksize", "chunk_size", "method", "progress_bar", "credentials", "engine")
# What a reader such as `read_sql` does to the values and the columns that the database gives it.
_CONVERSION_KEYWORDS = ("coerce_float", "dtype", "dtypes", "index_col", "parse_dates", "schema_overrides")
_TABLE_KEYWORDS = ("table_name", "table", "name", "tableName", "destination_table", "destination", "tableOrViewName")
_PATH_KEYWORDS = ("path", "path_or_buf", "filepath_or_buffer", "source", "file")
_FILE_WRITERS = r"(to|write|sink)_(csv|parquet|pickle|feather|json|excel|ipc|delta|orc|hdf)"
_WRITES_A_FILE = (
    rf"{_FILE_WRITERS}\(|\.write([^A-Za-z0-9_]|$)|\.save\(|\.dump\(|(write|extract)_table\(|{exports.TRIGGER}"
)
# One of the files that an export is split into, which are known by their folder.
_SHARD = regex(r"(?:(?:\d+_)?part[-_\d*]*|(?:data|export|file|shard)[-_]*\*|0{3}[\d_]*)(?:\.\w+)*")
# Those of a writer's keywords that alter what a later script reads from the file.
_FORMATTING = words("coerce_timestamps columns date_format decimal double_precision float_format header na_rep sep")
_LAKE_WRITERS = ("save", "parquet", "csv", "json", "orc")
_NO_DATABASE = {"streamlit", "matplotlib", "wandb", "pyarrow", "rich", "re", "mlflow"}
_DIALECTS = {
    "gbq": "bigquery",
    "bigquery": "bigquery",
    "spark": "databricks",
    "snowflake": "snowflake",
    "duckdb": "duckdb",
}


def table(run: Execution, name: Value, site: Site, conversions: str = "") -> Frame:
    if run.translates:
        return rows.scan(run, name, site, unknown=conversions)
    found = queries.table_name(as_text(name).text)
    return _recorded(run, Read(site, found, tables=(found,) if found else ()), (found or digest_of(name)) + conversions)


def _recorded(run: Execution, source: Read, digest: str) -> Frame:
    run.events.reads.append(source)
    return read(source, digest)


def read_table(run: Execution, call: Call, position: int = 0) -> Value | None:
    """A call whose argument at this position is the name of a table."""
    given = None if call.library in _NO_DATABASE else call.arg(position, *_TABLE_KEYWORDS)
    return given and spread(given, lambda each: named_table(run, call, each))


def run_query(run: Execution, call: Call, dialect: str | None = None, may_be_table: bool = False) -> Value | None:
    """A call whose first argument is SQL, whatever it looks like."""
    if not run.translates:
        _keep_exports(run, call)
    sql = None if call.library in _NO_DATABASE else _query_among(call) or call.arg(0, *_QUERY_KEYWORDS)
    return sql and spread(sql, lambda each: statements(run, call, each, dialect, may_be_table))


def given_a_query(run: Execution, call: Call) -> Value | None:
    """Any call runs the query that it is given."""
    if _query_among(call):
        return run_query(run, call)
    if run.translates:
        sql_runs.note_unfollowed(run, call)
    else:
        _keep_exports(run, call)
    return None


def _query_among(call: Call) -> Value | None:
    return next((each for each in call.given if any(map(holds_sql, options(each)))), None)


def holds_sql(value: Value) -> bool:
    if not isinstance(value, Text) or len(value.text) < len("select * from t"):
        return False
    return any(map(queries.is_query, queries.statements(value.text)))


def named_table(run: Execution, call: Call, name: Value) -> Frame:
    if view := run.state(Views).get(as_text(name).text.lower()):
        return view.copy()
    if schema := call.arg(None, "schema", "database"):
        name = concatenated([as_text(schema), Text("."), name])
    frame = table(run, name, call.site, _conversions(call))
    columns = names_in(call.arg(None, "columns"))
    return replace(frame.select(columns, call.site), digest=digest_of(frame, *columns)) if columns else frame


def _conversions(call: Call) -> str:
    """A digest, which is empty if the call converts nothing."""
    given = {key: value for key in _CONVERSION_KEYWORDS if (value := call.arg(None, key))}
    return digest_of(Map(given)) if given else ""


def statements(run: Execution, call: Call, sql: Value, dialect: str | None = None, may_be_table: bool = False) -> Value:
    text, dialect = as_text(sql), dialect or _dialect(call)
    parameters = call.arg(1 if call.name.startswith("execute") else None, *_PARAMETER_KEYWORDS)
    if run.translates:
        text = _translated(run, call, text, dialect, parameters, may_be_table)
    digest = digest_of("query", text.holes + text.control + _conversions(call), parameters)
    result: Value = Opaque(digest=digest)
    for statement in queries.statements(text.text):
        if queries.is_query(statement):
            result = _query(run, call, statement, digest, dialect)
        elif write := queries.write_of(statement):
            frame = _query(run, call, write.query, digest, dialect) if write.query else None
            if write.temporary and write.table and frame:
                sql_runs.define_view(run, write.table.lower(), frame)
            elif write.table and run.translates:
                if write.table in run.state(Views):  # its frame is now out of date
                    run.approximated(text_digest(statement), digest)
            elif write.table:
                record_write(run, write.table, call.site, frame, *call.given)
        elif may_be_table and not re.search(r"\s", statement):
            result = named_table(run, call, sql)
        elif (
            statement.startswith(OPEN)
            or re.match(rf"(?is)(select|with)\b.*{OPEN}", statement)
            or call.name.startswith("read_")
        ):
            result = _recorded(run, Read(call.site), digest)
    return result


def _translated(
    run: Execution, call: Call, sql: Text, dialect: str | None, parameters: Value | None, may_be_table: bool
) -> Text:
    """Record what the SQL does to tables. It comes back with the names that its frames and tables are known by."""
    for key, frame in call.kwargs.items():
        if isinstance(frame, Frame):  # as in `spark.sql("select * from {orders}", orders=orders)`
            run.state(Views)[f"given_{key.lower()}"] = frame.copy()
            sql = replace(sql, text=sql.text.replace(f"{{{key}}}", f"given_{key}"))
        elif f"{{{key}}}" in sql.text:
            sql = replace(sql, holes=digest_of(sql.holes, key, frame), text=sql.text.replace(f"{{{key}}}", HOLE))
    job = parameters.kwargs | parameters.attrs if isinstance(parameters, Opaque) else {}
    if table := job.get("destination"):
        appends = "WRITE_APPEND" in (known(how := job.get("write_disposition")) or getattr(how, "path", ""))
        sql_runs.record(run, call, sql, dialect, parameters, destination=Destination(table, appends))
    elif sql_runs.has_effect(sql) and not (may_be_table or call.name.startswith("read_")):
        sql_runs.record(run, call, sql, dialect, parameters)
    text, named = sql_runs.with_known_names(sql.text)
    # What is left of a template is dropped from a query, and so has to count as unknown.
    unknown = [*named, *re.findall(r"\{%.*?%\}|\{[^{}]*\}", text)]
    return replace(sql, text=text, holes=digest_of(sql.holes, *unknown) if unknown else sql.holes)


def _query(run: Execution, call: Call, statement: str, digest: str, dialect: str | None) -> Frame:
    query = query_of(statement)
    local = {name: frame for name in query.tables if (frame := _local(run, call, name))}
    stored = [name for name in query.tables if name not in local]
    if query.sql and run.translates:
        is_whole = digest == digest_of("query", "", None)
        dialect = dialect or (SPARK if local else guess_dialect([query.sql]))
        return rows.query(run, query.sql, call.site, dialect, local, stored, "" if is_whole else digest)
    if query.sql and stored and not local:
        return _recorded(run, Read(call.site, None, query.sql, dialect, query.tables), digest)
    # The query cannot be handed on, so any column of its tables may count, and its text is part of the code.
    parts = [*local.values(), *(table(run, Text(name), call.site) for name in stored)]
    if query.open or not parts:
        parts.append(read(Read(call.site, is_file=not query.open), ""))
    whole = stacked(parts, digest_of(digest, " ".join(statement.lower().split()), *parts))
    is_plain = re.fullmatch(r"(?is)select\s+\*\s+from\s+\S+", statement)
    return whole if is_plain else whole.mixed().filtered(whole.values)


def _local(run: Execution, call: Call, name: str) -> Frame | None:
    """A temporary view or, as DuckDB allows, a variable."""
    variable = call.scope.find(name) if call.library == "duckdb" else None
    return run.state(Views).get(name.lower()) or (variable if isinstance(variable, Frame) else None)


def _dialect(call: Call) -> str | None:
    clues = " ".join([call.path, *(each.path for each in call.given if isinstance(each, Opaque))])
    clues = clues.replace("snowpark", "")
    return next((dialect for clue, dialect in _DIALECTS.items() if clue in clues), None)


@stores
def write_table(run: Execution, call: Call) -> Value | None:
    """A call that is given a frame, or is a method of one, and the name of a table."""
    frames, name = _frames_and_name(call)
    if not (frames or (run.translates and name and call.name.startswith("to_"))):
        return None
    if name and isinstance(schema := call.arg(None, "schema"), Text):
        name = concatenated([schema, Text("."), name])
    if run.translates:
        appends = known(call.arg(None, "if_exists", "mode", "if_table_exists")) == "append"
        written = derived(*frames) if len(frames) > 1 else next(iter(frames), call.receiver)
        mode = Mode.APPEND if appends else Mode.REPLACE
        rows.write(run, name, call.site, written, mode, settings=write_settings(call))
    else:
        for each in options(name) if name else ():
            record_write(run, as_text(each).text, call.site, *frames)
    return derived(call.digest, *frames)


def write_settings(call: Call, *but: str) -> dict[str, str]:
    """The keywords that may decide what is stored, `but` some that are known not to."""
    others = (*_PLUMBING, *_TABLE_KEYWORDS, *_PATH_KEYWORDS, *but)
    kept = {key: value for key, value in call.kwargs.items() if key not in others and not within(Frame, value)}
    return {key: value.digest if isinstance(value, Const) else digest_of(value) for key, value in kept.items()}


def make_view(run: Execution, call: Call) -> Value | None:
    frames, name = _frames_and_name(call)
    if not (frames and (view := known(name))):
        return None
    run.state(Views)[view.lower()] = frames[0].copy()
    return Const(None)


def _frames_and_name(call: Call) -> tuple[list[Frame], Value | None]:
    frames = within(Frame, call.receiver if isinstance(call.receiver, Frame) else None, *call.given)
    texts = (each for each in call.args if isinstance(options(each)[0], Text))
    return frames, call.arg(None, *_TABLE_KEYWORDS) or next(texts, None)


def record_write(
    run: Execution, name: str, site: Site, *written: Value | None, settings: Mapping[str, str] | None = None
) -> None:
    if run.translates:
        frames = within(Frame, *written)
        rows.write(run, Text(name), site, frames[0] if len(frames) == 1 else derived(*written), settings=settings)
    elif found := queries.table_name(name):
        run.events.writes.append(
            Write(found, site, origins_in(*written), predictions_in(*written), digest_of(*written))
        )


def file_name(path: Value) -> str | None:
    """What a file is known by: its last part, as the folder often differs between its writer and its reader."""
    return next(reversed(_file_keys(path)), None)


def _file_keys(path: Value) -> list[str]:
    """Its name with its folder, which tells `churn/train.csv` from `risk/train.csv`, and then its name alone."""
    if isinstance(path, Opaque) and path.path == "open" and path.args:
        path = path.args[0]
    parts = [part for part in as_text(path).text.split("/") if re.search(r"\w", posixpath.splitext(part)[0])]
    if parts[1:] and _SHARD.fullmatch(parts[-1]):
        parts.pop()
    if not parts or posixpath.basename(as_text(path).text) == HOLE:
        return []
    return ["/".join(parts[-2:]), parts[-1]]


def keep(run: Execution, path: Value, data: Value) -> Value:
    for each in options(path):
        for name in _file_keys(each):
            run.shared.written.setdefault(name, {})[run.script] = replace(data) if isinstance(data, Frame) else data
    return Const(None)


def export_table(run: Execution, name: Value, path: Value, site: Site) -> Value:
    frame = table(run, name, site)
    if run.translates:
        rows.write(run, path, site, frame, is_path=True)
    return keep(run, path, frame)


def _keep_exports(run: Execution, call: Call) -> None:
    """Teams wrap their clients, shells and operators, so any call runs the export that it is given."""
    commands = [joined(Text(" "), each.items) for each in call.given if _is_command_line(each)]
    for text in within(Text, *call.given, *commands):
        for export in exports.exports_in(text.text) if re.search(exports.TRIGGER, text.text) else ():
            if path := Text(export.file) if export.file else call.arg(1, "file"):
                keep(run, path, _exported(run, call, export, text.holes))


def _is_command_line(value: Value) -> TypeGuard[Seq]:
    return isinstance(value, Seq) and bool(value.items) and known(value.items[0]) in ("bq", "psql")


def _exported(run: Execution, call: Call, export: exports.Export, holes: str = "") -> Frame:
    query = next(filter(queries.is_query, queries.statements(export.rows)), None)
    if query is None:
        return table(run, Text(export.rows), call.site)
    # What is filled in may be no more than the path or a credential.
    return _query(run, call, query, digest_of("query", holes if HOLE in export.rows else "", None), _dialect(call))


def _exported_elsewhere(run: Execution, call: Call, keys: list[str]) -> Frame | None:
    """What the nearest SQL, shell script or the like puts in a file."""
    for key in keys:
        for path in nearest(run.repository.exports, run.script):
            for export in run.repository.exports[path]:
                if export.file and key in _file_keys(Text(export.file)):
                    return _exported(run, replace(call, site=Site(path, export.line)), export)
    return None


def _handed_over(run: Execution, path: Value, call: Call) -> Value:
    if run.translates:
        return rows.scan(run, path, call.site, is_path=True, unknown=digest_of(Map(call.kwargs)) if call.kwargs else "")
    name = file_name(path)
    if name and run.script not in run.shared.written.get(name, {}):
        run.shared.visit(run.repository.neighbours(run.script, _WRITES_A_FILE))
    # Far away, a name as common as `train.csv` is likely to be that of another file.
    if name and name not in run.shared.written and telling([posixpath.splitext(name)[0]]):
        writers_of_any = run.repository.anywhere(_WRITES_A_FILE)
        run.shared.visit([each for each in writers_of_any if name in run.repository.files.legible(each)])
    keys, place = _file_keys(path), queries.path_name(as_text(path).text)
    writers = next(filter(None, map(run.shared.written.get, keys)), dict[str, Value]())
    if not writers and (exported := _exported_elsewhere(run, call, keys)):
        run.handed_over.update([place] if place else [])
        return exported
    is_table = (
        place and run.script not in writers and any(dotted_names.is_same_path(place, each) for each in run.shared.lakes)
    )
    # Jobs that write a vague path share one table, of which only the nearest writer is meant.
    if writers and (not is_table or queries.is_vague(place or "")):
        writer = run.script if run.script in writers else nearest(writers, run.script)[0]
        run.helpers[writer] = None
        run.handed_over.update([place] if place else [])
        return writers[writer]
    return read(Read(call.site, is_file=True, path=place), digest_of(path))


def read_file(run: Execution, call: Call) -> Value | None:
    """A file hands data from the script that writes it to the one that reads it."""
    if not (path := call.arg(0, *_PATH_KEYWORDS)):
        return None
    frame = merged([_handed_over(run, each, call) for each in options(path)])
    columns = names_in(call.arg(None, "columns", "usecols"))
    if not isinstance(frame, Frame) or (frame.plan and not columns):
        return frame
    return replace(frame.select(columns, call.site) if columns else frame, digest=digest_of(frame, Map(call.kwargs)))


def write_file(run: Execution, call: Call) -> Value | None:
    path = call.arg(0, *_PATH_KEYWORDS)
    mode = (
        Mode.APPEND
        if known(call.arg(1 if call.name in _LAKE_WRITERS else None, "mode")) in ("a", "append")
        else Mode.REPLACE
    )
    if path and run.translates:
        rows.write(run, path, call.site, call.receiver, mode, is_path=True, settings=write_settings(call))
    if path and call.name in _LAKE_WRITERS and (place := queries.path_name(as_text(path).text)):
        run.shared.lakes.add(place)
    return keep(run, path, _as_saved(call, call.receiver, mode)) if path and call.receiver else None


def _as_saved(call: Call, data: Value, mode: Mode) -> Value:
    """What the file holds also depends on how it was written."""
    formatting = {key: value for key in _FORMATTING if (value := call.arg(None, key))}
    if call.name in ("to_csv", "to_excel") and (index := call.arg(None, "index")) and truth(index) is not True:
        formatting["index"] = index  # which is otherwise one more column of the file
    if isinstance(data, Frame) and (formatting or mode is Mode.APPEND):
        return replace(data, digest=digest_of(data, mode.name, Map(formatting)))
    return data
