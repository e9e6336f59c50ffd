"""Clients of databases: DB-API cursors, connections, DuckDB and BigQuery, and the `sql` and `table` of any session."""

from dataclasses import replace

from downwind.python.effects import rows, storage
from downwind.python.events import Mode
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages, stores
from downwind.python.source.writes import may_fill_a_bucket
from downwind.python.values.basic import Call, Opaque, Seq, Value, digest_of, within
from downwind.python.values.frames import Frame

packages.update({"duckdb", "google"})

calls.add(storage.run_query, ".exec_driver_sql .query .query_and_wait .query_df .raw_sql .sql")
calls.add(storage.read_table, ".list_rows .read_table .table")
calls.add(storage.make_view, ".register")


@calls(".insert_rows* .load_table_from_*")
@stores
def _load(run: Execution, call: Call) -> Value | None:
    """The rows may be a frame, a file in a bucket, or any values that Python put together."""
    if not run.translates or (call.name.endswith("dataframe") and within(Frame, *call.given)):
        return storage.write_table(run, call)
    is_insert = call.name.startswith("insert")
    table = call.arg(0, "table") if is_insert else call.arg(1, "destination")
    given = call.arg(int(is_insert), "rows", "json_rows", "dataframe", "source_uris", "file_obj")
    if not (table and given) or isinstance(table, Frame):  # as `dataset.table(name)` is taken to be
        return None
    if call.name.endswith("_uri"):
        if may_fill_a_bucket(map(run.repository.files.legible, run.included)):
            return None
        given = rows.scan(run, given, call.site, is_path=True)
    settings = storage.write_settings(call) | {"arguments": digest_of(*call.args[2:])}
    rows.write(run, table, call.site, given, Mode.APPEND, settings=settings)
    return call.result()


@calls(".extract_table")
def _extract(run: Execution, call: Call) -> Value | None:
    table, places = call.arg(0, "source"), call.arg(1, "destination_uris")
    if not (table and places):
        return None
    if isinstance(table, Opaque) and table.made and (given := [*table.args, *table.kwargs.values()]):
        table = given[0]  # as `Table("db.t")` or `get_table` wraps a name
    for place in places.items if isinstance(places, Seq) else [places]:
        storage.export_table(run, table, place, call.site)
    return call.result()


@calls(".QueryJobConfig .LoadJobConfig")
def _job_settings(run: Execution, call: Call) -> Value:
    return Opaque(call.path, call.digest, made=True, kwargs=call.kwargs)


@calls(".execute .executemany .executescript .execute_string")
def _execute(run: Execution, call: Call) -> Value | None:
    rows = storage.run_query(run, call)
    if isinstance(call.receiver, Opaque) and isinstance(rows, Frame):
        call.receiver.attrs["rows"] = rows
    return rows


@calls(".fetch* .df .pl")
def _fetch(run: Execution, call: Call) -> Value | None:
    rows = call.receiver.attrs.get("rows") if isinstance(call.receiver, Opaque) else None
    return replace(rows) if isinstance(rows, Frame) else None
