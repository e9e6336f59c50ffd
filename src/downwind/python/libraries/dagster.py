"""Dagster's assets. Each reads the assets that its parameters name, and writes the table of its own name."""

import ast
import posixpath
from functools import partial

from downwind.python.effects import learning, steps, storage
from downwind.python.events import LIKELY_SCHEMA, Prediction
from downwind.python.execution import Execution, Step
from downwind.python.registry import calls, decorators, packages
from downwind.python.values.basic import (
    Call,
    Class,
    Func,
    Map,
    Namespace,
    Opaque,
    Seq,
    Text,
    Value,
    digest_of,
    known,
    within,
)
from downwind.python.values.frames import Frame, origins_in
from downwind.repository.sites import Site

packages.add("dagster")

_STORING = ("config", "io_manager_key", "key_prefix", "partition_expr", "partitions_def", "schema")


@decorators(".asset .graph_asset .multi_asset")
def _declare(run: Execution, function: Func, asset: Opaque) -> None:
    name = known(asset.kwargs.get("name")) or function.name
    run.steps[name] = Step([name], partial(_run_asset, run, name, function, asset))


@decorators("dagster.*.op")
def _give_context(run: Execution, function: Func, op: Opaque) -> None:
    """A graph calls an op without it."""
    if [each.arg for each in function.node.args.args[:1]] == ["context"]:
        function.bound = Opaque("context", "context")


@calls("dagster.*.load_assets_from_modules dagster.*.load_assets_from_package_module")
def _load(run: Execution, call: Call) -> None:
    for module in within(Namespace, *call.given):
        is_whole = call.name.endswith("package_module")
        for path in run.repository.files.under(posixpath.dirname(module.path)) if is_whole else [module.path]:
            if path.endswith(".py"):
                run.module(path)


@calls("dagster.*.Output dagster.*.MaterializeResult")
def _result(run: Execution, call: Call) -> Value | None:
    return call.arg(0 if call.name == "Output" else None, "value")


def _run_asset(run: Execution, name: str, function: Func, asset: Opaque) -> Value:
    ins = asset.kwargs.get("ins")
    declared = ins.items if isinstance(ins, Map) else {}
    given: dict[str, Value] = {}
    for parameter in function.node.args.args:
        if parameter.arg in declared or not _is_resource(parameter, function):
            site = Site(function.scope.path, parameter.lineno)
            given[parameter.arg] = _asset_input(run, _asset_key(parameter.arg, declared.get(parameter.arg)), site)
    counts = len(run.events.fits), len(run.events.predictions)
    outer, run.step = run.step, name
    result = run.call(function, [], given, function.site)
    models = learning.models_in(*given.values())
    fits_or_predicts = counts != (len(run.events.fits), len(run.events.predictions))
    if models and not fits_or_predicts and (frames := within(Frame, *given.values())):
        # It is given a model and data, so it scores, if only by arithmetic on the model's coefficients.
        run.events.predictions.append(
            Prediction(models[0], run.place(function.site), origins_in(*frames), digest_of(*frames))
        )
    run.step = outer
    if not learning.models_in(result):
        storage.record_write(run, name, function.site, result, settings=_storing(asset))
    elif asset.name != "multi_asset":  # whose other outputs may be tables
        run.events.no_writes.append(function.site)
    return result


def _is_resource(parameter: ast.arg, function: Func) -> bool:
    """Or a run's context or settings: whatever Dagster gives an asset besides other assets."""
    annotation = ast.unparse(parameter.annotation) if parameter.annotation else ""
    kind = function.scope.find(annotation)
    bases = kind.foreign_bases() if isinstance(kind, Class) else []
    is_typed = any("Resource" in name or name.endswith(".Config") for name in (annotation, *bases))
    return is_typed or parameter.arg in ("context", "config", "_")


def _storing(asset: Opaque) -> dict[str, str]:
    """What decides where its rows go and which of them a run replaces, and the `config` of a graph's ops."""
    metadata = asset.kwargs.get("metadata")
    stated = asset.kwargs | (metadata.items if isinstance(metadata, Map) else {})
    settings = {key: digest_of(stated[key]) for key in _STORING if key in stated}
    prefix = stated.get("schema") or stated.get("key_prefix")
    last = known(prefix.items[-1] if isinstance(prefix, Seq) and prefix.items else prefix)
    return settings | {LIKELY_SCHEMA: last} if last else settings


def _asset_key(parameter: str, declared: Value | None) -> list[str]:
    if not isinstance(declared, Opaque):
        return [parameter]
    key = [text.text for text in within(Text, declared.kwargs.get("key"), *declared.args[:1])]
    return key or [*(text.text for text in within(Text, declared.kwargs.get("key_prefix"))), parameter]


def _asset_input(run: Execution, key: list[str], site: Site) -> Value:
    name = key[-1]
    if name not in run.steps and name.isidentifier():
        for path in run.repository.neighbours(site.path, rf"def {name}\(")[:3]:
            run.module(path)
    if name in run.steps:
        made = steps.result_of(run, name)
        if learning.models_in(made) or any(not origin.source.is_file for origin in origins_in(made)):
            return made
    # The prefix of a key is often a schema, but nothing says so.
    return storage.table(run, Text(name), site)
