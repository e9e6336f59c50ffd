"""What decides whether and when a job's functions run: Airflow's tasks, pools of workers, and commits."""

import ast
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import lru_cache
from itertools import pairwise, product

from downwind.python.execution import Execution
from downwind.python.plans.order import Dag, Order, Task
from downwind.python.registry import decorators, translations
from downwind.python.source import writes
from downwind.python.syntax import last_name
from downwind.python.translations.containers import elements, unlisted
from downwind.python.values.basic import Call, Const, Func, Map, Opaque, Seq, Text, Value, digest_of, walk
from downwind.python.values.frames import derived
from downwind.support.regexes import regex

_TASK = regex(r"airflow\.(?:\w+\.)+task(?:\.\w+)?")
_DAG = regex(r"airflow\.(?:\w+\.)*(?:dag|DAG)")
# To leave a `with` commits on these. SQLAlchemy's plain connection rolls back.
_COMMITTING = regex(r"(?:.*\.)?(?:begin|transaction)|(?:psycopg2?|pyodbc|sqlite3)\.connect")
_MOST_RUNS = 50  # of a mapped function, past which one stands for all


class _Tasks(dict[Value, Task]):
    """By the value that stands for each in the code of its DAG."""


def is_task(function: Func) -> bool:
    return any(_TASK.fullmatch(each.path) for each in function.decorators)


def note_dag(run: Execution, paths: Iterable[str]) -> None:
    """Tasks belong to the DAG that was last made, by a call or a decorator of one of these paths."""
    if any(map(_DAG.fullmatch, paths)):
        run.state(Order).dag = Dag()


def as_task(run: Execution, given: Iterable[Value], work: Callable[[], Value]) -> Value:
    """A task waits for those whose results it is `given`."""
    order = run.state(Order)
    if order.task.dag or not order.dag:
        return work()
    with order.within(task := Task(order.dag, _tasks_in(run, *given))):
        result = work()
    result = result if isinstance(result, Seq | Map | Opaque) else copy(result)  # two tasks may return one constant
    run.state(_Tasks).update(dict.fromkeys([result, *(result.parts() if isinstance(result, Seq | Map) else ())], task))
    return result


def _tasks_in(run: Execution, *values: Value) -> list[Task]:
    tasks = run.state(_Tasks)
    return [tasks[each] for each in walk(values) if each in tasks]


def link(run: Execution, first: Value, then: Value) -> bool:
    """As `first >> then` does. False if neither is a task."""
    before, after = _tasks_in(run, first), _tasks_in(run, then)
    for task in after:
        task.upstream += before
    if not (before and after) and (dag := run.state(Order).dag):
        dag.is_whole = False
    return bool(before or after)


@translations("airflow.*.chain airflow.*.chain_linear airflow.*.cross_downstream")
def _chain(run: Execution, call: Call) -> None:
    for first, then in pairwise(call.given):
        link(run, first, then)


@translations(".set_downstream .set_upstream")
def _set_neighbour(run: Execution, call: Call) -> None:
    if call.receiver and (other := call.arg(0, "task_or_task_list")):
        link(run, *((call.receiver, other) if call.name == "set_downstream" else (other, call.receiver)))


# Functions that run once for each item


def _each(run: Execution, call: Call, lists: Sequence[Value], once: Callable[[Sequence[Value]], Value]) -> Value:
    """Airflow's `expand` takes each combination of the items, and the others each place in the lists."""
    listed = [elements(each) for each in lists]
    combine = product if call.name == "expand" else zip
    is_open = any(each.open or len(each.items) > _MOST_RUNS for each in listed)
    rows = [] if is_open else list(combine(*(each.items for each in listed)))
    if is_open or len(rows) > _MOST_RUNS:
        with run.under(digest := digest_of(call.name, *lists)):
            result = once([each.items[0] if each.open else derived("each", each) for each in listed])
        return unlisted(digest, result)
    # They run side by side, so the order of the items decides only that of the results.
    results = {at: once(rows[at]) for at in sorted(range(len(rows)), key=lambda at: digest_of(*rows[at]))}
    return Seq([results[at] for at in range(len(rows))])


@translations(".expand .expand_kwargs")
@translations(".expand .expand_kwargs", on=Func)
def _expand(run: Execution, call: Call) -> Value | None:
    task = call.receiver
    if not (isinstance(task, Func) or (isinstance(task, Opaque) and task.path == "functools.partial")):
        return None

    def once(row: Sequence[Value]) -> Value:
        if call.name == "expand":
            return run.call(task, [], dict(zip(call.kwargs, row, strict=True)), call.site)
        if isinstance(row[0], Map) and not row[0].open:
            return run.call(task, [], row[0].items, call.site)
        with run.under(digest_of(row[0])):
            return run.call(task, [], {}, call.site)

    lists = [*call.kwargs.values()] if call.name == "expand" else call.given[:1]
    if not lists:
        return None
    result = _each(run, call, lists, once)
    if _tasks_in(run, *lists):
        link(run, Seq(lists), result)
    return result


@translations(".map", on=Func)
def _map_a_task(run: Execution, call: Call) -> Value | None:
    """Prefect's. What is `unmapped`, or is no list, goes to each run whole."""
    task = call.receiver
    assert isinstance(task, Func)
    named = {key: value for key, value in call.kwargs.items() if key not in ("wait_for", "return_state")}
    given = [*call.args, *named.values()]
    whole = {at: it for at, each in enumerate(given) if (it := _unmapped(each))}

    def once(row: Sequence[Value]) -> Value:
        items = iter(row)
        values = [whole.get(at) or next(items) for at in range(len(given))]
        keywords = dict(zip(named, values[len(call.args) :], strict=True))
        return run.call(task, values[: len(call.args)], keywords, call.site)

    lists = [each for at, each in enumerate(given) if at not in whole]
    return _each(run, call, lists, once) if lists else None


def _unmapped(value: Value) -> Value | None:
    if isinstance(value, Opaque):
        return value.args[0] if value.name == "unmapped" and value.args else None
    return value if isinstance(value, Const | Text) else None


_POOLS = ("concurrent.futures.*", "multiprocessing.*")


def _of_pools(names: str) -> str:
    return " ".join(f"{pool}.{name}" for pool in _POOLS for name in names.split())


@translations(_of_pools("map imap imap_unordered starmap"))
def _map_in_a_pool(run: Execution, call: Call) -> Value | None:
    if len(call.args) < 2:
        return None

    def once(row: Sequence[Value]) -> Value:
        return _called(run, call, call.args[0], row[0] if call.name == "starmap" else Seq(list(row)))

    return _each(run, call, call.args[1 : None if call.library == "concurrent" else 2], once)


@translations(_of_pools("submit apply apply_async Process") + " threading.Thread")
def _start(run: Execution, call: Call) -> Value | None:
    function = call.arg(0 if call.name[0].islower() else 1, "func", "target")
    if function is None:
        return None
    if call.name == "submit":
        result = run.call(function, call.args[1:], call.kwargs, call.site)
    else:
        result = _called(run, call, function, call.arg(1, "args") or Seq([]), call.arg(2, "kwds", "kwargs"))
    return result if call.name == "apply" else derived(call.name, result)


@translations("joblib.delayed")
def _delayed(run: Execution, call: Call) -> Value | None:
    given = call.arg(0)
    return given if isinstance(given, Func) else None


def _called(run: Execution, call: Call, function: Value, args: Value, kwargs: Value | None = None) -> Value:
    kwargs = kwargs or Map({})
    if isinstance(args, Seq) and isinstance(kwargs, Map) and not (args.open or kwargs.open):
        return run.call(function, args.items, kwargs.items, call.site)
    with run.under(digest_of(args, kwargs)):
        return run.call(function, [], {}, call.site)


# Functions that nothing calls


def is_left_out(run: Execution, function: Func) -> bool:
    """Whether a function that nothing was seen to call is dead code.

    It is not if the script passes it on, or has no work of its own and so is there for a scheduler to call.
    """
    paths = [each.path for each in function.decorators if each.name not in ("staticmethod", "classmethod")]
    is_airflows = [bool(_TASK.fullmatch(path) or _DAG.fullmatch(path)) for path in paths]
    if not all(is_airflows) or (function.owner and function.owner.foreign_bases()):
        return False
    handed = {name for each in run.repository.parsed(run.script).statements for name in _handed_on(each)}
    has_work = any(is_airflows) or "__name__" in handed or run.state(Order).is_script_writing
    return has_work and function.name not in handed


@lru_cache(maxsize=2**10)
def _handed_on(statement: ast.stmt) -> frozenset[str]:
    """The names that it uses and does not just call. `__name__` is among them only if it is compared."""
    nodes = list(ast.walk(statement))
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    names = {last_name(node) for node in nodes if isinstance(node, ast.Name | ast.Attribute) and node not in called}
    compared = {last_name(node.left) for node in nodes if isinstance(node, ast.Compare)}
    return frozenset(names - ({"__name__"} - compared))


def may_write_unseen(function: Func) -> bool:
    """Whether an inner function that was not called spells a write, and no known framework will call it."""
    return not any(decorators.matching(each.path) for each in function.decorators) and _spells_a_write(function.node)


@lru_cache(maxsize=2**10)
def _spells_a_write(node: ast.AST) -> bool:
    nodes = list(ast.walk(node))
    members = [each for each in nodes if isinstance(each, ast.Attribute)]
    texts = (each.value for each in nodes if isinstance(each, ast.Constant) and isinstance(each.value, str))
    return any(
        writes.is_writing_word(each.attr) or writes.is_spark_writer(last_name(each.value), each.attr)
        for each in members
    ) or any(map(writes.is_writing_text, texts))


# Commits


@translations(".commit")
def _commit(run: Execution, call: Call) -> None:
    run.state(Order).commit(run.guards)


def leave(run: Execution, manager: Value) -> None:
    """Ends a `with`, which commits if its manager is a transaction."""
    if isinstance(manager, Opaque) and _COMMITTING.fullmatch(manager.path):
        run.state(Order).commit(run.guards)
