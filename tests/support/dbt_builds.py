"""Runs dbt many times in one process, which saves its start. Run by the Python of an environment that has dbt.

Each line of input is a JSON list of a folder and dbt's arguments. Each line of output says what failed, if anything.
"""

import json
import os
import sys

from dbt.adapters.duckdb.connections import DuckDBConnectionManager
from dbt.cli.main import dbtRunner

QUIET = ["--log-level", "none", "--log-level-file", "none", "--no-send-anonymous-usage-stats", "--no-write-json"]

for line in sys.stdin:
    folder, *arguments = json.loads(line)
    os.chdir(folder)
    done = dbtRunner().invoke([*arguments, *QUIET])
    DuckDBConnectionManager.close_all_connections()
    results = getattr(done.result, "results", [])
    failed = {each.node.name: each.message for each in results if each.status in ("error", "fail")}
    sys.stdout.write(json.dumps(failed | ({"project": str(done.exception)} if done.exception else {})) + "\n")
    sys.stdout.flush()
