"""What a call of code outside the repository gives. One that no library knows depends on all that it is given."""

from dataclasses import replace
from functools import cache

from downwind.python import libraries, methods
from downwind.python.effects import estimators, learning, storage, thresholds
from downwind.python.events import Read
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages, storing
from downwind.python.syntax import words
from downwind.python.values.basic import Call, Func, Instance, Opaque, Seq, Value, digest_of, within
from downwind.python.values.frames import (
    ColumnNames,
    Expr,
    Frame,
    derived,
    foreign_source,
    origins_in,
    read,
    weights_in,
)
from downwind.support.regexes import regex

libraries.load()
# These are harmless too, and have no module, as nothing that they do bears on a table or a model.
packages.update(
    words("dateutil holidays hyperopt loguru matplotlib optuna pendulum plotly pytz seaborn shap streamlit tqdm wandb")
)

_ONLY_SHOWS = regex(r"summary|show|plot|print|log|describe|info|report")
_SEARCHES = {"optimize", "fmin"}  # of Optuna and Hyperopt
_RUNS_ITS_ARGUMENT = _SEARCHES | {"run", "submit", "Fire", "PythonOperator"}
_JOINS = words("crossJoin inner_join join left_join merge merge_asof union union_all unionAll unionByName")
_TAKES_TABLES = _JOINS | words("column_stack concat concatenate fit hstack train_test_split vstack")
_TABLE_KEYWORDS = words("left objs other right X y")


def is_library(path: str) -> bool:
    return path.partition(".")[0] in packages


@cache
def writes_a_table(path: str, *, has_arguments: bool) -> bool:
    """By the spelling of a call alone. A method has to be told where, which Arrow's `to_table()` is not."""
    handlers = [*calls.matching(path), *calls.matching(path, Frame)] if has_arguments or is_library(path) else []
    return any(getattr(handler, "func", handler) in storing for handler in handlers)


def call(run: Execution, call: Call) -> Value:
    if call.name in _TAKES_TABLES and within(Frame, call.receiver, *call.given):
        call = _with_foreign_tables(call)
    thresholds.called(call)
    if result := methods.method(run, call):
        return result
    on = type(call.receiver) if isinstance(call.receiver, Frame | Expr | ColumnNames) else None
    for handler in calls.matching(call.path, on):
        if result := handler(run, call):
            return result
    return storage.given_a_query(run, call) or learning.from_formula(call) or _unknown(run, call)


def _with_foreign_tables(call: Call) -> Call:
    """What an unknown package gave, and is now put beside traced data, is a table that the code does not name."""

    def table(value: Value) -> Value:
        if isinstance(value, Seq):
            return Seq([table(each) if isinstance(each, Opaque) else each for each in value.items], value.open)
        source = foreign_source(value) if isinstance(value, Opaque) else None
        return read(Read(source.site), value.digest) if source else value

    return replace(
        call,
        receiver=table(call.receiver) if call.name in _JOINS and isinstance(call.receiver, Opaque) else call.receiver,
        args=[*map(table, call.args[:2]), *call.args[2:]],
        kwargs={key: table(value) if key in _TABLE_KEYWORDS else value for key, value in call.kwargs.items()},
    )


def _unknown(run: Execution, call: Call) -> Value:
    if estimators.is_constructor(call.path):
        call = estimators.without_run_options(call)
    receiver, digest = call.receiver, call.digest
    functions = [each for each in call.given if isinstance(each, Func)]
    if call.name in _RUNS_ITS_ARGUMENT and functions:
        earlier = len(run.events.fits)
        result = run.call(functions[0], [], {}, call.site)
        for fit in run.events.fits[earlier:]:
            fit.is_trial |= call.name in _SEARCHES
            if call.name == "optimize":  # a study learns from as many trials as it is allowed
                fit.digest = digest_of(fit.digest, call.arg(1, "n_trials"), call.arg(2, "timeout"))
        return derived(digest, result)
    if call.discarded and not _ONLY_SHOWS.match(call.name):
        _side_effects(run, call, digest)
    data = [receiver, *call.given] if isinstance(receiver, Instance) or call.name == "__call__" else call.given
    foreign = foreign_source(receiver, *call.given)
    if not foreign and call.library in run.foreign and not estimators.is_constructor(call.path):
        foreign = Read(call.site, is_file=True, is_foreign=True)
    if within(Frame, *data) + within(Expr, *data) and not estimators.is_constructor(call.path):
        result = derived(digest, *data, Opaque(foreign=foreign))
        if isinstance(result, Frame):
            return result.filtered(weights_in(call.kwargs))  # as a booster's data set is made
        return result if isinstance(result, Expr) else Opaque(digest=digest)
    model = receiver.model if isinstance(receiver, Opaque | Instance) else None
    model = model or next(iter(learning.models_in(*call.given)), None)
    held = [receiver] if isinstance(receiver, Opaque) and receiver.made and within(Frame, receiver) else []
    args = [*call.args, *held]
    return Opaque(call.path, digest, made=True, args=args, kwargs=call.kwargs, model=model, foreign=foreign)


def _side_effects(run: Execution, call: Call, digest: str) -> None:
    receiver = call.receiver
    if (isinstance(receiver, Opaque) and receiver.made and not receiver.model) or isinstance(receiver, Instance):
        receiver.digest = digest  # as with Keras' `add` and `compile`
    elif not is_library(call.path) and isinstance(receiver, Opaque) and receiver.path == call.path:
        for frame in (each for each in call.given if isinstance(each, Frame)):
            run.update(frame, replace(frame.tainted(origins_in(*call.given)), digest=digest_of(frame, digest)))


def after_own_method(run: Execution, call: Call, result: Value) -> Value:
    """A class of the repository may do its own arithmetic in `fit` or `predict`, with no library to give it away."""
    receiver = call.receiver
    if isinstance(receiver, Instance) and within(Frame, *call.given):
        handlers = calls.matching(call.path)
        if learning.fit in handlers and receiver.of.find("predict"):
            return learning.fit(run, call) or result
        if learning.predict in handlers and receiver.model:
            return learning.score(run, receiver, call)
    return result
