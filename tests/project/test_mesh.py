"""Several dbt projects in one repository."""

import pytest

from downwind import review
from downwind.config.settings import ReviewSettings
from downwind.errors import ProjectError
from downwind.project import open_project
from tests.support.repos import pull_request, two_folders, write

LOANS = "select id, fee, state from raw.loans"
NO_FEE, DOUBLED = LOANS.replace("fee, ", ""), LOANS.replace("fee", "fee * 2 as fee")
PUBLIC = "models: [{name: loans, access: public}]"
INCOME = "select sum(fee) as income from {{ ref('core', 'loans') }}"
BOARD = "exposures: [{name: board, type: dashboard, owner: {name: BI}, depends_on: [\"ref('income')\"]}]"
FROM_SOURCE = "select sum(fee) as income from {{ source('%s', 'loans') }}"


def project(name, files, *, adapter="postgres", target="prod", folder=None):
    output = f"{{type: {adapter}, dbname: bank, schema: {name if target == 'prod' else 'mine'}}}"
    own = {"dbt_project.yml": f"name: {name}\nprofile: p\n"}
    own |= {"profiles.yml": f"p: {{target: {target}, outputs: {{{target}: {output}}}}}"} if target else {}
    return {f"{folder or name}/{path}": text for path, text in (own | files).items()}


def bank(finance=None, **options):
    core = project("core", {"models/loans.sql": LOANS, "models/loans.yml": PUBLIC}, **options)
    return core | project(
        "finance", {"models/income.sql": INCOME, "models/board.yml": BOARD} | (finance or {}), **options
    )


def source(name, schema):
    declared = f"sources: [{{name: {name}, schema: {schema}, tables: [{{name: loans}}]}}]"
    return {"models/income.sql": FROM_SOURCE % name, "models/sources.yml": declared}


def reviewed(files, changes, folder=None):
    pull_request(".", files, changes)
    return review(folder, base="main")


@pytest.mark.parametrize("target", ["prod", "dev", None])
def test_a_change_is_followed_through_a_ref_into_another_project(target):
    report = reviewed(bank(target=target), {"core/models/loans.sql": DOUBLED})
    assert report.affected_columns == ("core.loans.fee", "finance.income.income")
    assert {impact.name for impact in report.impacts} >= {"finance.income", "board"}
    assert report.rebuild.select == ("package:core,loans", "package:finance,income")
    assert not report.gaps


def test_the_project_that_is_named_keeps_its_names_and_its_readers():
    report = reviewed(bank(), {"core/models/loans.sql": NO_FEE}, "core")
    assert (report.project, report.broken_models) == ("core", ("finance.income",))
    assert report.findings[0].subject == "loans.fee"


@pytest.mark.parametrize("folder", [None, "core"])
def test_a_reader_that_is_fixed_in_the_same_change_builds(folder):
    changes = {"core/models/loans.sql": NO_FEE, "finance/models/income.sql": INCOME.replace("sum(fee)", "count(id)")}
    assert reviewed(bank(), changes, folder).broken_models == ()


def test_two_folders_hold_several_projects_too():
    base, head = two_folders(".", bank(), {"core/models/loans.sql": NO_FEE})
    assert review(head, base=base).broken_models == ("finance.income",)


def test_a_base_folder_that_lacks_a_project_is_still_the_base_of_the_other():
    core = project("core", {"models/loans.sql": LOANS, "models/loans.yml": PUBLIC})
    base, head = two_folders(".", core, bank())
    assert review(head, base=base).findings == ()
    with pytest.raises(ProjectError, match="holds several"):
        review(head, base=f"{base}/core")


@pytest.mark.parametrize("schema", ["RAW", "elsewhere"])
def test_an_edit_to_a_source_rebuilds_nothing_in_a_project_that_declares_its_own(schema):
    files = project("core", source("raw", "raw")) | project("finance", source("raw", "raw"))
    report = reviewed(files, {"core/models/sources.yml": source("raw", schema)["models/sources.yml"]}, "core")
    assert not [name for name in (*report.rebuild.select, *report.affected_columns) if "finance" in name]


@pytest.mark.parametrize("target", ["prod", "dev", None])
@pytest.mark.parametrize(
    ("folder", "edited", "affected"),
    [
        (None, "finance", {"finance.loans.fee", "finance.own.fee"}),
        (None, "core", {"core.loans.fee", "finance.income.income"}),
        ("finance", "finance", {"loans.fee", "own.fee"}),
        ("core", "core", {"loans.fee", "finance.income.income"}),
    ],
)
def test_models_of_one_name_stay_apart(target, folder, edited, affected):
    own = {"models/loans.sql": LOANS, "models/own.sql": "select fee from {{ ref('loans') }}"}
    report = reviewed(bank(own, target=target), {f"{edited}/models/loans.sql": DOUBLED}, folder)
    assert (set(report.affected_columns), report.gaps) == (affected, ())


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"core/models/loans.sql": None, "core/models/loans.yml": None}, "core.loans, which is deleted"),
        ({"core/models/loans.yml": None}, "which is not public"),
        ({"finance/models/new.sql": INCOME.replace("'loans'", "'laons'")}, "core.laons, which does not exist"),
    ],
)
def test_a_ref_that_dbt_would_refuse(changes, says):
    (finding,) = [each for each in reviewed(bank(), changes).findings if each.severity == "high"]
    assert says in " ".join([finding.explanation, *finding.details])


@pytest.mark.parametrize(("edited", "is_reached"), [("finance", True), ("core", False)])
def test_a_metric_is_made_from_its_own_projects_model(edited, is_reached):
    semantics = """
semantic_models:
- name: loans
  model: ref('loans')
  entities: [{name: loan, type: primary, expr: id}]
  measures: [{name: fees, agg: sum, expr: fee}]
metrics: [{name: fees, label: Fees, type: simple, type_params: {measure: fees}}]
"""
    files = bank({"models/loans.sql": LOANS, "models/semantics.yml": semantics}, target=None)
    report = reviewed(files, {f"{edited}/models/loans.sql": DOUBLED})
    assert any("fees" in impact.name for impact in report.impacts) == is_reached


def test_a_ref_follows_a_model_that_moves():
    report = reviewed(bank(), {"core/models/loans.sql": "{{ config(alias='lent') }}" + LOANS})
    assert (report.affected_columns, report.gaps) == ((), ())


@pytest.mark.parametrize(
    ("finance", "target"),
    [
        (source("shared", "core"), "prod"),
        (source("core", "analytics"), "dev"),
        (source("shared", "core_marts"), None),
        ({"models/income.sql": "select sum(fee) as income from core.loans"}, "prod"),
    ],
)
def test_a_table_that_a_sibling_builds(finance, target):
    report = reviewed(bank(finance, target=target), {"core/models/loans.sql": NO_FEE})
    assert (report.broken_models, report.gaps) == (("finance.income",), ())


def test_a_source_in_another_schema_is_another_table():
    report = reviewed(bank(source("core", "landing")), {"core/models/loans.sql": NO_FEE})
    assert (report.broken_models, report.gaps) == ((), ())


@pytest.mark.parametrize(("sql", "subjects"), [(NO_FEE, ["core.loans"]), (LOANS + " -- a remark", [])])
def test_a_source_that_may_be_an_affected_table_is_a_gap(sql, subjects):
    report = reviewed(bank(source("shared", "analytics"), target=None), {"core/models/loans.sql": sql})
    assert [gap.subject for gap in report.gaps] == subjects


def test_a_source_that_is_left_behind_is_a_gap():
    (gap,) = reviewed(
        bank(source("shared", "core")), {"core/models/loans.sql": "{{ config(alias='lent') }}" + LOANS}
    ).gaps
    assert "shared.loans of finance still names" in gap.reason


@pytest.mark.parametrize("folder", [None, "tools"])
def test_a_local_package_changes_each_project_that_installs_it(folder):
    macro = "{%% macro pence(x) %%}{{ x }} * %d{%% endmacro %%}"
    user = {
        "packages.yml": "packages: [{local: ../tools}]",
        "models/m.sql": "select {{ tools.pence('fee') }} as p from t",
    }
    files = project("a", user) | project("b", user) | project("tools", {"macros/m.sql": macro % 100}, target=None)
    report = reviewed(files, {"tools/macros/m.sql": macro % 10}, folder)
    assert (report.affected_columns, report.gaps) == (("a.m.p", "b.m.p"), ())


def test_a_project_on_another_warehouse_is_a_gap_when_it_changes_too():
    files = bank() | project("lake", {"models/m.sql": "select 1 as n"}, adapter="bigquery")
    report = reviewed(files, {"core/models/loans.sql": DOUBLED, "lake/models/m.sql": "select 2 as n"})
    assert [gap.hint for gap in report.gaps] == ["Review that too: downwind review lake"]


def test_a_project_that_moves_is_the_same_project():
    files = bank()
    moved = {path: None for path in files if path.startswith("finance/")}
    report = reviewed(files, moved | {f"teams/{path}": files[path] for path in moved})
    assert (report.status, report.changes) == ("clean", ())


def test_one_revision_of_them_all():
    found = open_project(write(".", bank()), ReviewSettings())
    assert found.names() == ["core.loans", "finance.income"]
    assert found.table("finance.income").reads == {"core.loans"}


def test_queries_in_files_of_one_name_are_tables_of_their_own():
    files = {
        "sql/lending/loans_v1/query.sql": LOANS,
        "sql/archive/loans_v1/query.sql": LOANS,
        "sql/lending/income/view.sql": "select sum(fee) as income from lending.loans_v1",
        "sql/lending/loans_v1/checks.sql": "select count(fee) from lending.loans_v1",
        "eu/totals.sql": "select 1 as n",
    }
    report = reviewed(files, {"sql/lending/loans_v1/query.sql": NO_FEE, "us/totals.sql": "select 2 as n"})
    assert report.broken_models == ("lending.income",)
    assert {(change.model, change.kind) for change in report.changes} == {
        ("lending.loans_v1", "dropped"),
        ("us.totals", "added"),
    }
