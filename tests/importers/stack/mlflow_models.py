"""Trains and registers a delivery company's models in MLFLOW_TRACKING_URI. Runs in the `mlstack` environment."""

import mlflow
import pandas as pd
from mlflow.data.spark_dataset_source import SparkDatasetSource
from mlflow.models import infer_signature
from sklearn.tree import DecisionTreeClassifier

client = mlflow.MlflowClient()
trips = pd.DataFrame({"city": ["a", "b"], "km": [1.5, 9.0], "stops": [1, 4], "late": [False, True]})


def log_trips(source, name):
    mlflow.log_input(mlflow.data.from_pandas(trips, source=source, name=name), context="training")


def register(name, features, **more):
    model = DecisionTreeClassifier().fit(trips[features], trips.late)
    signature = infer_signature(trips[features], model.predict(trips[features]))
    options = {"pip_requirements": [], "serialization_format": "pickle", "signature": signature}
    return mlflow.sklearn.log_model(model, name="model", registered_model_name=name, **options, **more)


with mlflow.start_run(run_name="first"):
    log_trips("fleet.marts.trips", "trips")
    mlflow.log_params({"label_column": "late", "database_password": "hunter2hunter2", "depth": 3})
    register("lateness", ["km"])
client.transition_model_version_stage("lateness", "1", "Archived")

with mlflow.start_run(run_name="search"):
    log_trips(SparkDatasetSource(table_name="fleet.marts.trips"), "all trips")
    mlflow.set_tags({"feast.project": "fleet", "feast.feature_refs": "pace:stops"})
    with mlflow.start_run(run_name="best", nested=True):
        audit = mlflow.data.from_pandas(trips[:1], source=SparkDatasetSource(table_name="fleet.marts.audit"))
        mlflow.log_input(audit, context="eval")
        register("lateness", ["km", "stops"], params={"label": "late"})
client.set_registered_model_alias("lateness", "champion", "2")
client.set_registered_model_tag("lateness", "owner", "dispatch@example.com")

client.create_registered_model("bought in (v2)")
client.create_model_version("bought in (v2)", source="models:/lateness/1")
