"""The AWS SDK for pandas. Its functions take the frame as an argument, and a table's database apart from its name."""

from dataclasses import replace
from functools import partial

from downwind.python.effects import storage
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages, stores
from downwind.python.syntax import words
from downwind.python.values.basic import Call, Text, Value, as_text, concatenated, options
from downwind.python.values.frames import Frame

packages.add("awswrangler")

# By the module, which is named after the service.
_DIALECTS = {
    "athena": "athena",
    "mysql": "mysql",
    "oracle": "oracle",
    "postgresql": "postgres",
    "redshift": "redshift",
    "sqlserver": "tsql",
}
# Of a write's keywords, those that name its rows and its table, and those that only say how it is carried out.
_NO_SETTINGS = words("""
    df database namespace schema table_bucket_arn
    aws_access_key_id aws_secret_access_key aws_session_token boto3_session compression concurrent_partitioning
    encryption filename_prefix glue_table_settings iam_role keep_files kms_key lock max_rows_by_file
    s3_additional_kwargs s3_output temp_path use_threads workgroup
""")


@calls("awswrangler.*.read_sql_query awswrangler.athena.start_query_execution awswrangler.redshift.unload")
def _query(run: Execution, call: Call) -> Value | None:
    return storage.run_query(run, call, _DIALECTS.get(call.path.split(".")[-2]))


@calls("awswrangler.athena.get_query_results")
def _results(run: Execution, call: Call) -> Value | None:
    """The id of an execution stands for its rows."""
    rows = call.arg(0, "query_execution_id")
    return replace(rows) if isinstance(rows, Frame) else None


@calls("awswrangler.athena.unload awswrangler.redshift.unload_to_files")
@stores
def _unload(run: Execution, call: Call) -> Value | None:
    rows, path = _query(run, call), call.arg(1, "path")
    return rows and path and storage.keep(run, path, rows)


def _read_table(run: Execution, call: Call, parameters: str) -> Value | None:
    return storage.read_table(run, call.by_keyword(parameters))


@stores
def _write(run: Execution, call: Call, parameters: str) -> Value | None:
    """Files in S3 are a table too if the call puts them in the Glue catalog."""
    call = call.by_keyword(parameters)
    path = call.arg(None, "path")
    if not (rows := call.arg(None, "df") or (path and storage.read_file(run, call))):
        return None
    table = call.arg(None, "table", "table_name")
    database = call.arg(None, "schema", "database", "namespace")
    _record(run, call, rows, database, table, storage.write_settings(call, *_NO_SETTINGS))
    if path and not table:
        return storage.write_file(run, replace(call, receiver=rows))
    return storage.keep(run, path, rows) if path else rows


@calls("awswrangler.athena.create_ctas_table")
@stores
def _create_table_as(run: Execution, call: Call) -> Value | None:
    call = call.by_keyword("sql database ctas_table ctas_database")
    if rows := _query(run, call):
        _record(run, call, rows, call.arg(None, "ctas_database", "database"), call.arg(None, "ctas_table"), {})
    return rows


def _record(
    run: Execution, call: Call, rows: Value, database: Value | None, table: Value | None, settings: dict[str, str]
) -> None:
    for each in options(table) if table else ():
        name = concatenated([as_text(database), Text("."), each]) if database else each
        storage.record_write(run, as_text(name).text, call.site, rows, settings=settings)


calls.add(partial(_read_table, parameters="table con schema"), "awswrangler.*.read_sql_table")
calls.add(
    partial(_read_table, parameters="table database"),
    "awswrangler.athena.read_sql_table awswrangler.s3.read_parquet_table awswrangler.s3.read_orc_table",
)
calls.add(storage.read_file, "awswrangler.s3.read_deltalake awswrangler.s3.read_fwf")
calls.add(partial(_write, parameters="df con table schema mode index dtype"), "awswrangler.*.to_sql")
calls.add(partial(_write, parameters="df database table"), "awswrangler.athena.to_iceberg")
calls.add(partial(_write, parameters="df table_bucket_arn namespace table_name"), "awswrangler.s3.to_iceberg")
calls.add(partial(_write, parameters="df path"), "awswrangler.s3.to_*")
calls.add(partial(_write, parameters="df path con table schema"), "awswrangler.redshift.copy")
calls.add(partial(_write, parameters="path con table schema"), "awswrangler.redshift.copy_from_files")
