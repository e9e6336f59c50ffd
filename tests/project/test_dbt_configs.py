"""Which edits to hooks, strategies, seeds and names change a table's rows or values."""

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
        ("snowflake", "set floor = @", True),
        ("bigquery", "declare floor int64 default @;", True),
        ("duckdb", "set variable floor = @", True),
        ("postgres", "{{ share('t@') }}", False),
        ("postgres", "{{ vacuum('t@') }}", False),
        ("postgres", "set work_mem = '@GB'", False),
        ("postgres", "create table backup_@ as select * from {{ this }}", False),
        ("postgres", "create table if not exists log_@ (day date)", False),
        ("snowflake", "alter session set query_tag = 'q@'", False),
    ],
)
@pytest.mark.parametrize("is_new", [True, False])
def test_a_hook_that_decides_rows(adapter, hook, matters, is_new):
    old, new = (f"materialized='incremental', pre_hook=\"{text}\"" for text in ("" if is_new else hook, hook))
    assert changed(configured(old.replace("@", "1")), configured(new.replace("@", "2")), adapter=adapter) == matters


def test_a_hook_for_production_where_the_profile_has_none():
    hook = "post_hook=\"{% if target.name == 'live' %}delete from {{ this }}{% endif %}\""
    profile = {"profiles.yml": dbt_files({})["profiles.yml"].replace("prod", "dev")}
    assert changed(configured("") | profile, configured(hook))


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
