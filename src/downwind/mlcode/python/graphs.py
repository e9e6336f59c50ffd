"""Functions that a framework calls: dbt models, Dagster assets, Kedro nodes, and commands."""

import posixpath
from dataclasses import replace

from downwind.mlcode.python import learning, queries, storage
from downwind.mlcode.python.events import Scoring
from downwind.mlcode.python.frames import Frame, FrameSource, origins_in, read, scorings_in
from downwind.mlcode.python.operators import item, names_in
from downwind.mlcode.python.repository import nearest
from downwind.mlcode.python.run import Execution, ExecutionStep
from downwind.mlcode.python.values import (
    Call,
    Const,
    Func,
    Map,
    Seq,
    Text,
    Thing,
    Value,
    known,
    mark_of,
    settable,
    within,
)
from downwind.mlcode.records import Site
from downwind.project.files import stem

_ASSETS = ("asset", "multi_asset")


def declare(run: Execution, function: Func) -> None:
    if asset := function.decorator(*_ASSETS):
        name = known(asset.kwargs.get("name")) or function.name
        run.steps[name] = ExecutionStep(function, {}, [name])


def call(run: Execution, call: Call) -> Value | None:
    first = call.arg(0, "func", "value")
    if call.library == "dagster" and call.name in ("Output", "MaterializeResult"):
        return call.arg(0, "value") if call.name == "Output" else call.arg(None, "value")
    if call.library == "kedro" and call.name.lower() == "node" and isinstance(first, Func):
        given = call.arg(1, "inputs")
        outputs = [name.text for name in names_in(call.arg(2, "outputs")) or ()] or [first.name]
        inputs: list[str] | dict[str, str] = [name.text for name in names_in(given) or ()]
        if isinstance(given, Map):
            inputs = {key: known(value) or "" for key, value in given.items.items()}
        run.steps |= dict.fromkeys(outputs, ExecutionStep(first, inputs, outputs))
        return Const(None)
    if call.name in ("model_validate", "parse_obj") and isinstance(first, Map) and call.receiver:
        return run.call(call.receiver, [], first.items, call.site)
    return None


def injected(run: Execution, function: Func) -> dict[str, Value]:
    """The arguments that a command gets from its decorators."""
    given: dict[str, Value] = {}
    for decorator in function.decorators:
        if decorator.name in ("option", "argument") and (flags := names_in(Seq(decorator.args))):
            spelled = min((flag.text for flag in flags), key=lambda flag: (flag.startswith("-"), -len(flag)))
            name = spelled.lstrip("-").replace("-", "_")
            given[name] = settable(decorator.kwargs.get("default"), name)
        elif decorator.path == "hydra.main" and function.node.args.args:
            folder, name = (known(decorator.kwargs.get(key)) or "" for key in ("config_path", "config_name"))
            wanted = posixpath.join(folder, name.removesuffix(".yaml") + ".yaml")
            for path in run.repository.locate(wanted, function.scope.path):
                given[function.node.args.args[0].arg] = _hydra(run, path)
    return given


def _hydra(run: Execution, path: str) -> Value:
    settings = run.settings(path)
    if isinstance(settings, Map) and isinstance(defaults := settings.items.get("defaults"), Seq):
        for group, name in (pair for each in defaults.items if isinstance(each, Map) for pair in each.items.items()):
            for found in run.repository.locate(f"{group}/{known(name)}.yaml", path):
                settings.items.setdefault(group, run.settings(found))
    return settings


def is_dbt_model(function: Func) -> bool:
    return function.name == "model" and [each.arg for each in function.node.args.args][:1] == ["dbt"]


def run_dbt_model(run: Execution, function: Func) -> None:
    site = _site(function)
    run.step = run.node = name = stem(site.path)
    result = run.call(function, [Thing("dbt", "dbt"), Thing("session", "session")], {}, site)
    for scoring in scorings_in(result):
        scoring.write(name, site, mark_of(result))
    run.step = run.node = None


def result_of(run: Execution, name: str) -> Value:
    """What the step that makes `name` returns, after the steps before it."""
    if name not in run.results:
        step = run.steps[name]
        run.results |= {output: Thing() for output in step.outputs}  # ends a circle
        asset = step.function.decorator(*_ASSETS)
        result = _run_asset(run, name, step.function, asset) if asset else _run_node(run, step)
        for index, output in enumerate(step.outputs):
            run.results[output] = item(result, Const(index)) if len(step.outputs) > 1 else result
            if not asset and (written := known(item(_kedro(run, "catalog", output), Text("table_name")))):
                _write(run.results[output], written, _site(step.function))
    result = run.results[name]
    return replace(result) if isinstance(result, Frame) else result


def _site(function: Func) -> Site:
    return Site(function.scope.path, function.node.lineno)


def _write(result: Value, table: str, site: Site) -> None:
    for scoring in scorings_in(result) if queries.table_name(table) else ():
        scoring.write(table, site, mark_of(result))


def _run_asset(run: Execution, name: str, function: Func, asset: Thing) -> Value:
    ins = asset.kwargs.get("ins")
    declared = ins.items if isinstance(ins, Map) else {}
    given: dict[str, Value] = {}
    for parameter in function.node.args.args:
        annotation = getattr(parameter.annotation, "id", None) or getattr(parameter.annotation, "attr", "")
        is_resource = parameter.arg in ("context", "config", "_") or "Resource" in annotation
        if parameter.arg in declared or not is_resource:
            site = Site(function.scope.path, parameter.lineno)
            given[parameter.arg] = _asset_input(run, _asset_key(parameter.arg, declared.get(parameter.arg)), site)
    fits, scorings, outer, run.step = len(run.fits), len(run.scorings), run.step, name
    result = run.call(function, [], given, _site(function))
    models = learning.models_in(*given.values())
    if (fits, scorings) == (len(run.fits), len(run.scorings)) and models and (frames := within(Frame, *given.values())):
        # It is given a model and data, so it scores, if only by arithmetic on the model's coefficients.
        run.scorings.append(Scoring(models[0], run.place(_site(function)), origins_in(*frames), mark_of(*frames)))
    run.step = outer
    if not learning.models_in(result):
        _write(result, name, _site(function))
    return result


def _asset_key(parameter: str, declared: Value | None) -> list[str]:
    if not isinstance(declared, Thing):
        return [parameter]
    key = [text.text for text in within(Text, declared.kwargs.get("key"), *declared.args[:1])]
    return key or [*(text.text for text in within(Text, declared.kwargs.get("key_prefix"))), parameter]


def _asset_input(run: Execution, key: list[str], site: Site) -> Value:
    name = key[-1]
    if name not in run.steps and name.isidentifier():
        for path in run.repository.neighbours(site.path, rf"def {name}\(")[:3]:
            run.module(path)
    if name in run.steps:
        made = result_of(run, name)
        if learning.models_in(made) or any(not origin.source.is_file for origin in origins_in(made)):
            return made
    # The prefix of a key is often a schema, but nothing says so.
    return storage.table(Text(name), site)


def _run_node(run: Execution, step: ExecutionStep) -> Value:
    site = _site(step.function)
    if isinstance(step.inputs, dict):
        return run.call(step.function, [], {key: _dataset(run, name, site) for key, name in step.inputs.items()}, site)
    return run.call(step.function, [_dataset(run, name, site) for name in step.inputs], {}, site)


def _dataset(run: Execution, name: str, site: Site) -> Value:
    if name.startswith("params:"):
        first, *rest = name.removeprefix("params:").split(".")
        value = _kedro(run, "parameters", first)
        for key in rest:
            value = item(value, Text(key))
        return value
    if name not in run.steps:
        for path in run.repository.neighbours(run.script, r"def create_pipeline\("):
            if (create := run.module(path).find("create_pipeline")) and path not in run.helpers:
                run.helpers[path] = None
                run.call(create, [], {}, site)
    if name in run.steps:
        return result_of(run, name)
    entry = _kedro(run, "catalog", name)
    given = entry.items if isinstance(entry, Map) else {}
    if isinstance(sql := given.get("sql"), Text):
        return storage.call(run, Call("read_sql", None, [sql], {}, sql.site or site, run.module(run.script))) or entry
    if isinstance(table := given.get("table_name") or given.get("table"), Text):
        schema = known(item(given.get("load_args", Map({})), Text("schema")))
        schema = schema or known(given.get("dataset")) or known(given.get("schema")) or known(given.get("database"))
        return storage.table(Text(f"{schema}.{table.text}") if schema else table, table.site or site)
    return read(FrameSource(site, is_file=True), name)


def _kedro(run: Execution, kind: str, key: str) -> Value:
    """An entry of the catalog, or a parameter."""
    paths = [path for path in run.repository.paths if "conf/" in path and path.endswith((".yml", ".yaml"))]
    for path in nearest((path for path in paths if kind in path.partition("conf/")[2]), run.script)[:20]:
        settings = run.repository.settings(path)
        if isinstance(settings, Map) and key in settings.items:
            run.opened[path] = None
            return settings.items[key]
    return Thing(key, key)
