"""Kedro's pipelines, whose nodes pass data by the names of its catalog."""

from functools import partial

from downwind.python.effects import steps, storage
from downwind.python.events import Read
from downwind.python.execution import Execution, Step
from downwind.python.registry import calls, entry_points, packages
from downwind.python.source.codebase import nearest
from downwind.python.values.basic import Call, Const, Func, Map, Opaque, Text, Value, digest_of, known
from downwind.python.values.frames import read
from downwind.python.values.operators import item, names_in
from downwind.repository.sites import Site

packages.add("kedro")


@entry_points("create_pipeline")
def _create_pipeline(run: Execution, function: Func) -> None:
    if "kedro" in run.repository.files.legible(function.site.path):
        run.call(function, [], {}, function.site)


@calls("kedro.*.node kedro.*.Node")
def _declare(run: Execution, call: Call) -> Value | None:
    if not isinstance(function := call.arg(0, "func"), Func):
        return None
    outputs = [name.text for name in names_in(call.arg(2, "outputs")) or ()] or [function.name]
    step = Step(outputs, partial(_run_node, run, function, call.arg(1, "inputs"), outputs))
    run.steps |= dict.fromkeys(outputs, step)
    return Const(None)


def _run_node(run: Execution, function: Func, given: Value | None, outputs: list[str]) -> Value:
    site = function.site
    by_name = given.items if isinstance(given, Map) else {}
    args = [_dataset(run, name.text, site) for name in names_in(given) or ()]
    result = run.call(
        function, args, {key: _dataset(run, known(name) or "", site) for key, name in by_name.items()}, site
    )
    for output, value in steps.by_output(outputs, result).items():
        if table := known(item(_entry(run, "catalog", output), Text("table_name"))):
            storage.record_write(run, table, site, value)
    return result


def _dataset(run: Execution, name: str, site: Site) -> Value:
    if name.startswith("params:"):
        first, *rest = name.removeprefix("params:").split(".")
        value = _entry(run, "parameters", first)
        for key in rest:
            value = item(value, Text(key))
        return value
    if name not in run.steps:
        for path in run.repository.neighbours(run.script, r"def create_pipeline\("):
            if (create := run.module(path).find("create_pipeline")) and path not in run.helpers:
                run.helpers[path] = None
                run.call(create, [], {}, site)
    if name in run.steps:
        return steps.result_of(run, name)
    entry = _entry(run, "catalog", name)
    given = entry.items if isinstance(entry, Map) else {}
    load_args = given.get("load_args", Map({}))
    conversions = digest_of(load_args) if "load_args" in given else ""
    if isinstance(sql := given.get("sql"), Text):
        keywords = load_args.items if isinstance(load_args, Map) else {}
        call = Call("read_sql", None, [sql], keywords, sql.site or site, run.module(run.script))
        return storage.statements(run, call, sql)
    if isinstance(table := given.get("table_name") or given.get("table"), Text):
        schema = known(item(load_args, Text("schema")))
        schema = schema or known(given.get("dataset")) or known(given.get("schema")) or known(given.get("database"))
        return storage.table(run, Text(f"{schema}.{table.text}") if schema else table, table.site or site, conversions)
    return read(Read(site, is_file=True), name + conversions)


def _entry(run: Execution, kind: str, key: str) -> Value:
    """An entry of the catalog, or a parameter."""
    paths = [path for path in run.repository.paths if "conf/" in path and path.endswith((".yml", ".yaml"))]
    for path in nearest((path for path in paths if kind in path.partition("conf/")[2]), run.script)[:20]:
        settings = run.repository.settings(path)
        if isinstance(settings, Map) and key in settings.items:
            run.opened[path] = None
            return settings.items[key]
    return Opaque(key, key)
