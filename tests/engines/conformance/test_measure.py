"""`review --measure` gives the same answers on every engine."""

import json
import logging
from datetime import datetime, timedelta

import pytest
from sqlglot import exp

from tests.engines.conformance.values import has_nulls, values
from tests.support.cli import report
from tests.support.databases import KINDS
from tests.support.repos import pull_request

ROWS = 60
RAW = "{{ source('shop', 'raw') }}"
KEYED = '[measure.tables.orders]\nkey = ["id"]\n'
ATHENAS_LONGEST_QUERY = 262_144


class Shop:
    """The dbt model `orders`. Where the engine has a dbt target, that is the connection, and the head spoils it."""

    def __init__(self, database):
        self.database = database
        start = (datetime.now() - timedelta(days=ROWS - 1.5)).replace(microsecond=0)
        numbers = {
            "id": list(range(ROWS)),
            "a": [None if n % 20 == 19 else n for n in range(ROWS)],
            # Of `a`, twelve values are others and six are NULL.
            "b": [None if n % 20 == 19 or n % 10 == 2 else n + (n % 5 == 1) for n in range(ROWS)],
            "sold_at": [start + timedelta(days=n) for n in range(ROWS)],
        }
        database.create("numbers", numbers)

    def source(self, columns, table="raw"):
        selected = ", ".join(f"{sql} as {name}" for name, sql in columns.items())
        self.database.create_as(table, f"select id, {selected} from {self.database.name('numbers')}")

    def measure(self, base, head, settings="", files=None, changes=None):
        """The measurement of `orders`, with its columns by name."""
        database = self.database
        target = {"type": database.kind, "schema": database.schema} | (database.target or {})
        url = "dbt:prod" if database.target else database.reader_url()
        tables = [{"name": "raw"}, {"name": "numbers"}]
        tables += [{"name": name, "quoting": {"identifier": True}} for name in ("Opportunity", "order")]
        files = {
            "dbt_project.yml": "name: shop\nprofile: shop\n",
            "profiles.yml": json.dumps({"shop": {"outputs": {"prod": target}}}),
            "downwind.toml": f'warehouses.{database.kind} = "{url}"\n{settings}',
            "models/sources.yml": json.dumps(
                {"sources": [{"name": "shop", "schema": database.schema, "tables": tables}]}
            ),
            "models/orders.sql": base,
        } | (files or {})
        changes = {"models/orders.sql": head} | (changes or {})
        if "predict" not in settings:  # a request that edits other files than models has no code run for it
            changes["profiles.yml"] = json.dumps({"shop": {"outputs": {"prod": target | {"port": 1}}}})
        self.report = report("review", pull_request("request", files, changes), "--base", "main", "--measure")
        found = next((each for each in self.report["measurements"] if each["model"] == "orders"), None)
        assert found, str(self.report["notes"])
        return found | {"columns": {column["name"].lower(): column for column in found["columns"]}}


@pytest.fixture
def shop(database):
    return Shop(database)


@pytest.fixture
def types(shop):
    """Their names. `raw` has each twice: as it is, and with `_2`, edited."""
    old, new = (values(shop.database.kind, number) for number in "ab")
    shop.source(old | {f"{name}_2": sql for name, sql in new.items()})
    return list(old)


def select(*columns, where=""):
    return f"select id, {', '.join(columns)} from {RAW} as r {where}"


def each(found, figure):
    return {name: column[figure] for name, column in found["columns"].items()}


def test_changes_and_nulls_are_counted_in_every_type(shop, types):
    kept = [f"r.{name} as {name}_kept" for name in types]
    head = select(*(f"r.{name}_2 as {name}" for name in types), *kept, where="where id <> 0")
    found = shop.measure(select(*types, *kept), head, KEYED)
    assert [found[f"rows_{which}"] for which in ("before", "after", "removed", "changed")] == [ROWS, ROWS - 1, 1, 18]
    assert each(found, "changed") == {"id": 0} | dict.fromkeys(types, 18) | {f"{name}_kept": 0 for name in types}
    for name in types:
        nulls = [found["columns"][name][f"nulls_{side}"] for side in ("before", "after")]
        assert nulls == ([3, 9] if has_nulls(shop.database.kind, name) else [0, 0]), name
    assert found["columns"]["flag"]["before"]["mean"] == pytest.approx(30 / 57)
    assert found["columns"]["word"]["before"]["distinct"] == 57


def test_with_no_key_rows_of_every_type_are_the_same_despite_noise(shop, types):
    noisy = [name if name != "ratio" else "r.ratio * 0.1 * 3 / 3 * 10 as ratio" for name in types]
    found = shop.measure(select(*types), select(*noisy, where="where id >= 0"))
    assert (found["key"], each(found, "differs")) == (None, dict.fromkeys(["id", *types], False))


def test_both_sides_draw_the_same_sample_by_columns_of_every_type(shop, types):
    found = shop.measure(select(*types, "r.id as n"), select(*types, "abs(r.id) as n"), "measure.max_rows = 30")
    assert (found["sampled"], each(found, "differs")) == (True, {"n": False})


def test_both_sides_draw_the_same_sample_by_a_key(shop):
    shop.source({"a": "id"})
    found = shop.measure(select("a"), select("r.a + 1 as a"), f"measure.max_rows = 30\n{KEYED}")
    assert (found["sampled"], found["rows_added"], found["rows_removed"]) == (True, 0, 0)
    assert 15 < found["columns"]["a"]["changed"] == found["rows_paired"] < 45


def test_a_window(shop):
    shop.source({"sold_at": "sold_at", "city": "'Oslo'"})
    window = '[measure.tables.orders]\ntime_column = "sold_at"\nwindow = "30d"'
    found = shop.measure(select("sold_at", "city"), select("sold_at", "upper(r.city) as city"), window)
    assert (found["sampled"], 30 <= found["rows_before"] <= 32, each(found, "differs")) == (True, True, {"city": True})


@pytest.mark.parametrize("key", [KEYED, ""], ids=["keyed", "unkeyed"])
def test_a_model_is_scored_after_a_filter_changes(shop, types, key):
    inputs = ["ratio", "flag", "word", "naive"]
    model = f'[models.scorer]\ntraining_tables = ["orders"]\ncolumns = {inputs}\npredict = "scorer:score"\n'
    code = {"scorer.py": "def score(rows):\n    return [row['ratio'] or 0 for row in rows]\n"}
    head = select("coalesce(r.ratio, 7) as ratio", *inputs[1:], where="where id <> 0")
    shop.measure(select(*inputs), head, key + model, code)
    effect = next(impact["effect"] for impact in shop.report["impacts"] if impact["type"] == "mlModel")
    assert effect, shop.report["notes"]
    assert effect["method"] == "model", shop.report["notes"]
    assert effect["changed"] == 3


# Trino and Spark are left out, since planning a thousand aggregates takes them too long for every run.
@pytest.mark.parametrize("database", [*KINDS, "clickhouse", "bigquery", "snowflake"], indirect=True)
def test_a_wide_table(shop, caplog):
    caplog.set_level(logging.DEBUG, "downwind.warehouse")
    # 60 take two queries everywhere. 130 are more than PostgreSQL or Athena takes in one.
    names = [f"f{n}" for n in range(130 if shop.database.kind == "postgres" else 60)]
    shop.source({name: f"id * 0.5e0 + {n}" for n, name in enumerate(names)})
    edited = {"f0": "id < 10", "f55": "id between 5 and 20"}
    head = [
        f"case when {edited[name]} then -1 else r.{name} end as {name}" if name in edited else name for name in names
    ]
    found = shop.measure(select(*names), select(*head, where="where id < 50"), KEYED)
    assert each(found, "changed") == dict.fromkeys(["id", *names], 0) | {"f0": 10, "f55": 16}
    assert (found["rows_changed"], found["rows_removed"], sum(found["columns"]["f59"]["after"]["bins"])) == (21, 10, 50)
    assert 0 < max(map(len, caplog.messages)) < ATHENAS_LONGEST_QUERY


@pytest.mark.parametrize("table", ["Opportunity", "order"])
def test_odd_names(shop, table):
    kind = shop.database.kind
    odd = ["select", "Unit Price", "größe", "side", "c0", *([] if kind == "bigquery" else ["a %s \"b\" 'c'"])]
    *names, stored = (exp.to_identifier(name, quoted=True).sql(kind) for name in (*odd, table))
    storage = "engine = Memory " if kind == "clickhouse" else ""
    columns = ", ".join(f"a as {name}" for name in names)
    shop.database.execute(
        f"create table {shop.database.name('x').rpartition('.')[0]}.{stored} {storage}"
        f"as select id, {columns} from {shop.database.name('numbers')}"
    )
    source = f"from {{{{ source('shop', '{table}') }}}}"
    base = f"select id, {', '.join(names)} {source}"
    head = f"select id, {', '.join(f'{stored}.{name} + 1 as {name}' for name in names)} {source}"
    assert each(shop.measure(base, head, KEYED), "changed") == {name.lower(): 57 for name in odd}


def test_an_edited_seed_with_empty_cells(shop):
    seed = "code,rate,since,is_open,label\n1,0.5,2026-01-01,true,a\n2,,,,\n"
    model = "select code as id, rate, since, is_open, label from {{ ref('rates') }}"
    edited = seed.replace("0.5,2026-01-01,true,a", "0.6,2026-01-02,false,")
    found = shop.measure(model, model, KEYED, {"seeds/rates.csv": seed}, {"seeds/rates.csv": edited})
    assert each(found, "changed") == {"rate": 1, "since": 1, "is_open": 1, "label": 1}
    assert each(found, "nulls_after") == {"rate": 1, "since": 1, "is_open": 1, "label": 2}


def test_a_recursive_model(shop):
    steps = "steps" if shop.database.kind in ("bigquery", "clickhouse") else "steps (id)"
    model = f"""with recursive {steps} as (select 1 as id union all select id + 1 from steps where id < 3)
        select id, case when id > 5 then %s else id end as n from steps"""
    found = shop.measure(model % "0", model % "-1", KEYED)
    assert (found["rows_after"], each(found, "changed")) == (3, {"n": 0})
    assert "failed" not in str(shop.report["notes"])


def test_an_error_that_needs_no_row_is_shown(shop):
    with pytest.raises(AssertionError, match=r"(?i)failed the query: .*raw"):
        shop.measure(select("a"), select("r.a + 1 as a"))
