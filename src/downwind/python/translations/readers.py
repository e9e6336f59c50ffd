"""A session: its readers, the frames that it makes, and its settings."""

import re
from dataclasses import dataclass, field, replace

from downwind.python.effects import rows, sql_runs, storage
from downwind.python.effects.sql_runs import Settings
from downwind.python.execution import Execution
from downwind.python.plans import steps
from downwind.python.plans.plan import Plan
from downwind.python.registry import translations
from downwind.python.translations.columns import flattened
from downwind.python.translations.containers import pairs_of, strings
from downwind.python.translations.frames import adopted, api_of_run
from downwind.python.values.basic import (
    Call,
    Const,
    Map,
    Opaque,
    Seq,
    Text,
    Value,
    as_text,
    digest_of,
    known,
    opaque,
    within,
)
from downwind.python.values.frames import Frame, foreign_source
from downwind.python.values.merging import spread
from downwind.python.values.planned import as_api, plan_of, planned
from downwind.sql.revision import OPAQUE_PREFIX

FORMATS = ("parquet", "csv", "json", "orc", "text", "xml", "avro")
# Who connects, how fast it goes and where it keeps its state make no difference to the rows.
_NO_BEARING = re.compile(
    r"^(sf)?user(name)?$|password|token|secret|credential|(access|account|api|private)[._]?key|^driver$"
    r"|^sf(role|warehouse)|(fetch|batch)size|numpartitions|compression|location$|^temp(orary)?(dir|gcs|format)"
    r"|^overwriteschema$|^format (delta|parquet)$|autooptimize|optimizewrite|(^|\.)max\w+per|^minpartitions|timeout"
    r"|^kafka\.(security|sasl|ssl)\.|^cloudfiles\.use(notifications|managedfileevents)"
)
_NAMING = ("tablename", "name", "dbtable", "table", "query")
_NO_SESSION = ("duckdb", "ibis", "pandas", "polars", "pyarrow", "google", "sqlalchemy", "boto3")


@dataclass(eq=False)
class Options(Value):
    """A reader or a writer. Its `options` are by their names in lower case."""

    options: dict[str, Value] = field(default_factory=dict, kw_only=True)

    def parts(self) -> list[Value]:
        return [*map(Text, self.options), *self.options.values()]

    def with_options(self, run: Execution, call: Call) -> "Options":
        """After `option` or `options`, or any method that sets the option of its own name."""
        given = dict(call.kwargs)
        match call.name, call.args:
            case "option", _:
                key = as_text(call.arg(0, "key") or Opaque())
                # The digest of its holes tells one unknown name from another.
                given = {key.holes + key.text: call.arg(1, "value") or Const(None)}
            case "options", [Map() as mapping]:
                given |= mapping.items
            case name, [_, *_]:
                given[name] = call.args[0] if len(call.args) == 1 else Seq(call.args)
        options = self.options | {key.lower(): value for key, value in given.items()}
        if call.discarded:  # it changes in place
            run.approximations.update(run.guards)
            self.options = options
        return replace(self, options=options)

    def first_of(self, *keys: str) -> Value | None:
        return next((self.options[key] for key in keys if key in self.options), None)

    def bearing(self, *but: str) -> dict[str, Value]:
        """The options that may bear on the rows, as the strings that Spark makes of them."""

        def is_telling(key: str, value: Value) -> bool:
            spelled = f"format {as_text(value).text}" if key == "format" else key
            return key not in but and not _NO_BEARING.search(spelled)

        return {key: _as_sent(value) for key, value in self.options.items() if is_telling(key, value)}


def _as_sent(value: Value) -> Value:
    return Text(value.digest.lower()) if isinstance(value, Const) else value


class Reader(Options):
    pass


@translations(".*", on=Reader)
def _reader_method(run: Execution, call: Call) -> Value:
    reader = call.receiver
    assert isinstance(reader, Reader)
    if call.name not in (*FORMATS, "load", "table", "jdbc"):
        return reader.with_options(run, call)
    options = reader.options | {key.lower(): value for key, value in call.kwargs.items()}
    if call.name in FORMATS:
        options["format"] = Text(call.name)
    return _read(run, call, Reader(options=options))


def _read(run: Execution, call: Call, reader: Reader) -> Value:
    sources, is_path = _sources(call, reader)
    has_one_schema = not is_path or known(reader.first_of("format")) == "delta"
    idle = ["path", "mergeschema"] if has_one_schema else ["path"]
    bearing = reader.bearing(*_NAMING, *idle)
    more = _positional_options(call)
    unknown = digest_of(Map(bearing), *more) if bearing or more else ""
    api = api_of_run(run)

    def read(source: Value) -> Value:
        if is_path:
            return rows.scan(run, source, call.site, is_path=True, api=api, unknown=unknown)
        plan = plan_of(as_api(_table(run, call, source), api, call.site))
        return planned(replace(plan, assumes=plan.assumes | {unknown}) if unknown else plan, call.site)

    first, *others = (spread(each, read) for each in sources)
    for frame in within(Frame, *others):
        first = planned(steps.combine(plan_of(within(Frame, first)[0]), "union all by name", plan_of(frame)), call.site)
    return first


def _sources(call: Call, reader: Reader) -> tuple[list[Value], bool]:
    """One table or some paths, and whether they are paths."""
    if name := table_argument(call, is_table=call.name == "table") or reader.first_of(*_NAMING):
        return [name], False
    paths = flattened(call.args if call.name == "parquet" else call.args[:1]) or [reader.first_of("path") or Opaque()]
    if as_text(reader.first_of("format") or Text("")).text in ("bigquery", "snowflake", "iceberg"):
        return paths[:1], False
    return paths, True


def table_argument(call: Call, is_table: bool) -> Value | None:
    """The name that a reader's or a writer's last call is given by position. `jdbc` takes a URL before it."""
    if call.name == "jdbc":
        return call.arg(1)
    return call.arg(0) if is_table else None


def _positional_options(call: Call) -> list[Value]:
    """Those that decide what is read. `parquet` takes only paths, and of `jdbc`'s only the predicates choose rows."""
    if call.name == "parquet":
        return []
    if call.name == "jdbc":
        predicates = call.arg(6)
        return [predicates] if predicates else []
    return call.args[1:]


def _table(run: Execution, call: Call, name: Value) -> Frame:
    """Or a query, which a reader of another database takes in brackets."""
    if isinstance(name, Text) and (inner := re.fullmatch(r"(?s)\s*\((.*)\)[\w\s]*", name.text)):
        name = replace(name, text=inner[1])
    if isinstance(name, Text) and name.text.lower().startswith("live."):  # a table of the same declarative pipeline
        name = replace(name, text=name.text.partition(".")[2])
    plain = replace(call, args=[name], kwargs={})
    found = storage.statements(run, plain, name) if storage.holds_sql(name) else storage.named_table(run, plain, name)
    return found if isinstance(found, Frame) else rows.scan(run, opaque(name), call.site)


def _is_session(call: Call) -> bool:
    if call.library in _NO_SESSION:
        return False
    return bool(re.search(r"(?i)spark|session|sqlcontext|^dbt\.", f"{call.path} {call.spelled}"))


@translations(".table")
def _session_table(run: Execution, call: Call) -> Value | None:
    return _reader_method(run, replace(call, receiver=Reader())) if _is_session(call) and call.given else None


def tagged(run: Execution, call: Call, frame: Frame) -> Frame:
    """What a session gives is a DataFrame of its own library."""
    return adopted(run, frame, call.site) if call.name in ("sql", "ref", "source") and _is_session(call) else frame


@translations(".createDataFrame .create_dataframe .range")
def _made(run: Execution, call: Call) -> Value | None:
    data, api = call.arg(0, "data") or Const(None), api_of_run(run)
    if call.name == "range" and not _is_session(call):
        return None
    if isinstance(data, Frame) and len(call.given) == 1:
        return as_api(data, api, call.site)
    if frames := within(Frame, data):
        plans = [plan_of(each, rows.DIALECTS[api]) for each in frames]
        return planned(steps.unknown(plans, "python", digest_of(*call.given), api), call.site)
    if isinstance(data, Opaque) and foreign_source(data):
        return adopted(run, opaque(Seq(call.given)), call.site)
    text = f"select * from {OPAQUE_PREFIX}values('{digest_of(Seq(call.args), Map(call.kwargs))}')"
    schema = call.arg(1, "schema")
    listed = strings(schema) if isinstance(schema, Seq) else None
    names = ["id"] if call.name == "range" else listed
    return planned(Plan((text,), rows.DIALECTS[api], api, tuple(names or ())), call.site)


@translations(
    ".conf.set .conf.unset .setConf .builder.*.config .builder.*.configs .SparkConf.*.set .SparkConf.*.setAll"
)
def _set(run: Execution, call: Call) -> None:
    several = call.arg(0 if call.name in ("configs", "setAll") else None, "map", "pairs")
    given = dict(pairs.items) if several and (pairs := pairs_of(several)) else {}
    if not several and (name := call.arg(0, "key")):
        given[as_text(name).text] = call.arg(1, "value") or Const(None)
    for key, value in given.items():
        if re.search(sql_runs.ALTERS_VALUES, key.lower()):
            run.approximated(key, digest_of(_as_sent(value)), *run.guards)
        if call.name == "unset":
            run.state(Settings).pop(key, None)
        elif not run.doubts:
            run.state(Settings)[key] = value


@translations(".StructField")
def _field(run: Execution, call: Call) -> Value:
    """One spelling for each field, and without its metadata, which is mostly a comment."""
    parts = [call.arg(0, "name"), call.arg(1, "dataType"), call.arg(2, "nullable") or Const(True)]
    return replace(call, args=[each or Const(None) for each in parts], kwargs={}).constructed()


@translations(".setCurrentCatalog .setCurrentDatabase .use_database .use_schema")
def _use(run: Execution, call: Call) -> None:
    run.approximated(digest_of(call.name, *call.given), *run.guards)


@translations(".conf.get")
def _get(run: Execution, call: Call) -> Value:
    key = call.arg(0, "key") or Opaque()
    return run.state(Settings).get(as_text(key).text) or run.setting(key, call.arg(1, "default"))
