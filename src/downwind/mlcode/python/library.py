"""What a call of code outside the repository gives. One that no table knows depends on all that it is given."""

import re
import sys
from dataclasses import replace

from downwind.mlcode.python import dataframes, estimators, graphs, learning, plain, storage, thresholds
from downwind.mlcode.python.frames import Expr, Frame, FrameSource, derived, foreign_source, origins_in, read
from downwind.mlcode.python.run import Execution
from downwind.mlcode.python.syntax import words
from downwind.mlcode.python.values import Call, Func, Instance, Seq, Thing, Value, mark_of, within

# A file of the same name does not shadow these, and none of them changes a frame behind its caller's back.
_LIBRARIES = sys.stdlib_module_names - {"code", "types", "test", "queue", "select", "parser", "statistics"} | words("""
    airflow catboost click dagster databricks duckdb google ibis joblib kedro keras lightgbm loguru matplotlib
    mlflow numpy pandas plotly polars prophet pydantic pyspark scipy seaborn shap sklearn snowflake sqlalchemy
    statsmodels streamlit tensorflow torch typer wandb xgboost yaml
    category_encoders dateutil dotenv feature_engine holidays hyperopt imblearn optuna pendulum pytz tqdm
""")
_KNOWLEDGE = (
    plain.method,
    graphs.call,
    learning.call,
    plain.function,
    storage.call,
    dataframes.method,
    dataframes.function,
)
_ONLY_SHOWS = re.compile(r"summary|show|plot|print|log|describe|info|report")
_RUNS_ITS_ARGUMENT = {"optimize", "fmin", "run", "submit", "Fire", "PythonOperator"}
_JOINS = words("crossJoin inner_join join left_join merge merge_asof union union_all unionAll unionByName")
_TAKES_TABLES = _JOINS | words("column_stack concat concatenate fit hstack train_test_split vstack")
_TABLE_KEYWORDS = words("left objs other right X y")


def is_library(path: str) -> bool:
    return path.partition(".")[0] in _LIBRARIES


def call(run: Execution, call: Call) -> Value:
    if call.name in _TAKES_TABLES and within(Frame, call.receiver, *call.given):
        call = _with_foreign_tables(call)
    thresholds.called(call)
    for knowledge in _KNOWLEDGE:
        if (result := knowledge(run, call)) is not None:
            return result
    receiver = call.receiver
    if isinstance(receiver, Thing) and receiver.made and (result := learning.configure(call, receiver)):
        return result
    return learning.from_formula(call) or _unknown(run, call)


def _with_foreign_tables(call: Call) -> Call:
    """What an unknown package gave, and is now put beside traced data, is a table that the code does not name."""

    def table(value: Value) -> Value:
        if isinstance(value, Seq):
            return Seq([table(each) if isinstance(each, Thing) else each for each in value.items], value.open)
        source = foreign_source(value) if isinstance(value, Thing) else None
        return read(FrameSource(source.site), value.mark) if source else value

    return replace(
        call,
        receiver=table(call.receiver) if call.name in _JOINS and isinstance(call.receiver, Thing) else call.receiver,
        args=[*map(table, call.args[:2]), *call.args[2:]],
        kwargs={key: table(value) if key in _TABLE_KEYWORDS else value for key, value in call.kwargs.items()},
    )


def _unknown(run: Execution, call: Call) -> Value:
    receiver, mark = call.receiver, call.mark
    functions = [each for each in call.given if isinstance(each, Func)]
    if call.name in _RUNS_ITS_ARGUMENT and functions:
        return derived(mark, run.call(functions[0], [], {}, call.site))
    if call.discarded and not _ONLY_SHOWS.match(call.name):
        _side_effects(run, call, mark)
    data = [receiver, *call.given] if isinstance(receiver, Instance) or call.name == "__call__" else call.given
    foreign = foreign_source(receiver, *call.given)
    if not foreign and call.library in run.foreign and not estimators.is_constructor(call.path):
        foreign = FrameSource(call.site, is_file=True, is_foreign=True)
    if within(Frame, *data) + within(Expr, *data) and not estimators.is_constructor(call.path):
        result = derived(mark, *data, Thing(foreign=foreign))
        return result if isinstance(result, Frame | Expr) else Thing(mark=mark)
    model = receiver.model if isinstance(receiver, Thing | Instance) else None
    model = model or next(iter(learning.models_in(*call.given)), None)
    held = [receiver] if isinstance(receiver, Thing) and receiver.made and within(Frame, receiver) else []
    args = [*call.args, *held]
    return Thing(call.path, mark, made=True, args=args, kwargs=call.kwargs, model=model, foreign=foreign)


def _side_effects(run: Execution, call: Call, mark: str) -> None:
    receiver = call.receiver
    if (isinstance(receiver, Thing) and receiver.made and not receiver.model) or isinstance(receiver, Instance):
        receiver.mark = mark  # as with Keras' `add` and `compile`
    elif not is_library(call.path) and isinstance(receiver, Thing) and receiver.path == call.path:
        for frame in (each for each in call.given if isinstance(each, Frame)):
            run.update(frame, replace(frame.tainted(origins_in(*call.given)), mark=mark_of(frame, mark)))


def after_own_method(run: Execution, call: Call, result: Value) -> Value:
    """A class of the repository may do its own arithmetic in `fit` or `predict`, with no library to give it away."""
    receiver = call.receiver
    if isinstance(receiver, Instance) and within(Frame, *call.given):
        if learning.is_fit(call) and receiver.of.find("predict"):
            return learning.call(run, call) or result
        if learning.is_prediction(call) and receiver.model:
            return learning.score(run, receiver, call)
    return result
