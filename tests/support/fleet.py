"""A repository that `init` finds dbt, MLflow and Feast in, and the replies of its MLflow server."""

from tests.support.http import Reply

MODELS = {"models/trips.sql": "select 1 as km, 2 as stops", "models/live.sql": "select km from {{ ref('trips') }}"}
ML = {"train/requirements.txt": "MLflow==3", "features/feature_store.yaml": "project: fleet"}


def mlflow(request):
    dataset = {"name": "df", "source_type": "duckdb", "source": '{"table": "analytics.trips"}'}
    replies = {
        "registered-models/search": {"registered_models": [{"name": "eta"}]},
        "model-versions/search": {
            "model_versions": [{"name": "eta", "version": "1", "run_id": "r", "current_stage": "Production"}]
        },
        "runs/get": {"run": {"info": {"run_id": "r"}, "inputs": {"dataset_inputs": [{"dataset": dataset}]}}},
    }
    return Reply(replies.get(request.path.removeprefix("/api/2.0/mlflow/"), "flavors: {}"))
