"""Clients of databases: DB-API cursors, connections, DuckDB and BigQuery, and the `sql` and `table` of any session."""

from dataclasses import replace

from downwind.python.effects import storage
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.values.basic import Call, Opaque, Seq, Value
from downwind.python.values.frames import Frame

packages.update({"duckdb", "google"})

calls.add(storage.run_query, ".exec_driver_sql .query .query_and_wait .query_df .raw_sql .sql")
calls.add(storage.read_table, ".list_rows .read_table .table")
calls.add(storage.write_table, ".insert_rows_from_dataframe .load_table_from_dataframe")
calls.add(storage.make_view, ".register")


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
