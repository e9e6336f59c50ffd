"""An MLflow model registry as models and runs, under the URNs that DataHub's MLflow connector gives them."""

from downwind.importers.mlflow.versions import read_mlflow

__all__ = ["read_mlflow"]
