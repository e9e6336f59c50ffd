"""`df.write`, `df.writeStream` and `df.writeTo`."""

from dataclasses import dataclass, replace

from downwind.python.effects import rows, sql_runs
from downwind.python.events import Mode
from downwind.python.execution import Execution
from downwind.python.plans import steps, terms
from downwind.python.plans.order import Order, Task
from downwind.python.plans.plan import Plan
from downwind.python.registry import translations
from downwind.python.translations.columns import flattened
from downwind.python.translations.containers import strings
from downwind.python.translations.frames import verb
from downwind.python.translations.readers import FORMATS, Options, table_argument
from downwind.python.values.basic import Call, Const, Opaque, Seq, Text, Value, as_text, digest_of, joined, known, truth
from downwind.python.values.frames import Frame
from downwind.python.values.planned import plan_of, planned

_TO_A_TABLE = ("saveAsTable", "save_as_table", "insertInto", "toTable", "table")
_OF_WRITE_TO = {
    **dict.fromkeys(("create", "replace", "createOrReplace"), Mode.REPLACE),
    **dict.fromkeys(("overwrite", "overwritePartitions"), Mode.MERGE),
    "append": Mode.APPEND,
}
_MODES = {
    **dict.fromkeys(("overwrite", "complete", "truncate", "error", "errorifexists"), Mode.REPLACE),
    "append": Mode.APPEND,
}
_FAILING = ("error", "errorifexists", "create")  # if the table is there
_NAMING = ("name", "tablename", "table_name", "dbtable", "table", "writeto")
# How the rows are laid out, and when a stream looks for more.
_LAYOUT = (
    *("partitionby", "partitionedby", "bucketby", "sortby", "clusterby", "clustering_keys", "using", "tableproperty"),
    *("format", "trigger", "once", "availablenow", "processingtime", "queryname", "comment", "url", "properties"),
    *("mergeschema", "usermetadata", "copy_grants", "statement_params", "change_tracking", "enable_schema_evolution"),
)


@dataclass(eq=False)
class Writer(Options):
    frame: Frame
    is_stream: bool = False

    def parts(self) -> list[Value]:
        return [self.frame, *super().parts()]


@verb("writeTo")
def _write_to(run: Execution, call: Call, plan: Plan) -> Value:
    return Writer(planned(plan, call.site), options={"writeto": call.arg(0, "table") or Opaque()})


@verb("create_or_replace_view createOrReplaceView create_or_replace_dynamic_table")
def _write_view(run: Execution, call: Call, plan: Plan) -> Value:
    rows.write(run, dotted(call.arg(0, "name")), call.site, planned(plan, call.site))
    return Const(None)


def dotted(name: Value | None) -> Value | None:
    """Snowpark takes a name in parts too."""
    return joined(Text("."), name.items) if isinstance(name, Seq) else name


@translations(".*", on=Writer)
def _method(run: Execution, call: Call) -> Value:
    writer = call.receiver
    assert isinstance(writer, Writer)
    is_last = call.name in (*_TO_A_TABLE, *FORMATS, "save", "start", "jdbc", "copy_into_location")
    if not is_last and not (call.name in _OF_WRITE_TO and "writeto" in writer.options):
        if call.discarded and call.name.lower() not in (*_LAYOUT, "mode", "option", "options"):  # it may write
            run.events.unfollowed.append(call.site)
        return writer.with_options(run, call)
    options = writer.options | {key.lower(): value for key, value in call.kwargs.items()}
    order = run.state(Order)
    with order.within(Task() if writer.is_stream else order.task):  # a stream runs beside the rest
        if each_batch := options.get("foreachbatch"):
            run.events.no_writes.append(call.site)
            run.call(each_batch, [_batch(call, writer.frame, options), Opaque(digest="batch")], {}, call.site)
        else:
            _write(run, call, replace(writer, options=options))
    return Opaque(digest=call.name, made=True)


def _batch(call: Call, stream: Frame, options: dict[str, Value]) -> Frame:
    """The output mode decides which rows of an aggregate each batch holds."""
    mode = as_text(options.get("outputmode") or Text("append")).digest.lower()
    if mode == Text("append").digest:
        return stream
    return planned(steps.some_rows(plan_of(stream), "batch", digest_of(mode)), call.site)


def _write(run: Execution, call: Call, writer: Writer) -> None:
    options = writer.options
    kind = as_text(options.get("format") or Text("")).text
    if kind in ("console", "noop", "memory"):
        run.events.no_writes.append(call.site)
        return
    is_table = call.name in _TO_A_TABLE or kind in ("bigquery", "iceberg")
    name = dotted(table_argument(call, is_table) or writer.first_of(*_NAMING))
    target = name or call.arg(0) or options.get("path")
    mode = _mode(call, writer)
    mode_options = () if mode is None else ("mode", "outputmode")  # one that is not understood is a setting
    lasting_type = ["table_type"] if known(options.get("table_type")) in ("", "transient") else []
    bearing = writer.bearing(*_NAMING, *_LAYOUT, "path", "overwrite", *mode_options, *lasting_type)
    settings = {
        key: as_text(value).text if key == "replacewhere" and strings(value) else digest_of(value)
        for key, value in bearing.items()
    }
    plan = plan_of(writer.frame)
    if _mode_word(call, writer) in _FAILING and target and as_text(target).known:  # else each run may have its own
        settings[rows.ONLY_IF_NEW] = "yes"
    by_session = run.state(sql_runs.Settings).get("spark.sql.sources.partitionOverwriteMode")
    if "partitionoverwritemode" in options or (by_session and mode is Mode.REPLACE and known(by_session) != "static"):
        settings["partitions"] = digest_of(*flattened([options.get("partitionby") or Seq([])]))
    if call.name in ("csv", "json") and (formatting := call.args[3:]):  # after the path, the mode and the compression
        settings["formatting"] = digest_of(*formatting)
    if call.name == "insertInto":
        settings["order of columns"] = ", ".join(plan.names)
    if call.name == "overwrite":
        plan = steps.where(plan, terms.opaque("overwrite", digest_of(*call.given)))
    is_partial = "replacewhere" in options or "partitionoverwritemode" in options
    mode = Mode.MERGE if is_partial or mode is None else mode
    rows.write(run, target, call.site, planned(plan, call.site), mode, is_path=name is None, settings=settings)


def _mode(call: Call, writer: Writer) -> Mode | None:
    """None if it is not known, or is none of the plain ones."""
    if call.name in _OF_WRITE_TO:
        return _OF_WRITE_TO[call.name]
    if call.name == "insertInto" and (flag := call.arg(1, "overwrite")):
        return {True: Mode.REPLACE, False: Mode.APPEND, None: None}[truth(flag)]
    return _MODES.get(_mode_word(call, writer))


def _mode_word(call: Call, writer: Writer) -> str:
    if call.name in _OF_WRITE_TO:
        return call.name
    position = 2 if call.name in ("save", "saveAsTable", "jdbc") else 1
    default = "append" if writer.is_stream or call.name == "insertInto" else "error"
    given = call.arg(position) or writer.options.get("outputmode" if writer.is_stream else "mode") or Text(default)
    return (strings(given) or [""])[0].lower()
