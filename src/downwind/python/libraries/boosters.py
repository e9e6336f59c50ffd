"""XGBoost, LightGBM and CatBoost, where they are not used as scikit-learn's estimators."""

from downwind.python.effects import learning
from downwind.python.registry import calls, packages

packages.update({"catboost", "lightgbm", "xgboost"})

calls.add(
    learning.fit_function, "xgboost.*.train xgboost.*.cv lightgbm.*.train lightgbm.*.cv catboost.*.train catboost.*.cv"
)
