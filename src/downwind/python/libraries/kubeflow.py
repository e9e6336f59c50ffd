"""Kubeflow Pipelines, which Vertex AI runs. A task hands the next one files, under the names of its outputs."""

import ast
from collections import Counter
from dataclasses import replace
from functools import partial

from downwind.python.effects import commands, storage
from downwind.python.execution import Execution, Step
from downwind.python.registry import calls, decorators, packages
from downwind.python.syntax import last_name
from downwind.python.values.basic import Call, Func, Map, Opaque, Text, Value
from downwind.python.values.operators import elements

packages.update({"kfp", "google_cloud_pipeline_components"})

calls.add(partial(storage.run_query, dialect="bigquery"), ".BigqueryQueryJobOp")


class _Artifacts(Counter[str]):
    """How often each output has been given a path. A component that is used twice has other files each time."""

    def path_for(self, component: str, output: str) -> Text:
        name = f"{component}_{output}"
        self[name] += 1
        return Text(name if self[name] == 1 else f"{name}_{self[name]}")


@decorators("kfp.*.pipeline")
def _pipeline(run: Execution, function: Func, decorator: Opaque) -> None:
    run.steps[function.name] = Step([function.name], partial(run.call, function, [], {}, function.site))


@decorators("kfp.*.component kfp.*.container_component")
def _component(run: Execution, function: Func, decorator: Opaque) -> None:
    function.decorated = Opaque("kfp.component", decorator.digest, made=True, args=[replace(function)])


@calls("kfp.component.__call__")
def _task(run: Execution, call: Call) -> Value | None:
    if not (isinstance(call.receiver, Opaque) and isinstance(function := call.receiver.args[0], Func)):
        return None
    given, outputs = dict(call.kwargs), dict[str, Value]()
    for parameter in (*function.node.args.args, *function.node.args.kwonlyargs):
        name, kind = parameter.arg, _kind(parameter.annotation)
        if kind in ("Output", "OutputPath"):
            path = run.state(_Artifacts).path_for(function.name, name)
            given[name] = outputs[name] = Opaque("kfp.Artifact", path.digest, attrs={"path": path, "uri": path})
        if kind in ("InputPath", "OutputPath") and isinstance(artifact := given.get(name), Opaque):
            given[name] = artifact.attrs.get("path", artifact)
    returned = run.call(function, call.args, given, call.site)
    only = next(iter(outputs.values())) if len(outputs) == 1 else returned
    attrs = {"outputs": Map({"Output": returned} | outputs, open=True), "output": only}
    return Opaque("kfp.task", call.digest, made=True, attrs=attrs)


def _kind(annotation: ast.expr | None) -> str:
    """`Output` of `Output[Dataset]`, and `OutputPath` of `OutputPath("CSV")`."""
    match annotation:
        case ast.Subscript(value=kind) | ast.Call(func=kind):
            return last_name(kind)
    return ""


@calls("kfp.task.after kfp.task.set_* kfp.task.add_*")
def _configured(run: Execution, call: Call) -> Value | None:
    return call.receiver


@calls("kfp.*.ContainerSpec")
def _container(run: Execution, call: Call) -> None:
    parts = filter(None, (call.arg(1, "command"), call.arg(2, "args")))
    commands.run_command(run, [word for part in parts for word in elements(part).items], call.site)
