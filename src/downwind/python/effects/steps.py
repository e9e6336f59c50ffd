"""The steps of an orchestrator's graph. Each runs once, when its result is first needed."""

from dataclasses import replace

from downwind.python.execution import Execution
from downwind.python.values.basic import Const, Opaque, Value
from downwind.python.values.frames import Frame
from downwind.python.values.operators import item


def result_of(run: Execution, name: str) -> Value:
    """What the step that makes `name` returns, after the steps before it."""
    if name not in run.results:
        step = run.steps[name]
        run.results |= {output: Opaque() for output in step.outputs}  # ends a circle
        run.results |= by_output(step.outputs, step.run())
    result = run.results[name]
    return replace(result) if isinstance(result, Frame) else result


def by_output(outputs: list[str], result: Value) -> dict[str, Value]:
    return {name: item(result, Const(at)) if len(outputs) > 1 else result for at, name in enumerate(outputs)}
