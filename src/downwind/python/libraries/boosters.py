"""XGBoost, LightGBM and CatBoost, where they are not used as scikit-learn's estimators."""

from copy import copy
from dataclasses import replace

from downwind.python.effects import estimators, learning
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.values.basic import Call, Map, Value
from downwind.python.values.frames import Frame, origins_in

packages.update({"catboost", "lightgbm", "xgboost"})


@calls("xgboost.*.train xgboost.*.cv lightgbm.*.train lightgbm.*.cv catboost.*.train catboost.*.cv")
def _train(run: Execution, call: Call) -> Value:
    def parameters(given: Value) -> Value:
        if not isinstance(given, Map):
            return given
        result = copy(given)  # with its `control`
        result.items = estimators.without_run_options(replace(call, kwargs=given.items)).kwargs
        return result

    kwargs = {key: parameters(each) for key, each in call.kwargs.items()}
    return learning.fit_function(run, replace(call, args=[*map(parameters, call.args)], kwargs=kwargs))


@calls("catboost.CatBoost*")
def _catboost(run: Execution, call: Call) -> Value:
    call = estimators.without_run_options(call, "allow_writing_files", "train_dir")
    return call.constructed()


@calls(".set_base_margin .set_baseline .set_group* .set_info .set_init_score .set_label .set_weight", on=Frame)
def _add_to_data_set(run: Execution, call: Call) -> Value:
    data = call.receiver
    assert isinstance(data, Frame)
    more = origins_in(*call.given)
    extended = data.tainted(more) if call.name == "set_label" else data.filtered(more)
    run.update(data, replace(extended, digest=call.digest))
    return data
