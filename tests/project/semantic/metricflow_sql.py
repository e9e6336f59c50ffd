"""Run by MetricFlow's own Python, in a built dbt project: prints the SQL that it makes for each metric and period."""

import json
import sys
from pathlib import Path

from dbt_metricflow.cli.cli_configuration import CLIConfiguration
from metricflow.engine.metricflow_engine import MetricFlowQueryRequest

configuration = CLIConfiguration()
configuration.setup(dbt_profiles_path=Path.cwd(), dbt_project_path=Path.cwd(), configure_file_logging=False)
engine = configuration.mf
queries = {
    period: {
        metric.name: engine.explain(
            MetricFlowQueryRequest.create(metric_names=[metric.name], group_by_names=[f"metric_time__{period}"])
        ).sql_statement.sql
        for metric in configuration.semantic_manifest.metrics
        if not metric.type_params.is_private
    }
    for period in sys.argv[2:]
}
Path(sys.argv[1]).write_text(json.dumps(queries))
