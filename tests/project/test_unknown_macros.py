import pytest
import sqlglot

from tests.project.helpers import columns_in, model, sql_of

ASKS_WAREHOUSE = """{% macro spread(column) %}
  {% for kind in run_query('select distinct kind from ' ~ ref('orders')).columns[0] %}
    sum(case when {{ column }} = '{{ kind }}' then amount end) as {{ kind }}{{ ',' if not loop.last }}
  {% endfor %}
{% endmacro %}"""


@pytest.mark.parametrize(
    "place",
    [
        "select CALL as x from t",
        "select CALL x from t",
        "select y, CALL from t",
        "select CALL, y from t",
        "select y CALL from t",
        "select CALL y, z from t",
        "select CALL CALL from t",
        "select distinct on (y) CALL from t",
        "select coalesce(CALL, 0) + CALL as x from t",
        "select case CALL else 0 end as x from t",
        "select 'CALL' as x from t",
        "select * from CALL",
        "select * from CALL as u join t on true",
        "select * from (CALL) as u",
        "select * from t CALL",
        "select * from t CALL where y",
        "select * from t join u on t.y = u.y CALL",
        "select * from t where CALL",
        "select * from t where y = 1 CALL order by y",
        "select * from t where CALL y = 1",
        "select * from t where y in (CALL)",
        "select y from t group by y CALL",
        "select y from t order by CALL desc",
        "select sum(y) over (partition by CALL) from t",
        "CALL",
        "-- a comment\n{{- CALL[3:] }}",
        "with u as (CALL) select * from u",
        "with u as (select 1) CALL",
        "select * from t union all CALL",
        "CALL union all select * from t",
    ],
)
@pytest.mark.parametrize("adapter", ["duckdb", "snowflake", "bigquery"])
def test_it_parses_wherever_it_stands_and_keeps_the_columns_it_is_given(place, adapter):
    call = "tools.f('price * 2', by=['kind'])"
    sql = sql_of(place.replace("CALL[3:]", call).replace("CALL", f"{{{{ {call} }}}}"), adapter=adapter)
    assert {"price", "kind"} <= columns_in(sql.removeprefix("-- a comment"), adapter)


@pytest.mark.parametrize(
    "place",
    [
        "CALL select 1",
        "CALL, u as (select 1) select * from u",
        "with CALL select 1",
        "with u as (select 1), CALL, v as (select 2) select 1",
        "select 1 as CALL",
        "select 1 as total_CALL",
        "select cast(y as CALL), y::CALL from t",
        "select date 'CALL', 'a CALL b'",
        "select * from CALL.t",
        "{% if tools.f(ARGUMENT) %} select 1 {% else %} select 2 {% endif %}",
        "select {{ tools.f(ARGUMENT) | upper }}, {{ tools.f(ARGUMENT) + 1 }}",
    ],
)
def test_it_compares_equal_only_when_untouched(place):
    code = place.replace("CALL", "{{ tools.f(ARGUMENT) }}")
    one, again, other = (model(code.replace("ARGUMENT", n), adapter="snowflake") for n in ("1", " 1 ", "2"))
    assert sqlglot.parse_one(one.queries[0].sql, dialect="snowflake")
    assert one == again != other


def test_alone_in_a_select_list_it_may_be_many_columns():
    assert sql_of("select {{ f() }}, {{ g() }} as x") == "select macro_columns__f(), macro__g() as x"


def test_tables_and_ctes_that_it_is_given_are_read():
    sql = sql_of("with recent as (select 1) {{ f(ref('orders'), 'recent') }}")
    assert sql.endswith("macro__f((select * from warehouse.analytics.orders), (select * from recent))")


@pytest.mark.parametrize(
    "test",
    [
        "env_var('MODE') == 'a'",
        "env_var('MODE', 'Dev').lower() != 'prod'",
        "env_var('MODE', 'a') in ['a']",
        "env_var('M', 'a') | upper == 'A'",
    ],
)
def test_a_branch_on_the_environment_is_read_both_ways(test):
    table = model(f"{{% if {test} %}} select 1 {{% else %}} select 2 {{% endif %}}")
    assert [query.sql.strip() for query in table.queries] == ["select 1", "select 2"]


def test_a_loop_over_values_from_the_warehouse_gives_any_number_of_columns():
    code = """select id {% for kind in dbt_utils.get_column_values(ref('orders'), 'kind') %}
        , sum(case when kind = '{{ kind }}' then amount end) as {{ kind }}_total {% endfor %} from t"""
    repeated = sqlglot.parse_one(sql_of(code), dialect="duckdb").selects[1]
    assert repeated.name == "macro_columns__each"
    assert {"kind", "amount"} <= columns_in(repeated.sql())


def test_a_macro_that_needs_the_warehouse_changes_with_its_code_and_not_its_layout():
    bodies = [ASKS_WAREHOUSE, ASKS_WAREHOUSE.replace("\n", "{# why #}\n\n"), ASKS_WAREHOUSE.replace("sum", "max")]
    one, tidied, other = (model("select {{ spread('k') }} from t", {"macros/s.sql": body}) for body in bodies)
    assert one == tidied != other
    assert {"k", "amount"} <= columns_in(one.queries[0].sql)
    assert one.reads == {"orders"}


def test_an_installed_macro_that_asks_the_warehouse_gives_way_to_its_stand_in():
    star = """{% macro star(from, except=[]) %}
        {% if not (from is mapping and from.get('metadata', {}).get('type', '').endswith('Relation')) %}
            {{ exceptions.raise_compiler_error('not a relation') }}
        {% endif %}
        {% for column in adapter.get_columns_in_relation(from) %}{{ column.name }}{% endfor %}{% endmacro %}"""
    package = {"dbt_packages/u/dbt_project.yml": "name: dbt_utils", "dbt_packages/u/macros/star.sql": star}
    assert sql_of("{{ dbt_utils.star(ref('orders'), except=['a']) }}", package) == "* except (a /* if present */)"


@pytest.mark.parametrize(
    ("code", "sql"),
    [
        ("{{ dbt_utils.star(ref('orders'), except=['a', 'b']) }}", "* except (a /* if present */, b /* if present */)"),
        ("{{ dbt_utils.star(ref('orders'), relation_alias='o') }}", "o.*"),
        ("{{ dbt_utils.generate_surrogate_key(['a', 'b']) }}", "macro__dbt_utils__generate_surrogate_key(a, b)"),
        ("{{ dbt_utils.group_by(2) }}", "group by 1, 2"),
        ("{{ dbt_utils.safe_add(['a', 'b']) }}", "coalesce(a, 0) + coalesce(b, 0)"),
        ("{{ dbt_utils.slugify('1 Big-Sale!') }}", "_1_big_sale"),
        ("{{ dbt_utils.pivot('k', ['x']) }}", "sum(case when k = 'x' then 1 else 0 end) as \"x\""),
    ],
)
def test_stand_ins_for_dbt_utils(code, sql):
    assert sql_of(code) == sql
