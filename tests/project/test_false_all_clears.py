"""Changes whose SQL renders the same on both sides, and that are not clean for all that."""

import json

import pytest

from downwind import review
from downwind.errors import InputError
from tests.project.helpers import model, project
from tests.support.repos import dbt_files, two_folders, write

UTILS = "packages: [{package: dbt-labs/dbt_utils, version: 1.1.0}]"
HASHED = (
    "{% macro hashed(r) %}md5({{ adapter.get_columns_in_relation(r) | map(attribute='name') | join }}){% endmacro %}"
)
EACH = "{% for c in adapter.get_columns_in_relation(ref('a')) %}"
METRIC = """
semantic_models:
- name: loans
  model: ref('a')
  defaults: {agg_time_dimension: day}
  entities: [{name: loan, type: primary, expr: id}]
  dimensions: [{name: day, type: time, type_params: {time_granularity: day}}]
  measures: [{name: fees, agg: sum, expr: fee}]
metrics: [{name: income, type: simple, type_params: {measure: fees}}]
saved_queries: [{name: daily, query_params: {metrics: [income]}, exports: [{name: daily_income}]}]
"""


def reviewed(files, changes, **options):
    base, head = two_folders(".", dbt_files(files, **options), changes)
    return review(head, base=base)


def gaps(files, changes, **options):
    return [gap.subject for gap in reviewed(files, changes, **options).gaps]


def manifest(name, **codes):
    """Each model is its template and what dbt compiled that to."""
    nodes = {
        f"model.p.{model}": {"unique_id": f"model.p.{model}", "name": model, "resource_type": "model"}
        | {"raw_code": raw, "compiled_code": compiled}
        for model, (raw, compiled) in codes.items()
    }
    metadata = {"adapter_type": "postgres", "dbt_schema_version": "dbt/manifest/v12.json"}
    return write(".", {name: json.dumps({"metadata": metadata, "nodes": nodes})}) / name


def test_a_manifest_that_was_only_parsed_is_refused():
    parsed = manifest("a.json", m=("select 1", None))
    with pytest.raises(InputError, match="dbt parse"):
        review(base="", base_manifest=parsed, manifest=parsed)


@pytest.mark.parametrize(("code", "found"), [("select 1 as n", []), ("select 2 as n", ["m"])])
def test_an_edit_to_a_model_that_was_not_compiled_is_a_gap(code, found):
    other = ("select 3 as n",) * 2
    base, head = manifest("a.json", m=("select 1 as n", None), o=other), manifest("b.json", m=(code, None), o=other)
    assert [gap.subject for gap in review(base="", base_manifest=base, manifest=head).gaps] == found


@pytest.mark.parametrize(("path", "settings"), [("osi/m.json", ""), ("semantics/m.json", "osi-paths: [semantics]")])
def test_json_that_is_not_open_semantic_interchange_is_a_gap(path, settings):
    assert gaps({path: '{"sum": "amount"}'}, {path: '{"sum": "tax"}'}, settings=settings) == [path]


@pytest.mark.parametrize("lock", [{}, {"package-lock.yml": UTILS}])
@pytest.mark.parametrize(("code", "found"), [("{{ dbt_utils.safe_divide('a', 'b') }}", ["dbt_utils"]), ("a", [])])
def test_removing_a_package_is_a_gap_if_a_model_calls_it(lock, code, found):
    files = {"packages.yml": UTILS, "models/m.sql": f"select {code} as n from raw.t"} | lock
    assert gaps(files, {"packages.yml": "packages: []"}) == found


@pytest.mark.parametrize(
    ("adapter", "value", "kind", "rounds"),
    [
        ("snowflake", "fee", "NUMBER", True),
        ("snowflake", "fee::number(12, 2)", "number", True),
        ("snowflake", "fee / 100", "number(38, 0)", True),
        ("snowflake", "avg(fee)", "int", True),
        ("snowflake", "count(*)", "number", False),
        ("snowflake", "row_number() over (order by fee)", "number", False),
        ("snowflake", "fee::int", "number", False),
        ("redshift", "fee", "numeric", True),
        ("databricks", "fee", "decimal", True),
        ("postgres", "fee", "numeric", False),
    ],
)
def test_a_new_contract_with_no_scale_rounds(adapter, value, kind, rounds):
    config = "{materialized: table, contract: {enforced: true}}"
    contract = f"models: [{{name: m, config: {config}, columns: [{{name: n, data_type: '{kind}'}}]}}]"
    report = reviewed({"models/m.sql": f"select {value} as n from raw.t"}, {"models/m.yml": contract}, adapter=adapter)
    assert report.affected_columns == (("m.n",) if rounds else ())


@pytest.mark.parametrize(
    ("code", "matters"),
    [
        ("{{ dbt_utils.unpivot(ref('a'), exclude=['id']) }}", True),
        ("select {{ hashed(ref('a')) }} as h from {{ ref('a') }}", True),
        ("select 0 " + EACH + " + {{ c.name }} {% endfor %} as total from {{ ref('a') }}", True),
        ("select " + EACH + " {{ c.name }}, {% endfor %} 1 as one from {{ ref('a') }}", False),
        ("select " + EACH + " abs({{ c.name }}) as {{ c.name }}, {% endfor %} 1 as one from {{ ref('a') }}", False),
        ("{{ dbt_utils.union_relations([ref('a')]) }}", False),
        ("select id from {{ ref('a') }} where x in ({{ dbt_utils.get_column_values(ref('a'), 'x') | join }})", False),
    ],
)
def test_a_new_column_is_a_gap_for_a_macro_that_folds_them_all(code, matters):
    files = {"macros/m.sql": HASHED, "models/a.sql": "select id, x from raw.t", "models/m.sql": code}
    assert gaps(files, {"models/a.sql": "select id, x, y from raw.t"}) == (["m"] if matters else [])


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ({"models/a.sql": "select id, day, fee * 2 as fee, note from raw.t"}, ["saved_query:daily"]),
        ({"models/m.yml": METRIC.replace("daily_income", "income_by_day")}, ["saved_query:daily"]),
        ({"models/a.sql": "select id, day, fee, upper(note) as note from raw.t"}, []),
    ],
)
def test_an_export_that_is_reached_or_lost_is_a_gap(change, found):
    assert gaps({"models/a.sql": "select id, day, fee, note from raw.t", "models/m.yml": METRIC}, change) == found


def test_tables_are_named_by_the_profile_that_dbt_would_use(monkeypatch, tmp_path):
    theirs = dbt_files({})["profiles.yml"].replace("analytics", "chosen")
    monkeypatch.setenv("DBT_PROFILES_DIR", str(write(tmp_path / "elsewhere", {"profiles.yml": theirs})))
    assert project({"models/m.sql": "select 1"}).node("m").relation.schema == "chosen"


def test_a_query_knows_which_defaults_it_took():
    code = "select {{ var('a', 1) }}, {{ var('b', 2) }}, {{ env_var('C', '3') }}"
    assert model(code, vars={"b": 4}).queries[0].defaults == ("env_var('C')", "var('a')")


def test_so_is_removing_a_local_package_that_is_still_installed():
    package = {"tools/dbt_project.yml": "name: tools", "tools/macros/m.sql": "{% macro one() %}1{% endmacro %}"}
    files = {"packages.yml": "packages: [{local: tools}]", "models/m.sql": "select {{ tools.one() }} as n"}
    installed = {f"dbt_packages/{path}": text for path, text in package.items()}
    assert "tools" in gaps(files | package | installed, {"packages.yml": "packages: []"})


@pytest.mark.parametrize(("variable", "changed"), [("floor", ["p"]), ("cap", ["p"]), ("unread", [])])
@pytest.mark.parametrize("result", ["rows.filter(rows.fee > floor).limit(cap)", "rows.toPandas().clip(floor, cap)"])
def test_a_variable_gets_to_a_python_model_through_its_config(result, variable, changed):
    files = {
        "dbt_project.yml": "name: shop\nvars: {floor: 1, cap: 1, unread: 1}",
        "models/a.sql": "select id, fee from raw.loans",
        "models/p.py": "def model(dbt, session):\n"
        "    floor, cap = dbt.config.get('floor'), dbt.config.meta_get('cap')\n"
        f"    rows = dbt.ref('a')\n    return {result}",
        "models/p.yml": """models:
  - name: p
    config:
      floor: "{{ var('floor') }}"
      unread: "{{ var('unread') }}"
      meta: {cap: "{{ var('cap') }}"}
""",
    }
    edit = {"dbt_project.yml": files["dbt_project.yml"].replace(f"{variable}: 1", f"{variable}: 2")}
    assert [change.model for change in reviewed(files, edit).changes] == changed


LOANS = {"db/migrations/1_loans.sql": "create table raw.loans (id int, fee int);"}
FEES = {"models/a.sql": "select id, fee from raw.loans"}


@pytest.mark.parametrize("down", ["-- +goose Down", "-- +migrate Down", "-- migrate:down", "# --- !Downs"])
def test_the_part_of_a_migration_that_takes_it_back_is_not_run(down):
    sql = f"alter table raw.loans drop column fee;\n{down}\nalter table raw.loans add column fee int;"
    assert reviewed(LOANS | FEES, {"db/migrations/2_fee.sql": sql}).broken_models == ("a",)


def test_a_stale_dump_neither_hides_a_migration_nor_proves_a_column_missing():
    files = LOANS | FEES | {"db/old/dump.sql": "create table raw.loans (fee int, day date);"}
    assert reviewed(files, {"db/migrations/2.sql": "alter table raw.loans drop column fee;"}).broken_models == ("a",)
    base, head = two_folders("other", dbt_files(files), {"models/b.sql": "select id from raw.loans"})
    assert not review(head, base=base).broken_models


@pytest.mark.parametrize(
    ("old", "new", "changed"), [("floor: 1", "floor: 2", ["p"]), ("\n\n", "\n# dbt.config.get('cap')\n", [])]
)
def test_a_key_may_be_asked_of_both_config_and_meta_but_not_in_a_comment(old, new, changed):
    files = {
        "models/p.py": "def model(dbt, session):\n\n"
        "    return dbt.ref('a').limit(dbt.config.get('floor') or dbt.config.meta_get('floor'))",
        "models/p.yml": "models: [{name: p, config: {floor: 1}}]",
    }
    edit = {path: text.replace(old, new) for path, text in files.items()}
    assert [change.model for change in reviewed(FEES | files, edit).changes] == changed


@pytest.mark.parametrize(
    ("hook", "changed"),
    [
        ("with old as (select 1 as id) delete from {{ this }} using old", ["a"]),
        ("call purge()", ["a"]),
        ("alter table {{ this }} drop fee", ["a"]),
        ("alter table {{ this }} alter fee drop default", []),
        ("alter table {{ this }} alter column fee type int", ["a"]),
        ("alter table {{ this }} alter column type set not null", []),
    ],
)
def test_a_hook_may_change_rows_with_no_verb_of_writing_in_front(hook, changed):
    edit = {"models/a.sql": '{{ config(post_hook="' + hook + '") }}' + FEES["models/a.sql"]}
    assert [change.model for change in reviewed(FEES, edit).changes] == changed


@pytest.mark.parametrize("declared", [LOANS, {}])
@pytest.mark.parametrize(
    ("sql", "affected"),
    [
        ("alter table raw.loans alter column fee set default 0;", ["a.fee"]),
        ("alter table raw.loans alter column fee drop default;", ["a.fee"]),
        ("alter table raw.loans alter column fee drop not null;", []),
        ("alter table raw.loans add column day int; alter table raw.loans alter column day set default 1;", []),
    ],
)
def test_a_new_default_changes_its_column(declared, sql, affected):
    files = FEES | {"db/migrations/0.sql": "alter table raw.loans add column note text;"} | declared
    report = reviewed(files, {"db/migrations/2.sql": sql})
    assert [name.removeprefix("shop.") for name in report.affected_columns if "loans" not in name] == affected


def test_a_migration_that_drops_a_table_and_creates_it_again_loses_its_rows():
    again = "drop table if exists raw.loans; " + LOANS["db/migrations/1_loans.sql"]
    assert reviewed(LOANS | FEES, {"db/migrations/2.sql": again}).findings
    base, head = two_folders("other", dbt_files(LOANS | FEES), {"db/migrations/1_loans.sql": again})
    assert not review(head, base=base).findings
