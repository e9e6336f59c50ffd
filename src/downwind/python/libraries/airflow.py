"""Airflow's variables, its hooks, and the operators that run SQL or a function."""

import re
from dataclasses import replace

from downwind.python.effects import learning, rows, settings, sql_runs, storage
from downwind.python.effects.sql_runs import Destination
from downwind.python.events import Mode
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages, stores
from downwind.python.source.writes import may_fill_a_bucket
from downwind.python.values.basic import (
    HOLE,
    Call,
    Const,
    Func,
    Map,
    Seq,
    Text,
    Value,
    as_text,
    concatenated,
    digest_of,
    keywords_of,
    known,
    opaque,
    options,
    within,
)
from downwind.python.values.frames import derived
from downwind.python.values.operators import elements, filled
from downwind.support.regexes import regex

packages.add("airflow")

calls.add(settings.with_default, ".Variable.get")
calls.add(storage.run_query, ".get_pandas_df .get_records")

_DIALECTS = {
    "BigQuery": "bigquery",
    "Snowflake": "snowflake",
    "Postgres": "postgres",
    "Redshift": "redshift",
    "Databricks": "databricks",
    "Spark": "databricks",
    "MySql": "mysql",
    "MsSql": "tsql",
    "Athena": "athena",
    "Trino": "trino",
    "Hive": "hive",
}
_DATA_FILES = regex(r"/[^/\s]*\.(?:csv|parquet|avro|tfrecords?)\*?$")
_OF_A_LOAD = regex(r"\w+_(?:disposition|delimiter|format|rows|records)|schema_\w+|autodetect|bucket")
_CHECK = regex("Check|Sensor|Branch")
_TEMPLATE_FILE = regex(r"""\s*(?:\{%-?\s*include\s+["']([^"']+)["']\s*-?%\}|(\S+\.[sh]ql))\s*""")


class _Returned(dict[str, Value]):
    """What each task's function gave, by the digest of the task's id."""


@calls(".xcom_pull")
def _pull(run: Execution, call: Call) -> Value | None:
    task = call.arg(0, "task_ids") if len(call.given) == 1 else None
    if task and (returned := run.state(_Returned).get(task.digest)):
        return returned
    return opaque(call.digest, _pushed(run)) if run.translates else None


def _pushed(run: Execution) -> str:
    """Any function of the DAG's file, but those that are running, may have left a value for a later task."""
    running = {scope.function.node for scope in run.stack if scope.function}
    own = run.module(run.script).names.values()
    return run.meaning(*(each for each in own if isinstance(each, Func) and each.node not in running))[0]


@calls(".*Operator")
def _operator(run: Execution, call: Call) -> Value | None:
    """Teams wrap and subclass the operators, so each is known by what it is given."""
    if "task_id" not in call.kwargs:
        return None
    if isinstance(function := call.arg(None, "python_callable"), Func):
        args, kwargs = (call.arg(None, key) for key in ("op_args", "op_kwargs"))
        if not run.translates:
            args, kwargs = args and _with_holes(args), kwargs and _with_holes(kwargs)
        given = elements(args).items if args else [], kwargs.items if isinstance(kwargs, Map) else {}
        run.state(_Returned)[call.kwargs["task_id"].digest] = run.call(function, *given, call.site)
        return call.result()
    if not run.translates:
        return None
    job = keywords_of(keywords_of(call.arg(None, "configuration")).get("query"))
    sql = job.get("query") or call.arg(None, "sql", "bql", "hql", "query")
    destination = job.get("destinationTable") or call.arg(None, "destination_dataset_table")
    if not sql or (not destination and re.search("[a-zQ]To[A-Z]", call.name)):  # a transfer runs SQL only to read
        return None
    appends = known(job.get("writeDisposition") or call.arg(None, "write_disposition")) == "WRITE_APPEND"
    into = Destination(destination, appends) if destination else None
    parameters = job.get("queryParameters") or call.arg(None, "parameters", "query_params")
    for each in () if _CHECK.search(call.name) else _texts(sql):
        template, as_statement = _template(run, call, each), replace(call, discarded=True)
        if "xcom_pull" in template.text:
            template = replace(template, holes=template.holes + _pushed(run))
        sql_runs.record(
            run, as_statement, template, _dialect(call), parameters, destination=into, variables=_params(call)
        )
    return call.result()


@calls(".BigQueryToGCSOperator .BigQueryToCloudStorageOperator")
@stores
def _export(run: Execution, call: Call) -> Value | None:
    table, places = call.arg(None, "source_project_dataset_table"), call.arg(None, "destination_cloud_storage_uris")
    if not (run.translates and table and places):
        return None
    for place in _texts(places):
        storage.export_table(run, table, place, call.site)
    return call.result()


@calls(".GCSToBigQueryOperator .GoogleCloudStorageToBigQueryOperator")
@stores
def _import(run: Execution, call: Call) -> Value | None:
    table, objects = call.arg(None, "destination_project_dataset_table"), call.arg(None, "source_objects")
    if not (run.translates and table and objects) or may_fill_a_bucket(map(run.repository.files.legible, run.included)):
        return None
    given = {key: value for key, value in call.kwargs.items() if key not in ("task_id", "dag")}
    if schema := call.arg(None, "schema_object"):  # which is deployed to the bucket, and may be from here
        given["schema"] = settings.load(run, schema, call) or schema
    for each in _texts(objects):
        path = concatenated([Text("gs://"), as_text(call.arg(None, "bucket") or Text(HOLE)), Text("/"), each])
        loaded = rows.scan(run, path, call.site, is_path=True, unknown=digest_of(Map(given)))
        rows.write(run, table, call.site, loaded, Mode.APPEND)
    return call.result()


@calls(".*TrainingOperator .*TrainingJobOperator")
def _training(run: Execution, call: Call) -> Value | None:
    """A service trains the model, on the files of data that its task names."""
    paths = [text for text in within(Text, *call.given) if _DATA_FILES.search(text.text)]
    if run.translates or not paths:
        return None
    data = [storage.read_file(run, replace(call, args=[path], kwargs={})) for path in paths]
    return learning.fit_function(run, replace(call, args=[derived(*data)]))


@calls("airflow.*.DAG")
def _dag(run: Execution, call: Call) -> None:
    """Its tasks need not be given it, so what it gives their templates and their loads may bear on any."""
    defaults = sorted(keywords_of(call.arg(None, "default_args")).items())
    given = [call.kwargs[key] for key in ("params", "user_defined_macros") if key in call.kwargs]
    if given := given + [Map({key: value}) for key, value in defaults if _OF_A_LOAD.fullmatch(key)]:
        run.approximated(digest_of(*given))


@calls(".*Hook.run")
def _hook(run: Execution, call: Call) -> Value | None:
    if not (run.translates and (sql := call.arg(0, "sql"))):
        return None
    for each in _texts(sql):
        sql_runs.record(run, call, each, _dialect(call), call.arg(2, "parameters"))
    return Const(None)


def _with_holes(given: Value) -> Value:
    """Airflow renders each text of a task's arguments as a template."""
    match given:
        case Text() if "{{" in given.text:
            return filled(given, r"\{\{(.*?)\}\}", opaque)
        case Seq():
            return replace(given, items=[*map(_with_holes, given.items)])
        case Map():
            return replace(given, items={key: _with_holes(each) for key, each in given.items.items()})
    return given


def _texts(sql: Value) -> list[Text]:
    return [as_text(each) for given in (sql.items if isinstance(sql, Seq) else [sql]) for each in options(given)]


def _params(call: Call) -> Map:
    """The DAG's, then the task's own. Those that cannot be listed go under a key that no template asks for."""
    inherited = (keywords_of(each).get("params") for each in (call.arg(None, "dag"), call.arg(None, "default_args")))
    given = [each for each in (*inherited, call.arg(None, "params")) if each]
    listed = {key: value for each in given if isinstance(each, Map) for key, value in each.items.items()}
    return Map(listed | {f"_{at}": each for at, each in enumerate(given) if not isinstance(each, Map) or each.open})


def _dialect(call: Call) -> str | None:
    return next((dialect for clue, dialect in _DIALECTS.items() if clue in call.path), None)


def _template(run: Execution, call: Call, sql: Text) -> Text:
    """Airflow loads a text that names a file."""
    named = _TEMPLATE_FILE.fullmatch(sql.text)
    return as_text(settings.contents(run, Text(named[1] or named[2]), call)) if named else sql
