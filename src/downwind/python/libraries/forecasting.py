"""Prophet, pmdarima and SciPy's curves."""

from downwind.python.effects import learning
from downwind.python.execution import Execution
from downwind.python.registry import Inputs, calls, inputs, packages
from downwind.python.values.basic import Call, Opaque, Seq, Text, Value
from downwind.python.values.frames import Frame
from downwind.python.values.operators import names_in

packages.update({"prophet", "scipy", "statsmodels"})

calls.add(learning.fit_function, ".auto_arima .curve_fit")


@calls(".add_regressor .add_seasonality")
def _add_regressor(run: Execution, call: Call) -> Value | None:
    if estimator := learning.configured(run, call):
        name = call.arg(0, "name") if call.name == "add_regressor" else call.arg(None, "condition_name")
        earlier = estimator.attrs.get("regressors")
        listed = earlier.items if isinstance(earlier, Seq) else []
        estimator.attrs["regressors"] = Seq([*listed, name] if name else listed)
    return estimator


@inputs(".Prophet")
def _series_and_regressors(estimator: Opaque, frame: Frame, named: Inputs) -> Inputs:
    regressors = names_in(estimator.attrs.get("regressors", Seq([])))
    bounds = [Text(name) for name in ("cap", "floor") if name in frame.columns]
    return Inputs(None if regressors is None else [Text("ds"), *regressors, *bounds], [Text("y")])
