"""`review --measure` on Trino, Spark and ClickHouse."""

import json
from datetime import datetime, timedelta

import pytest

from tests.support.cli import report
from tests.support.repos import pull_request

ROWS = 60
ORDERS = """
select id, {amount} as amount, {paid} as is_paid, {city} as city, {day} as sold_at, raw.amount * 0.1 * {noise} as tax
from {{{{ source('shop', 'raw') }}}} as raw {where}
"""
BASE = {"amount": "amount", "paid": "is_paid", "city": "city", "day": "sold_at", "noise": "1", "where": ""}
KEYED = '[measure.tables.orders]\nkey = ["id"]\n'
MODEL = """
[models.scorer]
training_tables = ["orders"]
columns = ["amount", "city", "is_paid", "sold_at"]
predict = "scorer:score"
"""


@pytest.fixture
def measure(database, request):
    """The measurement of `orders`, and its columns. On Trino, the connection is the base's dbt target."""
    start = datetime.now() - timedelta(days=ROWS - 1.5)
    columns = {
        "id": list(range(ROWS)),
        "amount": [None if n % 10 == 0 else n * 1.25 for n in range(ROWS)],
        "is_paid": [n % 2 == 0 for n in range(ROWS)],
        "city": ["Oslo" if n % 3 else "ROME" for n in range(ROWS)],
        "sold_at": [start.replace(microsecond=0) + timedelta(days=n) for n in range(ROWS)],
    }
    database.create("raw", columns)
    target, url = {"type": database.kind, "schema": database.schema}, database.url
    if database.kind == "trino":
        port, url = request.getfixturevalue("trino_port"), "dbt:prod"
        target |= {"host": "127.0.0.1", "port": port, "user": "test", "database": "memory"}
    elif database.kind == "databricks":
        target["catalog"] = "spark_catalog"

    def measure(settings, more=None, **edits):
        files = {
            "dbt_project.yml": "name: shop\nprofile: shop\n",
            "profiles.yml": json.dumps({"shop": {"outputs": {"prod": target}}}),
            "downwind.toml": f'warehouses.{database.kind} = "{url}"\n{settings}',
            "models/sources.yml": f"sources:\n- name: shop\n  schema: {database.schema}\n  tables:\n  - name: raw\n",
            "models/orders.sql": ORDERS.format(**BASE),
        }
        changes = {"models/orders.sql": ORDERS.format(**BASE | edits)}
        if not more:  # a request that edits other files than models has no code run for it
            changes["profiles.yml"] = json.dumps({"shop": {"outputs": {"prod": target | {"port": 1}}}})
        pull_request(".", files | (more or {}), changes)
        found = report("review", "--base", "main", "--measure")
        assert found["measurements"], found["notes"]
        (orders,) = found["measurements"]
        return orders, {column["name"]: column for column in orders["columns"]}, found

    return measure


def test_rows_are_paired_by_a_key_and_a_model_is_scored(measure):
    code = {"scorer.py": "def score(rows):\n    return [row['amount'] or 0 for row in rows]\n"}
    edits = {"amount": "coalesce(raw.amount, 7)", "paid": "id < 0", "city": "upper(city)", "noise": "3 / 3"}
    orders, columns, found = measure(
        KEYED + MODEL, code, **edits, day="sold_at + interval '1' day", where="where id <> 1"
    )
    assert (orders["rows_before"], orders["rows_after"], orders["rows_removed"]) == (ROWS, ROWS - 1, 1)
    changed = {name: column["changed"] for name, column in columns.items()}
    assert changed == {"id": 0, "amount": 6, "is_paid": 30, "city": 39, "sold_at": 59, "tax": 0}
    assert (columns["amount"]["nulls_before"], columns["amount"]["nulls_after"]) == (6, 0)
    assert columns["is_paid"]["before"]["mean"] == 0.5
    (effect,) = {json.dumps(i["effect"]) for each in found["findings"] for i in each["impacts"] if i["effect"]}
    assert (json.loads(effect)["method"], json.loads(effect)["changed"]) == ("model", 6), found["notes"]


def test_bags_in_a_window(measure):
    window = '[measure.tables.orders]\ntime_column = "sold_at"\nwindow = "30d"'
    orders, columns, _ = measure(window, city="upper(city)", noise="3 / 3")
    assert (orders["key"], orders["sampled"], 30 <= orders["rows_before"] <= 32) == (None, True, True)
    assert {name: column["differs"] for name, column in columns.items()} == {"city": True, "tax": False}


def test_both_sides_draw_the_same_sample(measure):
    orders, columns, _ = measure(f"measure.max_rows = 30\n{KEYED}", city="concat(city, '!')")
    assert (orders["sampled"], orders["rows_added"], orders["rows_removed"]) == (True, 0, 0)
    assert 15 < columns["city"]["changed"] == orders["rows_paired"] < 45
