import json
from datetime import timedelta

import pytest
import sqlglot

from downwind.config.settings import ReviewSettings
from downwind.project import open_revisions
from downwind.project.nodes import Freshness
from downwind.sql.revision import Column
from tests.project.helpers import SOURCES, columns_in, flat, model, project, sql_of
from tests.support.repos import dbt_files, two_folders

INCREMENTAL = """{{ config(materialized='incremental', unique_key='id') }}
select id from {{ ref('orders') }}
{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"""


def test_a_ref_is_a_qualified_name_that_resolves():
    shop = project({"models/orders.sql": "select 1", "models/m.sql": "select * from{{ ref('orders') }}"})
    assert shop.table("m").queries[0].sql == "select * from warehouse.analytics.orders"
    assert shop.resolve(("WAREHOUSE", "ANALYTICS", "ORDERS")) == shop.resolve(("analytics", "orders")) == "orders"
    assert shop.resolve(("orders",)) is shop.resolve(("raw", "orders")) is None


@pytest.mark.parametrize(
    "code",
    [
        "{{ config(alias='last') }} select {{ 1 }}",
        "{{ config(alias='first') }} select 1 {{ config(alias='last') }}",
        "{{ config(alias='first') }} select 1 {{ rename() }}",
        "{% if true %}{{ config(alias='last') }}{% endif %} select 1",
        "{{ config(meta={'note': ') }}'}, alias='last') }} select 1",
        "{# {{ config(alias='first') }} #} {{ rename() }} select 1",
    ],
)
def test_the_last_call_of_config_counts_wherever_it_stands(code):
    macro = "{% macro rename() %}{{ config(alias='last') }}{% endmacro %}"
    assert project({"models/m.sql": code, "macros/rename.sql": macro}).node("m").relation.identifier == "last"


def test_an_alias_and_a_custom_schema_never_resolve_to_a_namesake():
    shop = project({"models/stg_pay.sql": "{{ config(alias='payments', schema='fin') }} select 1"})
    assert shop.node("stg_pay").relation.parts == ("warehouse", "analytics_fin", "payments")
    assert shop.resolve(("analytics_fin", "payments")) == "stg_pay"
    assert shop.resolve(("raw", "payments")) is None


def test_without_a_profile_the_guesses_are_marked():
    shop = project({"models/m.sql": "select iff(a, 1, 2)", "models/s.yml": SOURCES}, adapter=None)
    assert (shop.dialect, shop.platform) == ("snowflake", None)
    assert shop.node("m").relation.certain_parts == ("m",)
    assert shop.node("raw.orders").relation.certain_parts == ("raw", "orders")


@pytest.mark.parametrize(
    ("adapter", "dialect", "platform"), [("sqlserver", "tsql", "mssql"), ("databricks", "databricks", "databricks")]
)
def test_the_profile_gives_the_dialect_unless_one_is_named(adapter, dialect, platform):
    assert (project({}, adapter=adapter).dialect, project({}, adapter=adapter).platform) == (dialect, platform)
    assert project({}, adapter=adapter, dialect="trino").dialect == "trino"


def test_both_sides_of_is_incremental():
    table = model(INCREMENTAL)
    assert [(query.variant, "max(id)" in query.sql) for query in table.queries] == [("", False), ("incremental", True)]
    assert table.reads == {"orders"}
    assert table.settings == {
        "materialized": "incremental",
        "incremental_strategy": "delete+insert",
        "unique_key": "id",
    }


@pytest.mark.parametrize(("outputs", "variants"), [(["dev"], ["", "target live"]), (["dev", "prod"], [""])])
def test_a_branch_for_production_is_read_when_the_profile_has_no_production(outputs, variants):
    listed = "".join(f"    {name}: {{type: duckdb}}\n" for name in outputs)
    code = "select 1 {% if target.name == 'live' %} where true {% endif %}"
    table = model(code, {"profiles.yml": f"shop:\n  target: dev\n  outputs:\n{listed}"})
    assert [query.variant for query in table.queries] == variants


@pytest.mark.parametrize("adapter", ["duckdb", None])
def test_a_naming_macro_is_given_the_name_of_the_profile(adapter):
    macro = """{% macro generate_alias_name(name, node) -%}
        {{ target.profile_name ~ '_' if target.profile_name == 'shop' }}{{ node.name }}
    {%- endmacro %}"""
    shop = project({"models/m.sql": "select 1", "macros/names.sql": macro}, adapter=adapter)
    assert shop.node("m").relation.certain_parts[-1] == "shop_m"


def test_lines_lead_back_to_the_file():
    macro = {"macros/m.sql": "{% macro tall() %}1\n+\n2{% endmacro %}"}
    code = (
        "{{ config(\n) }}\n{# a\nb #}\nselect\n{% for n in 'xy' -%}\n  {{ n }},\n{% endfor -%}\n{{ tall() }} as t,\nz"
    )
    (query,) = model(code, macro).queries
    found = [(text.strip(), line) for text, line in zip(query.sql.split("\n"), query.source_lines, strict=True)]
    expected = [("select", 5), ("x,", 7), ("y,", 7), ("1", 9), ("+", 9), ("2 as t,", 9), ("z", 10)]
    assert [pair for pair in found if pair[0]] == expected


def test_variables_by_precedence():
    code = "select {{ var('a') }}, {{ var('b') }}, {{ var('c') }}, {{ var('d', 4) }} from {{ var('t') }}"
    settings = "vars: {a: 1, b: 0, c: 0, t: \"{{ ref('orders') }}\", shop: {b: 2}}"
    assert sql_of(code, settings=settings, vars={"c": 3}) == "select 1, 2, 3, 4 from warehouse.analytics.orders"


def test_a_model_cannot_change_a_variable_for_the_next():
    code = "{% do var('xs').append(2) %}select {{ var('xs') | join(', ') }}"
    assert sql_of(code, settings="vars: {xs: [1]}") == "select 1"


def test_a_seed_has_typed_columns_and_stands_for_the_source_that_names_it():
    files = {
        "seeds/orders.csv": "id,note\n1,a\n",
        "models/s.yml": SOURCES.replace("tables:", "schema: analytics\n    tables:"),
        "models/m.sql": "select * from {{ source('raw', 'orders') }}",
    }
    shop = project(files, settings="seeds: {shop: {+column_types: {id: bigint}}}")
    assert [(column.name, column.type) for column in shop.table("orders").columns] == [("id", "bigint"), ("note", None)]
    assert (shop.table("m").reads, shop.readers("orders")) == ({"orders"}, ["m"])


def test_a_seed_s_values_show_its_keys():
    seed = "id,twice,cased,padded,gappy\n1,x,a,1,p\n2,x,A,01,\n"
    assert project({"seeds/s.csv": seed}).table("s").unique_keys == ({"id"},)


def test_a_python_model_is_its_reads_and_a_digest():
    code = "def model(dbt, session):\n    dbt.config(alias='scored')\n    return dbt.ref('orders')\n"
    versions = [code, code.replace(":\n", ':\n    """Why."""  # and how\n'), code.replace("')\n", "').x\n")]
    shops = [project({"models/orders.sql": "select 1", "models/p.py": text}) for text in versions]
    assert shops[0].table("p") == shops[1].table("p") != shops[2].table("p")
    assert (shops[0].table("p").reads, shops[0].readers("orders")) == ({"orders"}, ["p"])
    assert shops[0].node("p").relation.identifier == "scored"


def test_only_tests_that_must_pass_on_every_row_give_keys():
    yaml = """models:
  - name: m
    data_tests:
      - dbt_utils.unique_combination_of_columns: {arguments: {combination_of_columns: [a, b]}}
    columns:
      - {name: id, tests: [unique, not_null]}
      - {name: key, constraints: [{type: primary_key}]}
      - {name: some, data_tests: [{unique: {config: {where: "x > 1"}}}]}
      - {name: lax, data_tests: [{unique: {severity: warn}}]}
"""
    table = model("select 1", {"models/m.yml": yaml})
    assert (table.unique_keys, table.columns) == (({"a", "b"}, {"id"}, {"key"}), ())


def test_a_contract_declares_every_column():
    yaml = "models:\n- name: m\n  config: {contract: {enforced: true}}\n  columns: [{name: id, data_type: int}]"
    table = model("select 1 as id", {"models/m.yml": yaml})
    assert (table.columns, table.complete) == ((Column("id", "int"),), True)


def test_only_hooks_that_write_rows_are_settings():
    code = "{{ config(post_hook=['grant select on {{ this }} to bi', 'DELETE from {{ this }} where x']) }} select 1"
    assert list(model(code).settings) == ["post_hook"]
    assert model(code).settings["post_hook"].startswith("delete from")


def test_references_to_nothing_and_references_in_comments():
    table = model("-- depends_on: {{ ref('orders') }}\nselect * from {{ ref('gone') }}, {{ ref('other', 'theirs') }}")
    assert (table.missing, table.reads) == ({"gone"}, {"gone"})


def test_a_model_of_a_package_that_is_not_installed_is_not_missing():
    packages = {"packages.yml": "packages:\n- {package: acme/billing, version: 1.0.0}"}
    assert model("select * from {{ ref('billing__invoices') }}", packages).missing == set()


def test_a_source_s_columns_come_from_catalog_json_then_the_catalog(tmp_path):
    listed = {"B": {"name": "B", "type": "TEXT", "index": 2}, "A": {"name": "A", "type": "INT", "index": 1}}
    artifact = json.dumps({"sources": {"source.shop.raw.orders": {"columns": listed}}})
    base, head = two_folders(tmp_path, dbt_files({"models/s.yml": SOURCES}), {"target/catalog.json": artifact})
    catalog = {("warehouse", "raw", "users"): [Column("id")]}
    found = open_revisions(head, str(base), None, ReviewSettings(), source_columns=catalog.get)
    assert found.base.table("raw.orders").columns == (Column("A", "INT"), Column("B", "TEXT"))
    assert (found.head.table("raw.users").columns, found.head.table("raw.users").complete) == ((Column("id"),), True)


def test_descriptions_owners_freshness_exposures_and_metrics():
    yaml = """groups: [{name: money, owner: {email: money@example.com}}]
models:
  - {name: m, description: "{{ doc('m') }}", config: {group: money}, columns: [{name: x, description: Net.}]}
sources:
  - name: raw
    loaded_at_field: at
    freshness: {warn_after: {count: 12, period: hour}, filter: x > 1}
    tables:
      - {name: orders, config: {freshness: {error_after: {count: 2, period: day}}}}
      - {name: users, freshness: null}
exposures:
  - {name: churn, type: ml, owner: {name: ML}, depends_on: ["ref('m')", "source('raw', 'users')"]}
metrics: [{name: revenue, description: Net of tax.}]
"""
    shop = project({"models/m.sql": "select 1", "models/p.yml": yaml, "models/d.md": "{% docs m %} Hi. {% enddocs %}"})
    node = shop.node("m")
    assert (node.description, node.column_descriptions, node.owners) == ("Hi.", {"x": "Net."}, ("money@example.com",))
    assert shop.node("raw.orders").freshness == Freshness("at", "x > 1", timedelta(hours=12), timedelta(days=2))
    assert shop.node("raw.users").freshness == Freshness("at")
    assert [(e.type, e.owner, e.depends_on) for e in shop.exposures] == [("ml", "ML", ("m", "raw.users"))]
    assert [(metric.name, metric.description) for metric in shop.metrics] == [("revenue", "Net of tax.")]


def test_ignored_files_are_not_models():
    files = {
        "models/a.sql": "select 1",
        "models/old/b.sql": "{{",
        "models/x_wip.sql": "",
        ".dbtignore": "old/\n*_wip.*",
    }
    assert project(files).names() == ["a"]


def test_a_snapshot_has_the_columns_that_dbt_adds():
    block = "\n{% snapshot s %}\n{{ config(unique_key='id', updated_at='at') }}\nselect 1 as id\n{% endsnapshot %}"
    (query,) = project({"snapshots/all.sql": block}).table("s").queries
    assert "dbt_valid_to" in sqlglot.parse_one(query.sql).named_selects
    assert query.source_lines[query.sql.split("\n").index("select 1 as id")] == 4


@pytest.mark.parametrize(
    "adapter", ["bigquery", "databricks", "duckdb", "mysql", "postgres", "redshift", "snowflake", "sqlserver", "trino"]
)
def test_cross_database_macros_parse_and_keep_their_columns(adapter):
    code = """select {{ dbt.dateadd('day', 'a', 'b') }}, {{ datediff('c', 'd', 'month') }}, {{ dbt.hash('e') }},
        {{ dbt.safe_cast('f', dbt.type_numeric()) }}, {{ dbt.last_day('g', 'month') }}, {{ dbt.concat(['h', 'i']) }},
        {{ dbt.listagg('j', "','", 'order by k') }}, {{ dbt.split_part('l', "'-'", 1) }}"""
    shop = project({"models/m.sql": code}, adapter=adapter)
    assert columns_in(flat(shop.table("m").queries[0].sql), shop.dialect) == set("abcdefghijkl")
