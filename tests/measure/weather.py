"""A small dbt project on a real database: readings -> staged -> features -> the deployed model `delay`."""

import itertools
import json
from datetime import datetime, timedelta
from pathlib import Path

from tests.support.cli import report
from tests.support.databases import database_file
from tests.support.repos import pull_request, write

ROWS = 200
STAGED = "select id, seen_at, airport, temp, wind, windy, late from {{ source('raw', 'readings') }}"
FEATURES = "select id, airport, temp, wind, late from {{ ref('staged') }}"
MODEL = '[models.delay]\ntraining_tables = ["features"]\ncolumns = ["temp", "wind"]\nlabel = "late"\ndeployed = true\n'
STEPS = "def predict(rows):\n    return [20.0 * (row['temp'] > 45) + row['wind'] for row in rows]\n"
_numbers = itertools.count()


def readings(rows=ROWS):
    temps = [20.3 + n * 7 % 50 for n in range(rows)]
    return {
        "id": list(range(rows)),
        "seen_at": [datetime(2026, 1, 1) + timedelta(hours=n) for n in range(rows)],
        "airport": [("ewr", "jfk", "lga", None)[n % 4] for n in range(rows)],
        "temp": temps,
        "wind": [n % 9 for n in range(rows)],
        "windy": [n % 9 > 5 for n in range(rows)],
        "late": [20.0 * (temp > 45) + n % 9 + n % 2 for n, temp in enumerate(temps)],
    }


class Weather:
    """Only the source is in the warehouse. `settings` follows the model's section."""

    def __init__(self, database=None, *, keyed=True, settings="", files=None, rows=ROWS):
        self.database = database or database_file("duckdb")
        self.database.create("readings", readings(rows))
        kind, schema = self.database.kind, self.database.schema
        columns = [{"name": "id", "data_tests": ["unique"]}] if keyed else []
        sources = [{"name": "raw", "schema": schema, "tables": [{"name": "readings", "columns": columns}]}]
        self.files = {
            "dbt_project.yml": "name: air\nprofile: air\n",
            "profiles.yml": f"air:\n  outputs:\n    prod: {{type: {kind}, schema: {schema}}}\n",
            "models/sources.yml": json.dumps({"sources": sources}),
            "models/staged.sql": STAGED,
            "models/features.sql": FEATURES,
            "downwind.toml": f"{MODEL}{settings}\n[warehouses]\n{kind} = '{self.database.reader_url()}'\n",
        } | (files or {})
        if "[measure]" not in settings:
            self.files["downwind.toml"] += "[measure]\n"

    def edit(self, old, new, path="models/staged.sql"):
        assert old in self.files[path]
        return {path: self.files[path].replace(old, new, 1)}

    def arguments(self, changes):
        folder = pull_request(Path(f"request{next(_numbers)}").resolve(), self.files, changes)
        return ["review", folder, "--base", "main", "--measure"]

    def review(self, changes, *options):
        return Measured(report(*self.arguments(changes), *options))

    def with_temp(self, sql, *options):
        return self.review(self.edit(" temp,", f" {sql} as temp,"), *options)

    def write(self):
        return write(".", self.files)


class Measured(dict):
    def table(self, name="features"):
        return next(table for table in self["measurements"] if table["model"] == name)

    def column(self, name="temp", table="features"):
        return next(column for column in self.table(table)["columns"] if column["name"] == name)

    def differing(self, table="features"):
        return [column["name"] for column in self.table(table)["columns"] if column["differs"]]

    @property
    def severity(self):
        return self["findings"][0]["severity"]

    @property
    def effect(self):
        return next(impact["effect"] for impact in self["impacts"] if impact["type"] == "mlModel")

    @property
    def notes(self):
        return " ".join(self["notes"])
