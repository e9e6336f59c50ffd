"""A user's function is an opaque function of its arguments, named by what its body means."""

from dataclasses import dataclass, field

from downwind.python.execution import Execution
from downwind.python.plans import terms
from downwind.python.registry import translations
from downwind.python.translations import columns
from downwind.python.translations.containers import strings
from downwind.python.values.basic import Call, Func, Instance, Map, Opaque, Seq, Value, hashed, opaque
from downwind.python.values.planned import Column, plan_of

MAKERS = ("udf", "pandas_udf", "arrow_udf")


@dataclass(eq=False)
class Udf(Value):
    """With no `function` yet, it is a decorator. Its body is read when it is used, as it may use later definitions."""

    function: Value | None
    settings: list[Value] = field(default_factory=list)

    def parts(self) -> list[Value]:
        return [*filter(None, [self.function]), *self.settings]


@translations(" ".join(MAKERS))
def made(run: Execution, call: Call) -> Udf:
    first = call.arg(0, "f", "func")
    is_function = isinstance(first, Func | Instance) or (isinstance(first, Opaque) and not first.name.endswith("Type"))
    settings = [each for each in call.given if not (is_function and each is first)]
    return Udf(first if is_function else None, settings)


@translations(".__call__", on=Udf)
def _called(run: Execution, call: Call) -> Value:
    udf = call.receiver
    assert isinstance(udf, Udf)
    if udf.function is None:
        return Udf(call.arg(0), udf.settings)
    digest, frames = run.meaning(udf.function, *udf.settings)
    arguments = [*map(columns.column_of, columns.flattened(call.given))]
    data = [terms.rows_of(plan_of(frame)) for frame in frames]
    return Column(terms.opaque(f"udf_{hashed(digest, *call.kwargs)[:12]}", "", *arguments, *data))


@translations(".asNondeterministic", on=Udf)
def _same(run: Execution, call: Call) -> Value | None:
    return call.receiver


@translations(".udf.register")
def _register(run: Execution, call: Call) -> Value:
    """SQL may call it by its name from now on, and which SQL does is not looked into."""
    run.approximated(run.meaning(Seq(call.args), Map(call.kwargs))[0])
    function = call.arg(1, "f") if strings(call.arg(0, "name")) and "func" not in call.kwargs else call.arg(0, "func")
    return function if isinstance(function, Udf) else Udf(function or opaque(call.digest))


@translations(".spark_udf")
def _of_a_model(run: Execution, call: Call) -> Value:
    return Udf(opaque(Seq(call.args[1:]), Map(call.kwargs)))
