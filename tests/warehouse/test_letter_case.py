"""A URN is in lower case, and the table that dbt built may not be."""

import pytest
import sqlglot

from downwind.catalog import open_catalog
from downwind.checks.warehouse_table import locate
from downwind.config import Config
from downwind.errors import WarehouseError
from downwind.lineage.assets import Assets
from downwind.support.urns import dataset_urn
from downwind.warehouse import Result, Warehouse, Warehouses
from tests.support.cli import run
from tests.support.repos import dbt_files, write


def located(adapter, url, schema, table):
    sources = f"sources:\n- name: raw\n  schema: {schema}\n  tables:\n  - name: {table}\n"
    files = dbt_files({"models/sources.yml": sources}, adapter=adapter)
    write(".", files | {"profiles.yml": files["profiles.yml"].replace("warehouse", "postgres")})
    assert run("catalog", "load", "--dbt", ".", "--catalog", "c.db").exit_code == 0
    with open_catalog("c.db", Config()) as catalog, Warehouses({adapter: url}) as warehouses:
        asset = Assets(catalog)[dataset_urn("dbt", f"postgres.{schema}.{table}".lower(), "PROD")]
        warehouse, name = locate(asset, warehouses)
        return name.sql(warehouse.dialect), warehouse.run(sqlglot.select("1").from_(name)).rows


@pytest.mark.parametrize("built", ["FctOrders", "fctorders"])
@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_postgres_has_it_quoted_or_folded(database, built):
    database.create(built, {"n": [1]})
    assert located("postgres", database.url, database.schema, "FctOrders")[1] == [(1,)]


@pytest.mark.parametrize(
    ("adapter", "stored"),
    [
        ("bigquery", "`postgres`.`Raw_Data`.`Orders`"),
        ("clickhouse", '"Raw_Data"."Orders"'),
        ("snowflake", '"POSTGRES"."RAW_DATA"."ORDERS"'),
        ("snowflake", '"POSTGRES"."RAW_DATA"."Orders"'),
        ("trino", '"postgres"."raw_data"."orders"'),
    ],
)
def test_the_spelling_that_the_warehouse_has_is_asked_for(adapter, stored, monkeypatch):
    def answer(warehouse, query):
        if stored not in warehouse.sql(query):
            raise WarehouseError("Not found.")
        return Result((), [])

    monkeypatch.setattr(Warehouse, "run", answer)
    assert located(adapter, f"{adapter}://host", "Raw_Data", "Orders")[0] == stored
