"""A small dbt project in git, whose commits have a date and an author."""

from datetime import UTC, datetime, timedelta

import yaml

from tests.checks.drift.glossary import GROSS
from tests.support.repos import commit, dbt_files, git

STAGED = "select id, placed_on, price + tax as total, state from raw.orders"
UNTAXED = STAGED.replace("price + tax", "price")
BOARD = "exposures: [{name: board, type: dashboard, owner: {name: bi}, depends_on: [\"metric('revenue')\"]}]"


def described(text, model="orders", column="total"):
    return {
        f"models/{model}.yml": yaml.safe_dump(
            {"models": [{"name": model, "columns": [{"name": column, "description": text}]}]}
        )
    }


def layer(agg="sum", expr="total", measure="takings"):
    return {
        "models/layer.yml": f"""semantic_models:
  - name: orders
    model: ref('orders')
    defaults: {{agg_time_dimension: placed_on}}
    dimensions: [{{name: placed_on, type: time, type_params: {{time_granularity: day}}}}]
    measures: [{{name: {measure}, agg: {agg}, expr: {expr}}}]
metrics:
  - {{name: revenue, type: simple, type_params: {{measure: {measure}}}}}
  - {{name: doubled, type: derived, type_params: {{expr: revenue * 2, metrics: [revenue]}}}}
"""
    }


class Shop:
    def __init__(self, folder, monkeypatch):
        self.folder, self._monkeypatch = folder, monkeypatch
        git(folder, "init", "--quiet", "--initial-branch", "main")
        monkeypatch.chdir(folder)
        models = {"models/staged.sql": STAGED, "models/orders.sql": "select * from {{ ref('staged') }}"}
        self.commit(dbt_files(models | described(GROSS) | {".gitignore": ".downwind\n*.duckdb\n"}), days_ago=100)

    def commit(self, files, days_ago=1, by="ana"):
        self._monkeypatch.setenv("GIT_COMMITTER_DATE", f"{datetime.now(UTC) - timedelta(days_ago):%Y-%m-%dT%H:%M:%S}Z")
        self._monkeypatch.setenv("GIT_AUTHOR_NAME", by)
        commit(self.folder, files)
        return git(self.folder, "rev-parse", "HEAD")
