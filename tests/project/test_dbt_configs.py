"""Which edits to hooks, strategies, seeds and names change a table's rows or values."""

import re

import pytest

from downwind import review
from tests.support.repos import dbt_files, two_folders

ROWS = "select id, fee, state, day from raw.loans"
MACROS = """
{% macro purge(t, n) %}{% do run_query('delete from ' ~ t ~ ' where fee < ' ~ n) %}{% endmacro %}
{% macro cut(t, n) %}{% call statement('cut') %}delete from {{ t }} where fee < {{ n }}{% endcall %}{% endmacro %}
{% macro trim(t, n) %}{% if load_relation(t) %}delete from {{ t }} where fee < {{ n }}{% endif %}{% endmacro %}
{% macro share(t) %}{% do run_query('grant select on ' ~ t ~ ' to bi') %}{% endmacro %}
{% macro vacuum(t) %}{% if load_relation(t) %}vacuum {{ t }}{% endif %}{% endmacro %}
"""


def changed(files, changes, **options):
    base, head = two_folders(".", dbt_files({"macros/m.sql": MACROS} | files, **options), changes)
    report = review(head, base=base)
    assert not report.gaps
    return bool(report.changes)


def configured(config, sql=ROWS):
    return {"models/m.sql": "{{ config(" + config + ") }}" + sql}


@pytest.mark.parametrize(
    ("adapter", "hook", "matters"),
    [
        ("postgres", "{{ purge(this, @) }}", True),
        ("postgres", "{{ cut(this, @) }}", True),
        ("postgres", "{{ trim(this, @) }}", True),
        ("postgres", "{% if is_incremental() %}delete from {{ this }} where fee < @{% endif %}", True),
        ("postgres", "create temp table floors as select * from raw.floors_@", True),
        ("snowflake", "create or replace table {{ this }} as select * from {{ this }} where fee > @", True),
        ("snowflake", "alter table {{ this }} swap with old_@", True),
        ("postgres", "create view paid as (select * from {{ this }} where fee > @)", True),
        ("postgres", "create view paid as select * from (select fee + @ as fee from {{ this }}) t", True),
        ("snowflake", "set floor = @", True),
        ("bigquery", "declare floor int64 default @;", True),
        ("duckdb", "set variable floor = @", True),
        ("postgres", "create table if not exists log_@ (id int generated always as identity)", False),
        ("postgres", "{{ share('t@') }}", False),
        ("postgres", "{{ vacuum('t@') }}", False),
        ("postgres", "set work_mem = '@GB'", False),
        ("postgres", "create table backup_@ as select * from {{ this }}", False),
        ("postgres", "create or replace view old_@ as (select * from {{ this }})", False),
        ("postgres", "create table if not exists log_@ (day date)", False),
        ("snowflake", "alter session set query_tag = 'q@'", False),
    ],
)
@pytest.mark.parametrize("is_new", [True, False])
def test_a_hook_that_decides_rows(adapter, hook, matters, is_new):
    old, new = (f"materialized='incremental', pre_hook=\"{text}\"" for text in ("" if is_new else hook, hook))
    assert changed(configured(old.replace("@", "1")), configured(new.replace("@", "2")), adapter=adapter) == matters


@pytest.mark.parametrize(
    ("adapter", "statement", "matters"),
    [
        ("bigquery", "set @@query_label = 'team:risk'", False),
        ("mysql", "set @@session.max_execution_time = 100", False),
        ("bigquery", "set @@time_zone = 'Asia/Tokyo'", True),
        ("bigquery", "set @@dataset_id = 'old'", True),
        ("bigquery", "set @@query_label = 'team:risk'; set floor = 1", True),
        ("mysql", "set @@session.group_concat_max_len = 10", True),
        ("mysql", "set @floor = 1", True),
    ],
)
def test_a_system_variable_seldom_decides_values(adapter, statement, matters):
    assert changed(configured(""), configured(f'sql_header="{statement};"'), adapter=adapter) == matters


def test_a_hook_for_production_where_the_profile_has_none():
    hook = "post_hook=\"{% if target.name == 'live' %}delete from {{ this }}{% endif %}\""
    profile = {"profiles.yml": dbt_files({})["profiles.yml"].replace("prod", "dev")}
    assert changed(configured("") | profile, configured(hook))


ENTRY = "models:\n  - name: m\n    config: {materialized: view}\n"


@pytest.mark.parametrize("edit", [{"models/m.yml": ENTRY * 2}, {"docs/example.yml": ENTRY}])
def test_an_entry_that_dbt_passes_over_is_not_written_twice(edit):
    files = dbt_files({"models/m.sql": ROWS, "models/m.yml": ENTRY}, settings="docs-paths: [docs]")
    base, head = two_folders(".", files, edit)
    assert review(head, base=base).status == "clean"


def test_of_two_sections_with_one_name_the_last_counts():
    files = {"models/m.sql": ROWS, "models/m.yml": ENTRY}
    assert changed(files, {"models/m.yml": ENTRY + ENTRY.replace("view", "incremental")})


def test_the_layout_of_hooks_is_no_change():
    assert not changed(
        *map(configured, ["post_hook=['truncate a', 'truncate b']", "post_hook='TRUNCATE a; truncate b;'"])
    )


@pytest.mark.parametrize(
    ("call", "matters"), [("{{ purge('raw.loans', 1) }}", True), ("{{ share('raw.loans') }}", False)]
)
def test_a_statement_that_the_model_itself_runs(call, matters):
    assert changed({"models/m.sql": ROWS}, {"models/m.sql": call + ROWS}) == matters


@pytest.mark.parametrize(
    ("section", "files"),
    [("seeds", {"seeds/m.csv": "fee\n1"}), ("models", {"models/m.py": "def model(dbt, session):\n    return rows()"})],
)
def test_seeds_and_python_models_have_hooks_too(section, files):
    hook = section + ": [{name: m, config: {post_hook: 'delete from {{ this }} where fee < 2'}}]"
    assert changed(files, {"models/m.yml": hook})


KEY, BY = "unique_key='id', ", "incremental_strategy="
BATCHES = BY + "'microbatch', event_time='day', batch_size='day', "
OVERWRITE = BY + "'insert_overwrite', partition_by="


@pytest.mark.parametrize(
    ("adapter", "old", "new", "matters"),
    [
        ("snowflake", KEY, KEY + BY + "'merge'", False),
        ("postgres", KEY, KEY + BY + "'delete+insert'", False),
        ("snowflake", "", BY + "'append'", False),
        ("bigquery", "", BY + "'merge'", False),
        ("snowflake", KEY + BY + "'append'", BY + "'append'", False),
        ("snowflake", KEY, "unique_key=['ID']", False),
        ("snowflake", KEY + "predicates=['fee > 0']", KEY + "incremental_predicates=['fee > 0']", False),
        ("snowflake", BATCHES, BATCHES + "lookback=1", False),
        ("bigquery", OVERWRITE + "{'field': 'day'}", OVERWRITE + "{'granularity': 'day', 'field': 'day'}", False),
        ("bigquery", OVERWRITE + "{'field': 'day'}", OVERWRITE + "{'field': 'day', 'copy_partitions': true}", False),
        ("trino", KEY, KEY + BY + "'merge'", True),
        ("athena", "", BY + "'append'", True),
        ("athena", BY + "'append'", BY + "'merge'", True),
        ("athena", KEY + "predicates=['fee > 0']", KEY + "incremental_predicates=['fee > 0']", True),
        ("bigquery", "", BY + "'append'", True),
        ("databricks", BY + "'append'", BY + "'delete+insert'", True),
        ("vertica", KEY, KEY + BY + "'delete+insert'", True),
        ("snowflake", KEY, KEY + BY + "'append'", True),
        ("snowflake", KEY, "", True),
        ("snowflake", KEY, """unique_key='"id"'""", True),
        ("snowflake", "", BY + "'insert_overwrite'", True),
        ("snowflake", KEY + "predicates=['fee > 0']", KEY + "incremental_predicates=['fee > 1']", True),
        ("snowflake", BATCHES, BATCHES + "lookback=0", True),
        ("bigquery", OVERWRITE + "{'field': 'day'}", OVERWRITE + "{'field': 'day', 'granularity': 'month'}", True),
    ],
)
def test_an_incremental_config_counts_by_what_dbt_does_with_it(adapter, old, new, matters):
    base, head = (configured(f"materialized='incremental', {config}") for config in (old, new))
    assert changed(base, head, adapter=adapter) == matters


CHECK, TIMESTAMP = "strategy: check, check_cols: [fee, state]", "strategy: timestamp, updated_at: day"


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        (CHECK, "strategy: check, check_cols: [STATE, fee]", False),
        (CHECK, CHECK + ", hard_deletes: ignore", False),
        (CHECK + ", invalidate_hard_deletes: true", CHECK + ", hard_deletes: invalidate", False),
        (TIMESTAMP + ", check_cols: all", TIMESTAMP, False),
        (CHECK + ", target_schema: analytics_past", CHECK + ", schema: past", False),
        (CHECK, "strategy: check, check_cols: [fee]", True),
        (CHECK, CHECK + ", updated_at: day", True),
        (CHECK + ", invalidate_hard_deletes: true", CHECK + ", hard_deletes: new_record", True),
        (CHECK + ", invalidate_hard_deletes: true", CHECK + ", hard_deletes: ignore", True),
        (CHECK, CHECK + ", invalidate_hard_deletes: false, hard_deletes: ignore", True),
        (CHECK + ", target_schema: past", CHECK + ", schema: past", True),
        (CHECK, CHECK + ", alias: loan_history", True),
    ],
)
def test_so_does_a_snapshots(old, new, matters):
    base, head = (
        {"snapshots/s.yml": f"snapshots:\n- name: s\n  relation: ref('m')\n  config: {{unique_key: id, {config}}}"}
        for config in (old, new)
    )
    assert changed(configured("") | base, head) == matters


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        (("1.5 2.0", ""), ("1.50 2", ""), False),
        (("1.5 20", "numeric"), ("1.50 20.0", "numeric"), False),
        (("north 1", ""), ("north 1", "varchar"), False),
        (("north south", "varchar(5)"), ("north south", ""), False),
        (("1 2", ""), ("1 2", "integer"), False),
        (("1.5 2", ""), ("1.5 2", "double"), False),
        (("1.5 10", ""), ("1.5 100", ""), True),
        (("1.1 1.2", "text"), ("1.10 1.2", "text"), True),
        (("1.1 beta", ""), ("1.10 beta", ""), True),
        (("1 3000000000", "bigint"), ("1 3000000000", "integer"), True),
        (("01 02", ""), ("01 02", "varchar"), True),
        (("true false", ""), ("true false", "varchar"), True),
        (("2024-01-01 2024-01-02", "text"), ("2024-01-01 2024-01-02", ""), True),
        (("north south", ""), ("north south", "varchar(3)"), True),
        (("1.5 2", ""), ("1.5 2", "integer"), True),
        (("1 2", ""), ("1 2", "double"), True),
    ],
)
def test_a_seed_counts_as_dbt_loads_it(old, new, matters):
    def files(values, kind):
        rows = "".join(f"{number},{value}\n" for number, value in enumerate(values.split()))
        types = f"{{x: '{kind}'}}" if kind else "{}"
        return {
            "seeds/s.csv": f"id,x\n{rows}",
            "seeds/s.yml": f"seeds: [{{name: s, config: {{column_types: {types}}}}}]",
        }

    assert changed(files(*old), files(*new)) == matters


@pytest.mark.parametrize(
    ("adapter", "value", "matters"),
    [("snowflake", "NULL", False), ("snowflake", "none", True), ("bigquery", "NULL", True), ("duckdb", "null", True)],
)
def test_null_in_a_seed_is_text_where_the_warehouse_reads_the_file(adapter, value, matters):
    rows = "id,x\n1,a\n2,"
    assert changed({"seeds/s.csv": rows}, {"seeds/s.csv": rows + value}, adapter=adapter) == matters


def test_a_seed_is_sorted_and_gets_another_delimiter():
    config = {"seeds/s.yml": "seeds: [{name: s, config: {delimiter: ;}}]"}
    assert not changed({"seeds/s.csv": "id,x\n2,b\n1,a"}, {"seeds/s.csv": "id;x\n1;a\n2;b"} | config)


@pytest.mark.parametrize(
    ("adapter", "name", "matters"),
    [("snowflake", "loans", True), ("snowflake", "LOANS", False), ("postgres", "Loans", False)],
)
@pytest.mark.parametrize("level", ["of_source", "of_table"])
def test_quoting_a_source(adapter, name, matters, level):
    old = f"sources: [{{name: raw, of_source tables: [{{of_table name: loans, identifier: {name}}}]}}]"
    new = old.replace(level, "quoting: {identifier: true},")
    base, head = ({"models/s.yml": re.sub(r"of_\w+", "", text)} for text in (old, new))
    reader = {"models/m.sql": "select id from {{ source('raw', 'loans') }}"}
    assert changed(base | reader, head, adapter=adapter) == matters


@pytest.mark.parametrize(
    ("adapter", "matters"), [("postgres", True), ("bigquery", True), ("snowflake", False), ("duckdb", False)]
)
def test_the_case_of_a_sources_name(adapter, matters):
    source = "sources: [{name: raw, tables: [{name: loans, identifier: %s}]}]"
    files = {"models/s.yml": source % "loans", "models/m.sql": "select id from {{ source('raw', 'loans') }}"}
    assert changed(files, {"models/s.yml": source % "Loans"}, adapter=adapter) == matters


@pytest.mark.parametrize(("version", "matters"), [("v1", True), ("v2", False)])
def test_the_project_file_may_configure_one_version(version, matters):
    files = {"models/m_v1.sql": ROWS, "models/m.yml": "models: [{name: m, versions: [{v: 1}]}]"}
    settings = f"models: {{shop: {{m: {{{version}: {{+materialized: incremental}}}}}}}}"
    assert changed(files, dbt_files({}, settings=settings)) == matters


@pytest.mark.parametrize(
    ("body", "config", "matters"),
    [
        ("x || '--a' -- the suffix", "{}", False),
        ("x || '--a'", "{tags: [text]}", False),
        ("x || '--b'", "{}", True),
        ("x -- || '--a'", "{}", True),
        ("x || '--a'", "{schema: other}", True),
    ],
)
def test_a_function_counts_without_its_comments_and_tags(body, config, matters):
    files = {
        "functions/f.sql": "x || '--a'",
        "functions/f.yml": "functions: [{name: f}]",
        "models/m.sql": "select {{ function('f') }}(state) as state from raw.loans",
    }
    edit = {"functions/f.sql": body, "functions/f.yml": f"functions: [{{name: f, config: {config}}}]"}
    assert changed(files, edit) == matters


@pytest.mark.parametrize(
    ("sql", "rows", "matters"),
    [
        ("select l.id, s.x from raw.loans l join @ s on s.id = l.id", "1,a 2,b", False),
        ("select l.id, s.x from raw.loans l left join @ s on s.id = l.id", "1,a 2,b", False),
        ("select * from @", "1,a 2,b", False),
        ("select * from @", "1,a 2,c", True),
        ("select * from @", "1,b 2,a", True),
        ("select count(*) as n from @", "1,a 2,b 3,c", True),
        ("select id from raw.loans where id in (select id from @)", "1,a 3,b", True),
    ],
)
def test_a_seed_under_a_new_name_is_the_same_to_its_readers(sql, rows, matters):
    def files(name, rows):
        return {
            f"seeds/{name}.csv": "\n".join(["id,x", *rows.split()]),
            "models/m.sql": sql.replace("@", f"{{{{ ref('{name}') }}}}"),
        }

    base, head = two_folders(".", dbt_files(files("old", "1,a 2,b")), files("new", rows) | {"seeds/old.csv": None})
    report = review(head, base=base)
    assert not report.gaps
    assert bool(report.findings) == matters
