"""The parts of dbt's graph that need no dbt to check. test_dbt_builds.py holds the rest against the real one."""

import pytest

from downwind import review
from downwind.errors import ProjectError
from tests.support.repos import dbt_files, two_folders

ROWS = "select id, fee, lent_at, due_at from raw.loans"
BATCHES = "{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='lent_at') }}"
BOARD = "exposures: [{name: board, type: dashboard, owner: {name: BI}, depends_on: [\"ref('%s')\"]}]"
SIGNATURE = "functions: [{name: taxed, description: %s, returns: {data_type: %s}}]"
FUNCTION = {"functions/taxed.sql": "x * 1.2", "functions/f.yml": SIGNATURE % ("Gross", "int")}
CALL = "select id, {{ function('taxed') }}(fee) as gross from raw.loans"


def reviewed(files, changes, adapter="snowflake"):
    base, head = two_folders(".", dbt_files(files, adapter=adapter), changes)
    return review(head, base=base)


def contract(fee):
    columns = f"[{{name: id, data_type: 'number(38, 0)'}}, {{name: fee, data_type: '{fee}'}}]"
    return f"models: [{{name: m, config: {{materialized: table, contract: {{enforced: true}}}}, columns: {columns}}}]"


@pytest.mark.parametrize(("fee", "affected"), [("int", ()), ("float", ()), ("number(12, 2)", ("m.fee",))])
def test_a_new_contract_changes_only_what_it_may_round(fee, affected):
    report = reviewed({"models/m.sql": "select id, fee from raw.loans"}, {"models/m.yml": contract(fee)})
    assert report.affected_columns == affected
    assert all("stored as" in change.after for change in report.changes)


@pytest.mark.parametrize(
    "sql",
    [
        "select * from raw.loans",
        "select id, {{ dbt_utils.pivot('kind', dbt_utils.get_column_values(ref('o'), 'kind')) }} from raw.loans",
        "select id, {% for k in run_query('select 1').rows %} 1 as {{ k[0] }} {% endfor %} from raw.loans",
        "select id, 1 as {{ var('name') }} from raw.loans",
        "select id, 1 as {{ env_var('NAME') }}_x from raw.loans",
        "select id {% if env_var('FULL', 'no') == 'yes' %}, fee {% endif %} from raw.loans",
    ],
)
def test_a_contract_is_not_held_against_columns_that_are_not_known(sql):
    report = reviewed({"models/o.sql": "select 1 as kind"}, {"models/m.sql": sql, "models/m.yml": contract("int")})
    assert report.broken_models == ()


@pytest.mark.parametrize(("call", "is_affected"), [("", True), (".render()", False)])
def test_the_event_time_of_a_parent_decides_the_rows_of_a_batch(call, is_affected):
    parent = "{{ config(event_time='%s') }}" + ROWS
    reader = BATCHES + "select id, lent_at from {{ ref('p')" + call + " }}"
    report = reviewed({"models/p.sql": parent % "lent_at", "models/m.sql": reader}, {"models/p.sql": parent % "due_at"})
    assert ("m.id" in report.affected_columns) == is_affected


@pytest.mark.parametrize(
    ("edit", "affected"), [(SIGNATURE % ("Net", "int"), ()), (SIGNATURE % ("Gross", "float"), ("m.gross",))]
)
def test_the_signature_of_a_function_counts_and_its_words_do_not(edit, affected):
    report = reviewed(FUNCTION | {"models/m.sql": CALL}, {"functions/f.yml": edit})
    assert (report.affected_columns, report.gaps) == (affected, ())


def test_a_function_reaches_those_that_call_it():
    outer = {"functions/twice.sql": "2 * {{ function('taxed') }}(x)", "models/m.sql": CALL.replace("taxed", "twice")}
    assert reviewed(FUNCTION | outer, {"functions/taxed.sql": "x"}).affected_columns == ("m.gross",)


@pytest.mark.parametrize("sql", [ROWS, "select analytics.taxed(fee) as gross from raw.loans"])
def test_a_function_with_callers_that_are_not_followed_is_a_gap(sql):
    report = reviewed(FUNCTION | {"models/m.sql": sql}, {"functions/taxed.sql": "x"})
    assert [gap.subject for gap in report.gaps] == ["function taxed"]


def test_an_exposure_that_is_pointed_elsewhere_still_reads_the_old_table():
    changes = {"models/m.sql": None, "models/n.sql": ROWS, "models/b.yml": BOARD % "n"}
    report = reviewed({"models/m.sql": ROWS, "models/b.yml": BOARD % "m"}, changes)
    assert "board" in {impact.name for impact in report.impacts}


def test_a_test_that_failed_before_is_no_news():
    tests = "models: [{name: m, columns: [{name: typo, data_tests: [not_null]}]}]"
    report = reviewed({"models/m.sql": ROWS, "models/m.yml": tests}, {"models/m.sql": ROWS.replace("fee, ", "")})
    assert "test-broken" not in {finding.rule for finding in report.findings}


@pytest.mark.parametrize("text", ["vars: {a: [", "- a"])
def test_a_vars_file_that_dbt_cannot_read(text):
    with pytest.raises(ProjectError, match=r"vars\.yml"):
        reviewed({"models/m.sql": ROWS}, {"vars.yml": text})


def test_a_seed_with_its_rows_and_columns_in_another_order_is_the_same():
    long = "x" * 140_000
    files = {"seeds/s.csv": f"id,v\n1,{long}\n2,b\n", "models/m.sql": "select id, v from {{ ref('s') }}"}
    assert reviewed(files, {"seeds/s.csv": f"v,id\nb,2\n{long},1\n"}).status == "clean"


def test_a_model_with_no_sql_until_a_variable_switches_it_on():
    sql = "{{ config(enabled=var('on', false)) }}{% if var('on', false) %} select fee from {{ ref('p') }} {% endif %}"
    report = reviewed({"models/p.sql": ROWS, "models/m.sql": sql}, {"models/p.sql": ROWS.replace("fee", "-fee as fee")})
    assert (report.affected_columns, report.gaps) == (("m.fee", "p.fee"), ())


def test_a_list_that_is_set_in_a_branch_is_no_unknown_macro():
    sql = "{% if execute %}{% set parts = [] %}{% do parts.append(1) %}{% endif %} select 1 as n"
    assert reviewed({"models/p.sql": ROWS}, {"models/m.sql": sql}).gaps == ()
