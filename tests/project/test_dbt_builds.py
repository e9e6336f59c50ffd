"""Each kind of thing that stops `dbt build`, held against dbt 1.12: the base builds, and the head fails when we say so.

To keep dbt's runs few, all the cases are in one project, each under a name of its own in place of `@`.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from sqlalchemy import NullPool, create_engine

from downwind import review
from tests.support import needs
from tests.support.databases import postgres_url  # noqa: F401
from tests.support.repos import dbt_files, write

ROWS = "select 1 as id, cast(1.6345 as decimal(12, 4)) as fee, 'open' as state, timestamp '2024-01-01' as at_time"
ALL = "select id, fee, state from {{ ref('rows') }}"
NO_FEE, MORE = ALL.replace("fee, ", ""), ALL.replace("state", "state, at_time")
SQL, YAML, READER = "models/@.sql", "models/@.yml", "models/@_reader.sql"


def contract(fee="decimal(12, 4)", materialized="table"):
    columns = f"[{{name: id, data_type: int}}, {{name: fee, data_type: '{fee}'}}, {{name: state, data_type: text}}]"
    config = f"{{materialized: {materialized}, contract: {{enforced: true}}}}"
    return f"models:\n- name: @\n  config: {config}\n  columns: {columns}\n"


def on_column(test, column="fee"):
    return f"models:\n- name: @\n  columns:\n  - name: {column}\n    data_tests:\n    - {test}\n"


def unit(given="[{id: 1}]", expect="rows: [{id: 1}]"):
    inputs = f"[{{input: ref('rows'), rows: {given}}}]"
    return f"unit_tests:\n- name: @_unit\n  model: @\n  given: {inputs}\n  expect: {{{expect}}}\n"


def incremental(sql, config=""):
    return f"{{{{ config(materialized='incremental', {config}) }}}} {sql}"


def function():
    return "functions:\n- name: @_f\n  arguments: [{name: x, data_type: int}]\n  returns: {data_type: int}\n"


POSITIVE = (
    "{% test @_positive(model, column_name) %} select 1 from {{ model }} where {{ column_name }} < 0 {% endtest %}"
)
COUNTING = "{% test @_any(model, column_name) %} select 1 from {{ model }} where false {% endtest %}"
SINGULAR = "select id from {{ ref('@') }} where fee < 0"
RELATED = on_column("relationships: {arguments: {to: ref('@_reader'), field: fee}}")
SNAPSHOT = """snapshots:
- name: @_history
  relation: ref('@')
  config: {unique_key: fee, strategy: check, check_cols: [state]}
"""
MICROBATCH = "incremental_strategy='microbatch', event_time='at_time', batch_size='year', begin='2024-01-01'"
TIMED = "{{ config(event_time='fee_time') }} select id, at_time, at_time as fee_time from {{ ref('rows') }}"
BATCHES = incremental("select id, at_time from {{ ref('@') }}", MICROBATCH)
SYNCED, NAMING = "on_schema_change='sync_all_columns'", "select id, at_time from {{ ref('@') }}"

# The base's files besides `models/@.sql`, the edit, and whether dbt then fails.
CASES = {
    "contract_lacks": ({YAML: contract()}, {SQL: NO_FEE}, True),
    "contract_exceeds": ({YAML: contract()}, {SQL: MORE}, True),
    "contract_of_view": ({YAML: contract(materialized="view")}, {SQL: MORE}, True),
    "contract_type": ({YAML: contract()}, {SQL: ALL.replace("fee", "cast(fee as text) as fee")}, True),
    "contract_scale": ({YAML: contract()}, {SQL: ALL.replace("fee", "cast(fee as decimal(12, 2)) as fee")}, True),
    "contract_reordered": ({YAML: contract()}, {SQL: ALL.replace("id, fee", "fee, id")}, False),
    "contract_new_and_met": ({}, {YAML: contract()}, False),
    "contract_new_and_unmet": ({SQL: MORE}, {YAML: contract()}, True),
    "contract_with_plus": ({SQL: MORE}, {YAML: contract().replace("contract:", "+contract:")}, False),
    "not_null": ({YAML: on_column("not_null")}, {SQL: NO_FEE}, True),
    "test_goes_too": ({YAML: on_column("not_null")}, {SQL: NO_FEE, YAML: None}, False),
    "test_only_warns": ({YAML: on_column("unique: {config: {severity: warn}}")}, {SQL: NO_FEE}, True),
    "test_is_off": ({YAML: on_column("unique: {config: {enabled: false}}")}, {SQL: NO_FEE}, False),
    "test_where": ({YAML: on_column("unique: {config: {where: fee > 0}}", "id")}, {SQL: NO_FEE}, True),
    "test_mistyped": ({}, {YAML: on_column("not_null", "fees")}, True),
    "only_described": ({YAML: "models:\n- name: @\n  columns: [{name: fee}]"}, {SQL: NO_FEE}, False),
    "relationship": ({YAML: RELATED, READER: ALL}, {READER: NO_FEE}, True),
    "relationship_to_nothing": ({YAML: RELATED, READER: ALL}, {READER: None}, False),
    "own_test": ({YAML: on_column("@_positive"), "tests/generic/@.sql": POSITIVE}, {SQL: NO_FEE}, True),
    "own_test_of_rows": ({YAML: on_column("@_any"), "macros/@.sql": COUNTING}, {SQL: NO_FEE}, False),
    "singular": ({"tests/@_test.sql": SINGULAR}, {SQL: NO_FEE}, True),
    "singular_of_nothing": ({"tests/@_test.sql": SINGULAR}, {SQL: None}, False),
    "unit_expects": ({YAML: unit(expect="rows: [{id: 1, fee: null}]")}, {SQL: NO_FEE}, True),
    "unit_csv": ({YAML: unit(expect='format: csv, rows: "id,fee\\n1,"')}, {SQL: NO_FEE}, True),
    "unit_is_given": ({YAML: unit()}, {YAML: unit(given="[{id: 1, fine: 2}]")}, True),
    "unit_is_not_fed": ({YAML: unit(), READER: "select 1 as n"}, {SQL: ALL + ", {{ ref('@_reader') }}"}, True),
    "unit_of_others": ({YAML: unit()}, {SQL: NO_FEE}, False),
    "unique_key": ({SQL: incremental(ALL, SYNCED)}, {SQL: incremental(ALL, f"unique_key='key', {SYNCED}")}, True),
    "key_of_append": (
        {SQL: incremental(ALL)},
        {SQL: incremental(ALL, "unique_key='key', incremental_strategy='append'")},
        False,
    ),
    "snapshot_key": ({"snapshots/@.yml": SNAPSHOT}, {SQL: NO_FEE}, True),
    "ignores_a_loss": ({SQL: incremental(ALL)}, {SQL: incremental(NO_FEE)}, True),
    "ignores_a_gain": ({SQL: incremental(ALL)}, {SQL: incremental(MORE)}, False),
    "ignores_what_is_read": ({SQL: incremental(ALL)}, {SQL: incremental(MORE), READER: NAMING}, True),
    "fails_on_a_gain": (
        {READER: incremental("select * from {{ ref('@') }}", "on_schema_change='fail'")},
        {SQL: MORE},
        True,
    ),
    "syncs": (
        {SQL: incremental(ALL, SYNCED)},
        {SQL: incremental(MORE.replace("fee, ", ""), SYNCED), READER: NAMING},
        False,
    ),
    "event_time": ({SQL: TIMED, READER: BATCHES}, {SQL: TIMED.replace(", at_time as fee_time", "")}, True),
}
# These stop dbt from parsing the whole project, so each has a run of its own.
BOARD = "exposures:\n- {name: board, type: dashboard, owner: {name: BI}, depends_on: [\"ref('@')\"]}"
GROUP = "groups: [{name: desk, owner: {name: Desk}}]\nmodels: [{name: rows, config: {group: desk, access: %s}}]"
CALLER = {"functions/@_f.sql": "select x * 2", YAML: function(), SQL: "select {{ function('@_f') }}(1) as n"}
MACRO, DESCRIBED = "{% macro @_m() %}1{% endmacro %}", "models: [{name: @, description: Fees.}]"
SOURCE = "sources: [{name: @, tables: [{name: %s}]}]"
REFUSED = {
    "macro_twice": ({"macros/@.sql": MACRO}, {"macros/@_copy.sql": MACRO}, True),
    "macro_twice_in_a_file": ({"macros/@.sql": MACRO}, {"macros/@.sql": MACRO * 2}, True),
    "macro_in_a_comment": ({"macros/@.sql": MACRO}, {"macros/@_old.sql": "{# " + MACRO + " #}"}, False),
    "entry_twice": ({YAML: DESCRIBED}, {"models/@_more.yml": DESCRIBED}, True),
    "entry_twice_of_nothing": ({SQL: None, YAML: DESCRIBED}, {"models/@_more.yml": DESCRIBED}, False),
    "source_twice": ({YAML: SOURCE % "a"}, {"models/@_more.yml": SOURCE % "a"}, True),
    "source_in_two_files": ({YAML: SOURCE % "a"}, {"models/@_more.yml": SOURCE % "b"}, False),
    "same_name": ({}, {"models/old/@.sql": ALL}, True),
    "same_name_off": ({}, {"models/old/@.sql": "{{ config(enabled=false) }}" + ALL}, False),
    "same_alias": ({}, {READER: "{{ config(alias='@') }}" + ALL}, True),
    "same_alias_elsewhere": ({}, {READER: "{{ config(alias='@', schema='old') }}" + ALL}, False),
    "exposed": ({YAML: BOARD}, {SQL: None}, True),
    "unit_of_nothing": ({YAML: unit()}, {SQL: None}, True),
    "function_mistyped": ({}, {SQL: CALLER[SQL]}, True),
    "private": ({YAML: GROUP % "protected"}, {YAML: GROUP % "private"}, True),
    "function": (CALLER, {"functions/@_f.sql": None, YAML: None}, True),
}
# Edits that build, after which the values of `@.fee` differ or do not.
TYPED = "seeds:\n- {name: @, config: {%s: {fee: text}}}"
VALUES = {
    "rounded": ({}, {YAML: contract("decimal(12, 0)")}, True),
    "widened": ({}, {YAML: contract("decimal(18, 4)")}, False),
    "rounded_view": ({}, {YAML: contract("decimal(12, 0)", "view")}, False),
    "variable": (
        {SQL: "select {{ var('fee', 0) }} as fee", "vars.yml": "vars: {fee: 1}"},
        {"vars.yml": "vars: {fee: 2}"},
        True,
    ),
    "ending": ({SQL: None, SQL + ".j2": ALL}, {SQL + ".j2": ALL.replace("fee", "fee * 2 as fee")}, True),
    "body": (
        CALLER | {SQL: "{{ config(materialized='table') }} select {{ function('@_f') }}(1) as fee"},
        {"functions/@_f.sql": "select x * 3"},
        True,
    ),
    "plus": (
        {SQL: None, "seeds/@.csv": "fee\n1\n", YAML: TYPED % "column_types"},
        {YAML: TYPED % "+column_types"},
        True,
    ),
}
FAILURES = ("project-broken", "test-broken", "full-refresh-needed")


@pytest.fixture(scope="module")
def dbt():
    """Runs a command in a folder, and gives the message of each thing that failed."""
    command = [needs.tool("dbt-1.12", "python"), "-I", Path(needs.__file__).with_name("dbt_builds.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def run(folder, *arguments):
            print(json.dumps([str(folder), *arguments]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield run


def lay_out(folder, cases, side):
    """Each case's name ends in `_x`, so that none is the start of another."""
    files = dbt_files({"models/rows.sql": ROWS}, settings="flags: {allow_jinja_file_extensions: true}")
    for name, (base, edit, _) in cases.items():
        own = {SQL: ALL} | base | (edit if side == "head" else {})
        files |= {path.replace("@", f"{name}_x"): text.replace("@", f"{name}_x") for path, text in own.items() if text}
    return write(folder / side, files)


def said_to_fail(report):
    return [*report.broken_models, *(finding.subject for finding in report.findings if finding.rule in FAILURES)]


@pytest.fixture(scope="module")
def built(dbt, tmp_path_factory):
    """The head is built over the base's tables, as it is in production."""
    folder = tmp_path_factory.mktemp("builds")
    base, head = (lay_out(folder, CASES, side) for side in ("base", "head"))
    report = review(head, base=base)
    assert dbt(base, "build") == {}
    shutil.copy(base / "warehouse.duckdb", head)
    return report, dbt(head, "build")


@pytest.mark.parametrize("name", CASES)
def test_the_head_fails_when_we_say_so(built, name):
    report, failed = built
    assert "project" not in failed
    assert not report.gaps
    is_own = re.compile(rf"(?<![a-z]){name}_x").search
    assert any(map(is_own, failed)) == CASES[name][2], failed
    assert any(map(is_own, said_to_fail(report))) == CASES[name][2]


def test_values_differ_when_we_say_so_on_postgres(dbt, tmp_path, postgres_url):  # noqa: F811
    """DuckDB's adapter has no functions, and refuses a contract whose scale is not the query's."""
    output = f"type: postgres, host: 127.0.0.1, port: {urlsplit(postgres_url).port}, user: postgres, password: ''"
    profile = {
        "profiles.yml": f"shop: {{target: prod, outputs: {{prod: {{{output}, dbname: postgres, schema: built}}}}}}"
    }
    sides, values = [write(lay_out(tmp_path, VALUES, side), profile) for side in ("base", "head")], []
    for side in sides:
        assert dbt(side, "build", "--full-refresh") == {}
        with create_engine(postgres_url.replace(":", "+psycopg:", 1), poolclass=NullPool).connect() as connection:
            values.append(
                {name: connection.exec_driver_sql(f"select fee from built.{name}_x").all() for name in VALUES}
            )
    report = review(sides[1], base=sides[0])
    expected = {name for name, (*_, differs) in VALUES.items() if differs}
    assert {name for name in VALUES if values[0][name] != values[1][name]} == expected
    assert {name for name in VALUES if f"{name}_x.fee" in report.affected_columns} == expected


def test_the_projects_that_are_then_refused_parse(dbt, tmp_path):
    assert dbt(lay_out(tmp_path, REFUSED, "base"), "compile", "--select", "rows") == {}


@pytest.mark.parametrize("name", REFUSED)
def test_dbt_refuses_the_project_when_we_say_so(dbt, tmp_path, name):
    base, head = (lay_out(tmp_path, {name: REFUSED[name]}, side) for side in ("base", "head"))
    assert bool(said_to_fail(review(head, base=base))) == ("project" in dbt(head, "parse")) == REFUSED[name][2]
