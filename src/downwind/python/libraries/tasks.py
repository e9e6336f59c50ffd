"""The tasks of Prefect and of Airflow's TaskFlow. A future stands for the value that its function gives."""

from collections.abc import Iterable, Sequence
from itertools import cycle, islice, product
from math import prod

from downwind.python.execution import Execution
from downwind.python.registry import calls
from downwind.python.values.basic import Call, Const, Func, Map, Opaque, Seq, Text, Value, digest_of
from downwind.python.values.frames import derived
from downwind.python.values.merging import merged
from downwind.python.values.operators import elements

_MAX_TURNS = 12  # past which a mapped task is followed once, for all its items together


@calls(".override .with_options")
def _configured(run: Execution, call: Call) -> Value | None:
    return call.receiver if isinstance(call.receiver, Func) else None


@calls(".submit .fn")
def _start(run: Execution, call: Call) -> Value | None:
    if not isinstance(call.receiver, Func):
        return None
    given = {key: value for key, value in call.kwargs.items() if key != "wait_for"}
    return run.call(call.receiver, call.args, given, call.site)


@calls(".result")
def _result(run: Execution, call: Call) -> Value | None:
    return call.receiver if isinstance(call.receiver, Seq | Map) else None


@calls(".partial")
def _partial(run: Execution, call: Call) -> Value | None:
    """The arguments that Airflow gives to each run of a task, or of an operator."""
    task = call.receiver
    if not (isinstance(task, Func) or (isinstance(task, Opaque) and task.name.endswith("Operator"))):
        return None
    return Opaque("functools.partial", call.digest, made=True, args=[task], kwargs=call.kwargs)


@calls(".expand .expand_kwargs .map")
def _map(run: Execution, call: Call) -> Value | None:
    """Airflow runs a task for each combination of the items, and Prefect for each place in the lists."""
    task = call.receiver
    is_partial = isinstance(task, Opaque) and task.path == "functools.partial"
    if run.translates or not task or not (isinstance(task, Func) or is_partial):
        return None
    kwargs = {key: value for key, value in call.kwargs.items() if key not in ("wait_for", "return_state")}
    given = [*call.args, *kwargs.values()]
    lists = [_items(each) for each in given]
    lengths = [len(each.items) for each in lists]
    turns = prod(lengths) if call.name == "expand" else max(lengths, default=0)
    is_open = any(each.open for each in lists) or not 0 < turns <= _MAX_TURNS
    rows: Iterable[Sequence[Value]]
    if is_open:
        rows = [[merged(each.items, digest_of(each)) for each in lists]]
    elif call.name == "expand":
        rows = product(*(each.items for each in lists))
    else:
        rows = islice(zip(*(cycle(each.items) for each in lists), strict=False), turns)
    results = []
    for row in rows:
        args, named = list(row[: len(call.args)]), dict(zip(kwargs, row[len(call.args) :], strict=True))
        if call.name == "expand_kwargs":
            args, named = [], row[0].items if row and isinstance(row[0], Map) else {}
        results.append(run.call(task, args, named, call.site))
    return Seq(results, is_open)


def _items(given: Value) -> Seq:
    match given:
        case Opaque(name="unmapped", args=[whole]):
            return Seq([whole])
        case Text() | Const():
            return Seq([given])
        case Map():
            return Seq([derived(given)], open=True)
    return elements(given)


@calls("prefect.*.unmapped")
def _unmapped(run: Execution, call: Call) -> Value:
    return call.constructed()
