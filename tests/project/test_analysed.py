"""What the readers give, as the analysis understands it."""

import json

import pytest

from downwind.sql.compare.analysis import analyse
from tests.project.helpers import SOURCES, compared
from tests.support.repos import dbt_files

STAGED = "select 1 as id, 2 as fare, 3 as tip"


def outcome(files, path, old, new, **review):
    """The edits, the affected columns and the tables that will not build, after one replacement."""
    assert old in files.get(path, "")
    found = compared(files, {path: files.get(path, "").replace(old, new)}, **review)
    analysis = analyse(found.base, found.head, found.edited)
    assert (found.gaps, analysis.gaps) == ((), ())
    edits = {(*edit.place, edit.kind) for edit in analysis.edits}
    return edits, {f"{table}.{column}" for table, column in analysis.affected_columns}, set(analysis.broken)


def models(**code):
    return dbt_files({"models/stg.sql": STAGED} | {f"models/{name}.sql": text for name, text in code.items()})


def test_a_drop_passes_through_an_ephemeral_model_and_is_reported_once():
    files = models(
        mid="{{ config(materialized='ephemeral') }} select fare * 2 as f2 from {{ ref('stg') }}",
        mart="select f2 from {{ ref('mid') }}",
    )
    edits, affected, broken = outcome(files, "models/stg.sql", "2 as fare,", "")
    assert (edits, broken) == ({("stg", "fare", "dropped")}, {"mid", "mart"})
    assert "mart.f2" in affected


def test_an_edit_that_only_incremental_runs_see():
    files = models(
        m="{{ config(materialized='incremental') }} select id from {{ ref('stg') }}"
        "{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"
    )
    assert outcome(files, "models/m.sql", "id >", "id >=")[0] == {("m", None, "rows")}


def test_a_new_latest_version_breaks_only_the_reader_that_is_not_pinned():
    files = models(
        users_v1="select 1 as plan",
        users_v2="select 1 as tier",
        rpt="select plan from {{ ref('users') }}",
        pinned="select plan from {{ ref('users', v=1) }}",
    ) | {"models/u.yml": "models: [{name: users, latest_version: 1, versions: [{v: 1}, {v: 2}]}]"}
    assert outcome(files, "models/u.yml", "version: 1", "version: 2")[1:] == ({"rpt.plan"}, {"rpt"})


def test_a_changed_variable():
    files = models(m="select id, fare * {{ var('vat') }} as gross from {{ ref('stg') }}")
    files["dbt_project.yml"] += "vars: {vat: 1.2}"
    assert outcome(files, "dbt_project.yml", "1.2", "1.25") == ({("m", "gross", "redefined")}, {"m.gross"}, set())


@pytest.mark.parametrize("name", [' "analytics".STG', '"warehouse"."analytics"."stg"', " analytics.stg -- it's"])
def test_a_name_that_is_written_out_is_followed_too(name):
    files = models(m=f"select fare from{name}")
    assert outcome(files, "models/stg.sql", "2 as", "5 as")[1] == {"stg.fare", "m.fare"}


def test_a_new_alias_changes_no_reader():
    files = models(m="select stg.id from {{ ref('stg') }} as stg")
    assert outcome(files, "models/stg.sql", "select", "{{ config(alias='s') }} select") == (set(), set(), set())


def test_documenting_a_source_changes_nothing():
    files = models(m="select * from {{ source('raw', 'orders') }}") | {"models/s.yml": SOURCES}
    documented = "{name: orders, columns: [{name: id, data_type: int}]}"
    assert outcome(files, "models/s.yml", "name: orders", documented) == (set(), set(), set())


def test_one_value_of_a_seed_changes_one_column():
    files = models(m="select code, rate from {{ ref('rates') }}") | {"seeds/rates.csv": "code,rate\na,1\n"}
    assert outcome(files, "seeds/rates.csv", "a,1", "a,2")[1] == {"rates.rate", "m.rate"}


@pytest.mark.parametrize(
    ("code", "affected"),
    [
        ("select id, {{ tools.f('fare', 'day') }} as x from {{ ref('stg') }}", {"m.x"}),
        ("select id, {{ tools.f('tip', 'day') }} as x from {{ ref('stg') }}", set()),
        ("select id from {{ ref('stg') }} {{ tools.recent('fare') }}", {"m.id"}),
        ("select x from query_table('{{ ref('stg') }}')", {"m.x"}),
        ("select id, 1 + f{{ tools.f() }} as x from {{ ref('stg') }}", {"m.x"}),
        ("select id, max(s.{{ adapter.quote(tools.f()) }}) as x from {{ ref('stg') }} s group by 1", {"m.x"}),
        ("select x from ({{ tools.unpivot(ref('stg')) }}) as u", {"m.x"}),
        ("select {{ dbt_utils.star(ref('stg'), except=['fare', 'gone']) }} from {{ ref('stg') }}", set()),
        (
            "select {% if run_query('select fare from ' ~ ref('stg')) %} 1 {% else %} 2 {% endif %} as x",
            {"m.x"},
        ),
    ],
)
def test_a_change_passes_through_a_macro_that_cannot_be_run(code, affected):
    assert outcome(models(m=code), "models/stg.sql", "2 as", "5 as")[1:] == ({"stg.fare", *affected}, set())


def test_a_column_with_a_computed_name_is_not_missing():
    added = "id {% for k in run_query('kinds') %}, count_{{ k }} + 1 as {{ k }}, s.{{ k }} {% endfor %}"
    assert outcome(models(m="select id from {{ ref('stg') }} s"), "models/m.sql", "id", added)[1:] == (set(), set())


SCRIPTS = {
    "1_schema.sql": "create table m.trips (id int, fare int, tip int)",
    "load.sql": "insert into m.trips select id, fare, tip from raw.trips where day = '{{ ds }}'",
    "fix.sql": "merge into m.trips t using raw.tips s on t.id = s.id when matched then update set tip = s.tip",
    "daily.sql": "create temp table w as select fare from m.trips; create view m.daily as select sum(fare) f from w",
    "tips.sql": "create view m.tips as select tip from m.trips",
    "outer.sql": "create view m.zones as select zone from ext.zones",
}


@pytest.mark.parametrize(
    ("path", "old", "new", "affected", "broken"),
    [
        ("load.sql", "id, fare,", "id, fare * 2,", {"m.trips.fare", "m.daily.f"}, set()),
        ("load.sql", "id, fare,", "ID, fare as amount,", set(), set()),
        ("fix.sql", "= s.tip", "= s.tip + 1", {"m.trips.tip", "m.tips.tip"}, set()),
        ("daily.sql", " w", " work", set(), set()),
        ("2_more.sql", "", "alter table m.trips add column toll int", set(), set()),
        ("2_more.sql", "", "alter table m.tips rename column tip to t", {"m.tips.tip"}, set()),
        ("2_more.sql", "", "alter table ext.zones drop column other", {"ext.zones.other"}, set()),
        ("2_more.sql", "", "alter table ext.zones drop column zone", {"ext.zones.zone", "m.zones.zone"}, {"m.zones"}),
        ("1_schema.sql", "tip int", "tip text", {"m.trips.tip", "m.tips.tip"}, set()),
    ],
)
def test_scripts(path, old, new, affected, broken):
    assert outcome(SCRIPTS, path, old, new, dialect="postgres")[1:] == (affected, broken)


WORKING = """set floor = 1;
create temp table w (id int, fare int, tip int);
insert into w (id, fare, tip) select id, fare, tip from raw.trips where id > $floor;
update w set tip = r.tip from raw.tips r where r.id = w.id;
delete from w where fare < 0;
create table t as select id, fare, tip from w"""


@pytest.mark.parametrize(
    ("old", "new", "affected"),
    [("= r.tip", "= r.tip * 2", {"t.tip"}), ("< 0", "< 5", None), ("= 1", "= 2", None), ("tips r", "tips as R", set())],
)
def test_each_statement_on_a_temporary_table_counts(old, new, affected):
    everything = {"t.id", "t.fare", "t.tip"}
    found = outcome({"j.sql": WORKING}, "j.sql", old, new, dialect="snowflake")
    assert found[1:] == (everything if affected is None else affected, set())


@pytest.mark.parametrize(("path", "gaps"), [("tips.sql", ["export.sql"]), ("outer.sql", [])])
def test_a_script_that_is_not_understood_is_a_gap_only_if_the_change_reaches_it(path, gaps):
    files = SCRIPTS | {"export.sql": "do $$ begin perform export('m.tips'); end $$"}
    found = compared(files, {path: files[path] + " where 1 > random()"}, dialect="postgres")
    assert [gap.subject for gap in (*found.gaps, *analyse(found.base, found.head, found.edited).gaps)] == gaps


@pytest.mark.parametrize(
    ("statement", "edit"),
    [
        ("drop column b", ("t", "b", "dropped")),
        ("rename column b to c", ("t", "b", "renamed")),
        ("alter column b type text", ("t", "b", "retyped")),
    ],
)
@pytest.mark.parametrize("start", ["create table t (a int, b int)", "create table t as select 1 a, 2 b", "set x = 1"])
def test_each_alteration_is_named(start, statement, edit):
    assert outcome({"1.sql": start}, "2.sql", "", f"alter table t {statement}", dialect="postgres")[0] == {edit}


@pytest.mark.parametrize(
    ("config", "old", "new"),
    [
        ("sql_header=\"set timezone = 'UTC';\"", "UTC", "Europe/Oslo"),
        ("pre_hook='alter session set week_start = 1'", "= 1", "= 7"),
        ("materialized='table'", "table", "incremental"),
        ("post_hook='alter table t modify column id set masking policy lax'", "lax", "strict"),
    ],
)
def test_a_config_that_decides_what_a_table_holds_changes_its_rows(config, old, new):
    files = models(m="{{ config(" + config + ") }} select id from {{ ref('stg') }}")
    assert outcome(files, "models/m.sql", old, new) == ({("m", None, "rows")}, {"m.id"}, set())


@pytest.mark.parametrize(("old", "new"), [("3 as tip", "4 as tip"), ("3 as tip", "3 as tip, 4 as toll")])
def test_a_snapshot_that_checks_all_columns_gets_other_rows_from_any(old, new):
    config = "{{ config(unique_key='id', strategy='check', check_cols='all') }}"
    snapshot = "{% snapshot history %}" + config + " select * from {{ ref('stg') }} {% endsnapshot %}"
    assert "history.fare" in outcome(models() | {"snapshots/history.sql": snapshot}, "models/stg.sql", old, new)[1]


def test_a_source_column_that_the_catalog_does_not_list_yet_breaks_nothing():
    listed = {"sources": {"source.shop.raw.orders": {"columns": {"id": {"name": "id", "type": "INT", "index": 1}}}}}
    files = models(m="select id from {{ source('raw', 'orders') }}")
    files |= {"models/s.yml": SOURCES, "target/catalog.json": json.dumps(listed)}
    assert outcome(files, "models/m.sql", "id", "id, brand_new") == ({("m", "brand_new", "added")}, set(), set())


def test_a_contract_s_type_retypes_the_column():
    column = "{name: fare, data_type: 'decimal(9, 2)'}"
    contract = "models: [{name: m, config: {contract: {enforced: true}}, columns: [" + column + "]}]"
    files = models(m="select fare from {{ ref('stg') }}") | {"models/m.yml": contract}
    assert outcome(files, "models/m.yml", "9, 2", "9, 0") == ({("m", "fare", "retyped")}, {"m.fare"}, set())


def test_an_edit_that_only_a_full_refresh_sees():
    files = models(m="select id from {{ ref('stg') }} {% if flags.FULL_REFRESH %} where id > 0 {% endif %}")
    assert outcome(files, "models/m.sql", "> 0", "> 1")[0] == {("m", None, "rows")}


def test_a_variable_that_dbt_utils_reads():
    files = models(m="select id, {{ dbt_utils.generate_surrogate_key(['fare']) }} as k from {{ ref('stg') }}")
    files["dbt_project.yml"] += "vars: {other: 1}"
    setting = "surrogate_key_treat_nulls_as_empty_strings: "
    assert outcome(files, "dbt_project.yml", "other: 1", setting + "true")[1] == {"m.k"}
    assert outcome(files, "dbt_project.yml", "other: 1", setting + "false")[1] == set()


@pytest.mark.parametrize(
    ("before", "after", "gaps"),
    [
        ("env_var('VAT', '2')", "env_var('TAX', '2')", 1),
        ("env_var('VAT', '2')", "2", 1),
        ("2", "env_var('VAT', '2')", 0),
        ("env_var('VAT', '2')", 'env_var( "VAT", "2" )', 0),
    ],
)
def test_an_environment_variable_that_is_no_longer_read_is_a_gap(before, after, gaps):
    old, new = (f"select {{{{ {value} }}}} as rate" for value in (before, after))
    found = compared(models(m=old), {"models/m.sql": new})
    assert ["VAT" in gap.reason for gap in found.gaps] == [True] * gaps


def test_a_star_that_needs_the_warehouse_goes_by_its_own_name():
    files = models(m="select {{ dbt_utils.star(ref('stg'), prefix='a_') }} from {{ ref('stg') }}")
    assert "dbt_utils__star(" in compared(files, {}).head.table("m").queries[0].sql


@pytest.mark.parametrize(
    ("sql", "old", "new", "edits"),
    [
        (
            "create or replace table t as select a from s",
            "or replace table",
            "table if not exists",
            {("t", None, "rows")},
        ),
        ("drop table t; create table t as select a from s", "create table", "create table if not exists", set()),
        (
            "create table t (a int, b int default 0); insert into t (a) select a from s",
            "0",
            "1",
            {("t", "b", "redefined")},
        ),
        ("create table t (a int, b int default 0); insert into t select a, b from s", "0", "1", set()),
    ],
)
def test_how_a_script_builds_a_table_counts_where_it_decides_the_rows(sql, old, new, edits):
    assert outcome({"t.sql": sql}, "t.sql", old, new, dialect="postgres")[0] == edits
