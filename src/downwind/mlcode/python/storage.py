"""Reads and writes of tables and files."""

import posixpath
import re
from dataclasses import replace

from downwind.mlcode.naming import telling
from downwind.mlcode.python import queries
from downwind.mlcode.python.frames import Frame, FrameSource, derived, read, scorings_in, stacked
from downwind.mlcode.python.merging import merged, spread
from downwind.mlcode.python.operators import names_in
from downwind.mlcode.python.parsing import SQL
from downwind.mlcode.python.repository import nearest
from downwind.mlcode.python.run import Execution
from downwind.mlcode.python.syntax import words
from downwind.mlcode.python.values import (
    HOLE,
    Call,
    Const,
    Map,
    Seq,
    Text,
    Thing,
    Value,
    as_text,
    concatenated,
    known,
    mark_of,
    options,
    within,
)
from downwind.mlcode.records import Site
from downwind.mlcode.sqltext import OPEN, query_of

# Their first argument is SQL, whatever it looks like. Any other call counts when it is given a query.
_QUERY_READERS = {SQL} | words("""
    exec_driver_sql execute get_pandas_df get_records query query_and_wait query_df raw_sql read_database
    read_database_uri read_gbq read_sql read_sql_query sql
""")
_TABLE_READERS = words("forName list_rows read_gbq_table read_sql_table read_table table")
_EITHER_READERS = {"read_sql", "read_gbq"}
_QUERY_KEYWORDS = ("sql", "query", "query_or_table", "statement", "sqlQuery", "operation")
_TABLE_KEYWORDS = ("table_name", "table", "name", "tableName", "destination_table", "destination", "tableOrViewName")
_FILE_READERS = re.compile(r"(read|scan)_(csv|parquet|pickle|feather|json|excel|ipc|delta|orc|hdf)")
_FILE_WRITERS = r"(to|write|sink)_(csv|parquet|pickle|feather|json|excel|ipc|delta|orc|hdf)"
_SPARK_FORMATS = {"parquet", "csv", "json", "orc", "load", "save"}
_WRITES_A_FILE = rf"{_FILE_WRITERS}\(|\.write([^A-Za-z0-9_]|$)|\.save\(|\.dump\(|write_table\("
_TABLE_WRITERS = words("""
    create_table insert_rows_from_dataframe insertInto load_table_from_dataframe save_as_table saveAsTable to_gbq
    to_sql to_table toTable write_database write_pandas write_table writeTo
""")
_VIEW_MAKERS = {"createOrReplaceTempView", "createTempView", "create_or_replace_temp_view", "register"}
_WRITER_SETTINGS = {"mode", "format", "option", "options", "partitionBy"}
_NO_DATABASE = {"streamlit", "matplotlib", "wandb", "pyarrow", "rich", "re", "mlflow"}
_DIALECTS = {
    "gbq": "bigquery",
    "bigquery": "bigquery",
    "spark": "databricks",
    "snowflake": "snowflake",
    "duckdb": "duckdb",
}


def call(run: Execution, call: Call) -> Value | None:
    return _write(run, call) or _file(run, call) or _read(run, call)


def table(name: Value, site: Site) -> Frame:
    found = queries.table_name(as_text(name).text)
    return read(FrameSource(site, found, tables=(found,) if found else ()), found or mark_of(name))


def _read(run: Execution, call: Call) -> Value | None:
    receiver = call.receiver
    if isinstance(receiver, Frame) or call.library in _NO_DATABASE:
        return None
    if isinstance(receiver, Thing) and (call.name.startswith("fetch") or call.name in ("df", "pl")):
        return replace(rows) if isinstance(rows := receiver.attrs.get("rows"), Frame) else None
    if call.path in ("dbt.ref", "dbt.source") and call.args:
        name = call.args[-1] if call.name == "ref" else concatenated([call.args[0], Text("."), call.args[-1]])
        return spread(name, lambda each: table(each, call.site))
    if isinstance(receiver, Thing) and ".read" in call.path and (found := _spark_reader(run, call, receiver)):
        return found
    if call.name == "FeatureLookup" and (store := call.arg(0, "table_name")):
        features = table(store, call.site)
        names = names_in(Seq([call.arg(None, key) or Thing() for key in ("feature_names", "lookup_key")]))
        return replace(features.select(names, None) if names else features, mark=call.mark)
    if call.name in _TABLE_READERS and call.path != "pandas.read_table":
        given = call.arg(int(call.name == "forName"), *_TABLE_KEYWORDS)
        return given and spread(given, lambda each: _table(run, call, each))
    is_reader = call.name in _QUERY_READERS
    texts = [each for each in call.given if any(_holds_sql(option) for option in options(each))]
    sql = texts[0] if texts else call.arg(0, *_QUERY_KEYWORDS) if is_reader else None
    if sql is None:
        return None
    result = spread(sql, lambda each: _statements(run, call, each))
    if isinstance(receiver, Thing) and isinstance(result, Frame) and call.name == "execute":
        receiver.attrs["rows"] = result
    return result


def _holds_sql(value: Value) -> bool:
    return (
        isinstance(value, Text) and len(value.text) > 14 and any(map(queries.is_query, queries.statements(value.text)))
    )


def _spark_reader(run: Execution, call: Call, reader: Thing) -> Value | None:
    """As in `spark.read.format("jdbc").option("dbtable", name).load()`."""
    if call.name in ("format", "option", "options"):
        given = {known(call.arg(0)) or "": call.args[1]} if len(call.args) == 2 else call.kwargs
        given = {"format": call.args[0]} if call.name == "format" and call.args else given
        return Thing(reader.path, call.mark, made=True, kwargs=reader.kwargs | given)
    if call.name not in ("load", "jdbc"):
        return None
    wanted = call.arg(1, "table") if call.name == "jdbc" else call.arg(0)
    wanted = next((reader.kwargs[key] for key in ("dbtable", "table", "query") if key in reader.kwargs), wanted)
    if wanted is None:
        return None
    if subquery := re.fullmatch(r"(?s)\s*\((.*)\)[\w\s]*", as_text(wanted).text):
        wanted = Text(subquery[1])
    return _statements(run, call, wanted) if _holds_sql(wanted) else _table(run, call, wanted)


def _table(run: Execution, call: Call, name: Value) -> Frame:
    if view := run.views.get(as_text(name).text.lower()):
        return replace(view)
    if schema := call.arg(None, "schema", "database"):
        name = concatenated([as_text(schema), Text("."), name])
    frame = table(name, call.site)
    columns = names_in(call.arg(None, "columns"))
    return replace(frame.select(columns, call.site), mark=mark_of(frame, *columns)) if columns else frame


def _statements(run: Execution, call: Call, sql: Value) -> Value:
    text = as_text(sql)
    parameters = call.arg(1 if call.name == "execute" else None, "params", "parameters", "job_config", "args")
    mark = mark_of("query", text.holes, parameters)
    result: Value = Thing(mark=mark)
    for statement in queries.statements(text.text):
        if queries.is_query(statement):
            result = _query(run, call, statement, mark)
        elif write := queries.write_of(statement):
            rows = _query(run, call, write.query, mark) if write.query else None
            if write.temporary and write.table and rows:
                run.views[write.table.lower()] = rows
            elif write.table:
                _record_output(write.table, call, rows, *call.given)
        elif call.name in _EITHER_READERS and not re.search(r"\s", statement):
            result = _table(run, call, sql)
        elif (
            statement.startswith(OPEN)
            or re.match(rf"(?is)(select|with)\b.*{OPEN}", statement)
            or call.name.startswith("read_")
        ):
            result = read(FrameSource(call.site), mark)
    return result


def _query(run: Execution, call: Call, statement: str, mark: str) -> Frame:
    query = query_of(statement)
    dialect = _dialect(call)
    local = {name: frame for name in query.tables if (frame := _local(run, call, name))}
    stored = [name for name in query.tables if name not in local]
    if query.sql and stored and not local:
        return read(FrameSource(call.site, None, query.sql, dialect, query.tables), mark)
    # The query cannot be handed on, so any column of its tables may count, and its text is part of the code.
    parts = [*local.values(), *(table(Text(name), call.site) for name in stored)]
    if query.open or not parts:
        parts.append(read(FrameSource(call.site, is_file=not query.open), ""))
    whole = stacked(parts, mark_of(mark, " ".join(statement.lower().split()), *parts))
    is_plain = re.fullmatch(r"(?is)select\s+\*\s+from\s+\S+", statement)
    return whole if is_plain else whole.mixed().filtered(whole.values)


def _local(run: Execution, call: Call, name: str) -> Frame | None:
    """A temporary view or, as DuckDB allows, a variable."""
    variable = call.scope.find(name) if call.library == "duckdb" else None
    return run.views.get(name.lower()) or (variable if isinstance(variable, Frame) else None)


def _dialect(call: Call) -> str | None:
    if call.name == SQL:
        return known(call.arg(1))
    clues = " ".join([call.path, *(each.path for each in call.given if isinstance(each, Thing))])
    clues = clues.replace("snowpark", "")
    return next((dialect for clue, dialect in _DIALECTS.items() if clue in clues), None)


def _write(run: Execution, call: Call) -> Value | None:
    frames = within(Frame, call.receiver if isinstance(call.receiver, Frame) else None, *call.given)
    if not frames:
        return None
    if call.name in _WRITER_SETTINGS and isinstance(call.receiver, Frame):
        return call.receiver
    name = call.arg(None, *_TABLE_KEYWORDS) or next((a for a in call.args if isinstance(options(a)[0], Text)), None)
    if call.name in _VIEW_MAKERS and (view := known(name)):
        run.views[view.lower()] = replace(frames[0])
        return Const(None)
    if call.name not in _TABLE_WRITERS or call.library == "pyarrow":
        return None
    if name and (schema := call.arg(None, "schema")) and isinstance(schema, Text):
        name = concatenated([schema, Text("."), name])
    for each in options(name) if name else ():
        if found := queries.table_name(as_text(each).text):
            _record_output(found, call, *frames)
    return derived(call.mark, *frames)


def _record_output(name: str, call: Call, *written: Value | None) -> None:
    for scoring in scorings_in(*written):
        scoring.write(name, call.site, mark_of(*written))


def _file(run: Execution, call: Call) -> Value | None:
    """A file hands data from the script that writes it to the one that reads it."""
    receiver, first = call.receiver, call.arg(0, "path", "path_or_buf", "filepath_or_buffer", "source", "file")
    if first is None:
        return None
    if isinstance(receiver, Frame) and (re.fullmatch(_FILE_WRITERS, call.name) or call.name in _SPARK_FORMATS):
        return _keep(run, first, receiver)
    if call.path in ("numpy.save", "pyarrow.parquet.write_table") and len(call.args) > 1:
        path, data = call.args[:2] if call.library == "numpy" else call.args[1::-1]
        return _keep(run, path, data)
    is_spark = ".read." in call.path and call.name in _SPARK_FORMATS
    if is_spark and isinstance(receiver, Thing) and known(receiver.kwargs.get("format")) in ("bigquery", "snowflake"):
        return None
    if not (
        is_spark or _FILE_READERS.fullmatch(call.name) or call.path in ("numpy.load", "pyarrow.parquet.read_table")
    ):
        return None
    frame = merged([_handed_over(run, each, call) for each in options(first)])
    columns = names_in(call.arg(None, "columns", "usecols"))
    if isinstance(frame, Frame):
        return replace(frame.select(columns, call.site) if columns else frame, mark=mark_of(frame, Map(call.kwargs)))
    return frame


def file_name(path: Value) -> str | None:
    """What a file is known by: its last part, as the folder often differs between its writer and its reader."""
    if isinstance(path, Thing) and path.path == "open" and path.args:
        path = path.args[0]
    parts = [part for part in as_text(path).text.split("/") if re.search(r"\w", posixpath.splitext(part)[0])]
    return parts[-1] if parts and posixpath.basename(as_text(path).text) != HOLE else None


def _keep(run: Execution, path: Value, data: Value) -> Value:
    for each in options(path):
        if name := file_name(each):
            run.shared.written.setdefault(name, {})[run.script] = replace(data) if isinstance(data, Frame) else data
    return Const(None)


def _handed_over(run: Execution, path: Value, call: Call) -> Value:
    name = file_name(path)
    if name and run.script not in run.shared.written.get(name, {}):
        run.shared.visit(run.repository.neighbours(run.script, _WRITES_A_FILE))
    # Far away, a name as common as `train.csv` is likely to be that of another file.
    if name and name not in run.shared.written and telling([posixpath.splitext(name)[0]]):
        writers_of_any = run.repository.anywhere(_WRITES_A_FILE)
        run.shared.visit([each for each in writers_of_any if name in run.repository.files.legible(each)])
    if writers := run.shared.written.get(name or ""):
        writer = run.script if run.script in writers else nearest(writers, run.script)[0]
        run.helpers[writer] = None
        return writers[writer]
    return read(FrameSource(call.site, is_file=True), mark_of(path))
