"""Airflow's variables, and the hooks that run a query."""

from downwind.python.effects import settings, storage
from downwind.python.registry import calls, packages

packages.add("airflow")

calls.add(settings.with_default, ".Variable.get")
calls.add(storage.run_query, ".get_pandas_df .get_records")
