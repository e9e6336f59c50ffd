from datetime import date
from pathlib import Path

import pytest

import downwind
from tests.support.catalogs import Builder
from tests.support.cli import run
from tests.support.repos import dbt_files, git, pull_request, two_folders

STAGING, MART = "models/stg_pay.sql", "models/mart.sql"
FILES = {
    "models/sources.yml": "sources:\n  - {name: raw, schema: raw, tables: [{name: payments}]}",
    STAGING: "select id, amount, tax, note from {{ source('raw', 'payments') }}",
    MART: "select id, amount * 2 as doubled, tax from {{ ref('stg_pay') }}",
}
EXPOSURES = """
exposures:
  - {name: board, label: The board, type: dashboard, depends_on: ["ref('mart')"], owner: {name: finance}}
  - {name: risk, type: ml, depends_on: ["ref('mart')"], owner: {name: fraud}}
"""


def edited(path, old, new, files=FILES):
    assert old in files[path]
    return {path: files[path].replace(old, new)}


SCALED = edited(STAGING, "amount,", "amount / 100 as amount,")


def review(changes, files=FILES, built=None, settings="", adapter="duckdb", **options):
    Path("downwind.toml").write_text(settings)
    base, head = two_folders(".", dbt_files(files, adapter=adapter), changes)
    return downwind.review(head, base=base, catalog=built.save() if built else None, **options)


def hits(report):
    return {impact.name: impact.severity for impact in report.impacts if impact.type != "mlModelDeployment"}


@pytest.fixture
def built():
    """The project as a catalog has it, with a model that was trained on `mart.doubled`."""
    built = Builder()
    built.staging = built.table("warehouse.analytics.stg_pay", "id amount tax note", platform="duckdb")
    built.mart = built.table("warehouse.analytics.mart", "id doubled tax", parents=[built.staging], platform="duckdb")
    doubled = built.feature("doubled", built.mart, "doubled")
    built.model("fraud", trained_on=[built.mart], features=[doubled], deployed=True, owner="risk")
    return built


def test_a_change_is_followed_through_the_project_to_a_model(built):
    report = review(SCALED, built=built)
    [found] = report.findings
    assert (found.rule, found.severity, found.subject) == ("column-redefined", "critical", "stg_pay.amount")
    assert (found.location.file, found.location.line, found.datasets) == (STAGING, 1, (built.staging,))
    assert found.explanation.startswith("fraud (deployed) was trained on it.")
    assert "Retrain fraud on this branch, and release that with the merge." in found.advice
    assert found.owners == ("risk",)
    path = found.impacts[0].paths[0]
    assert [(hop.column, hop.by) for hop in path[:2]] == [("amount", "cause"), ("doubled", "column")]
    assert "* 2" in path[1].expression
    assert (report.gaps, report.checked) == ((), ("shop",))


def test_the_projects_sql_beats_the_catalogs_table_link(built):
    assert review(edited(STAGING, ", note", ""), built=built).status == "clean"
    assert hits(review(edited(STAGING, "tax,", "0 as tax,"), built=built)) == {"mart": "low"}


def test_a_refactor_and_a_new_column_raise_nothing(built):
    tidy = "with p as (select * from {{ ref('stg_pay') }}) select tax, 2 * amount as doubled, id, 1 as one from p"
    report = review({MART: tidy}, built=built)
    assert (report.status, [change.kind for change in report.changes]) == ("clean", ["added"])


def test_a_drop_breaks_its_reader_and_says_how_to_migrate(built):
    report = review(edited(STAGING, "amount, ", ""), built=built)
    [found] = report.findings
    assert (report.broken_models, hits(report)["mart"]) == (("mart",), "high")
    assert found.advice[0] == "Fix mart in this pull request."
    assert found.advice[1].startswith("Deprecate amount first")


def test_a_rename_fixed_in_the_project_still_reaches_readers_outside(built):
    changes = edited(STAGING, "amount,", "amount as cents,") | edited(MART, "amount", "cents")
    assert review(changes, built=built).status == "clean"
    built.chart("takings", [built.staging], [(built.staging, "amount")])
    [found] = review(changes, built=built).findings
    assert (found.title, hits(found)) == ("stg_pay.amount is renamed to cents", {"takings": "medium"})
    assert found.advice == ("Keep an alias (cents as amount) until every reader has moved.",)


@pytest.mark.parametrize(
    "changes",
    [
        edited(MART, "tax", "tax, nothing"),
        {"models/new.sql": "select nothing from {{ ref('stg_pay') }}"},
        {"models/new.sql": "select 1 as a from {{ ref('nothing') }}"},
    ],
)
def test_an_edited_model_that_will_not_build_is_a_finding(changes):
    report = review(changes)
    assert hits(report) == dict.fromkeys(report.broken_models, "high") != {}


def test_a_deleted_model_is_one_finding(built):
    [found] = review({MART: None}, built=built).findings
    assert (found.title, found.severity) == ("mart is deleted", "critical")


def test_a_model_built_under_another_name_strands_only_outside_readers(built):
    aliased = {STAGING: "{{ config(alias='payments') }}" + FILES[STAGING]}
    assert review(aliased, built=built).status == "clean"
    built.dashboard("board", datasets=[built.staging])
    [found] = review(aliased, built=built).findings
    assert (found.rule, hits(found)) == ("table-moved", {"board": "medium"})


@pytest.mark.parametrize(
    ("select", "reader", "broken", "subjects"),
    [
        ("amount,", "payments", (), []),
        ("amount + 1 as amount,", "payments", (), ["stg_pay.amount"]),
        ("amount,", "stg_pay", ("mart",), ["mart"]),
    ],
)
def test_a_renamed_model_that_keeps_its_table_is_the_same_table(built, select, reader, broken, subjects):
    built.dashboard("board", datasets=[built.staging])
    successor = "{{ config(alias='stg_pay') }}" + FILES[STAGING].replace("amount,", select)
    report = review({STAGING: None, "models/payments.sql": successor} | edited(MART, "stg_pay", reader), built=built)
    assert (report.broken_models, [found.subject for found in report.findings]) == (broken, subjects)


def test_a_path_that_leaves_the_project_is_followed_back_in(built):
    export = built.table("lake.export", "note", lineage={"note": [(built.staging, "note")]})
    built.table("warehouse.analytics.mart", parents=[built.staging, export], platform="duckdb")
    assert hits(review(edited(STAGING, "note", "'' as note"), built=built))["fraud"] == "critical"


def test_shared_code_that_changes_many_models_is_one_finding():
    models = {f"models/m{n}.sql": "select {{ rate() }} * tax as due from {{ ref('mart') }}" for n in range(6)}
    files = FILES | models | {"macros/rate.sql": "{% macro rate() %}2{% endmacro %}"}
    files["models/total.sql"] = "select sum(due) as due from {{ ref('m0') }}"
    [found] = review(edited("macros/rate.sql", "2", "3", files), files).findings
    assert found.title == "A macro, variable or setting changes 6 models"
    assert hits(found) == dict.fromkeys(["m1", "m2", "m3", "m4", "m5", "total"], "low")


def test_with_no_catalog_exposures_are_followed_and_that_is_no_gap():
    report = review(SCALED, FILES | {"models/exposures.yml": EXPOSURES})
    assert hits(report) == {"risk": "medium", "The board": "medium", "mart": "low"}
    assert (report.gaps, report.findings[0].owners) == ((), ("fraud", "finance"))


def test_a_declared_model_needs_no_catalog():
    settings = "[models.fraud]\ntraining_tables = ['mart']\ncolumns = ['doubled']\ndeployed = true"
    assert hits(review(SCALED, settings=settings))["fraud"] == "critical"
    assert "fraud" not in hits(review(edited(STAGING, "tax,", "0 as tax,"), settings=settings))


def test_a_table_that_the_catalog_lacks_is_a_gap():
    built = Builder()
    built.table("elsewhere")
    report = review(edited(STAGING, ", note", ""), built=built)
    assert (report.status, report.checked) == ("incomplete", ())
    assert "The catalog lacks warehouse.analytics.stg_pay" in report.gaps[0].reason


def test_two_candidates_are_a_gap_and_never_a_place_to_write(built):
    built.table("eu.warehouse.analytics.stg_pay", platform="duckdb")
    report = review(SCALED, built=built)
    assert ([gap.subject for gap in report.gaps], report.findings[0].datasets) == (["stg_pay"], ())


def test_the_dbt_id_finds_a_table_under_any_name():
    built = Builder()
    built.dashboard("board", datasets=[built.table("prod.fin.pay", platform="dbt", dbt_unique_id="model.shop.stg_pay")])
    assert hits(review(edited(STAGING, ", note", ""), built=built)) == {"board": "medium"}


@pytest.mark.parametrize("adapter", ["duckdb", None])
def test_an_alias_in_a_custom_schema_is_never_taken_for_its_source(adapter):
    files = FILES | {STAGING: "{{ config(alias='payments', schema='fin') }}" + FILES[STAGING]}
    built = Builder()
    built.dashboard("wrong", datasets=[built.table("warehouse.raw.payments")])
    built.dashboard("right", datasets=[built.table("warehouse.analytics_fin.payments")])
    assert hits(review(edited(STAGING, ", note", "", files), files, built, adapter=adapter)) == {"right": "medium"}


def test_a_live_model_that_is_linked_to_nothing_is_a_gap_only_for_a_real_change(built):
    built.model("mystery", deployed=True)
    assert review({MART: FILES[MART] + " -- tidy"}, built=built).status == "clean"
    assert [gap.subject for gap in review(SCALED, built=built).gaps] == ["ML models"]


def described(text):
    return {"models/docs.yml": f"models:\n  - name: stg_pay\n    columns: [{{name: amount, description: '{text}'}}]"}


@pytest.mark.parametrize(
    ("after", "changes", "rules"),
    [
        ("The amount paid, including tax!", {}, []),
        ("The amount paid, excluding tax.", {}, ["description-changed"]),
        ("The amount paid, excluding tax.", SCALED, ["column-redefined"]),
    ],
)
def test_a_description_that_changes_its_meaning(after, changes, rules):
    files = FILES | described("The amount paid, including tax.") | {"models/exposures.yml": EXPOSURES}
    report = review(described(after) | changes, files)
    assert [found.rule for found in report.findings] == rules
    assert hits(report).get("The board") == ("medium" if changes else None)  # as with no description


def test_a_redefined_column_whose_glossary_term_stays_gets_a_line(built):
    term = built.add("urn:li:glossaryTerm:paid", glossaryTermInfo={"name": "Amount Paid", "definition": "In cents."})
    field = {"fieldPath": "amount", "glossaryTerms": {"terms": [{"urn": term}]}}
    built.add(built.staging, editableSchemaMetadata={"editableSchemaFieldInfo": [field]})
    [line] = review(SCALED, built=built).findings[0].details
    assert "Amount Paid" in line


def waived(comment):
    return {STAGING: f"{comment}\n{SCALED[STAGING]}"}


@pytest.mark.parametrize(
    ("comment", "reason", "note"),
    [
        ("-- downwind: accept amount: agreed with risk", "agreed with risk", None),
        ("{# Downwind: accept until 2030-01-31: see: the plan #}", "see: the plan", None),
        ("/* downwind: accept AMOUNT until 2030-01-30: late */", None, "expired on 2030-01-30"),
        ("-- downwind: accept tax: not this one", None, "matches no finding"),
        ("-- downwind: accept amount", None, "it gives no reason"),
        ("-- downwind: accept amount until soon: why", None, "soon is not a date"),
    ],
)
def test_a_waiver_in_the_sql(built, comment, reason, note):
    report = review(waived(comment), built=built, today=date(2030, 1, 31))
    waiver = report.findings[0].waiver
    assert (waiver and waiver.reason) == reason
    assert [note in text for text in report.notes] == ([True] if note else [])


def test_a_waiver_left_from_an_earlier_request_covers_nothing(built):
    comment = "-- downwind: accept amount: last year"
    report = review(waived(comment), FILES | {STAGING: f"{comment}\n{FILES[STAGING]}"}, built)
    assert (report.findings[0].waiver, report.notes) == (None, ())


def test_a_waiver_in_the_settings_passes_the_gate_and_still_shows(built):
    repository = pull_request("repo", dbt_files(FILES), SCALED)
    command = ["review", repository, "--base", "main", "--catalog", built.save()]
    assert run(*command).exit_code == 1
    Path("repo/downwind.toml").write_text("[[waivers]]\nfinding = 'stg_pay.*'\nreason = 'Retraining is planned'")
    result = run(*command)
    assert result.exit_code == 0
    assert "Retraining is planned" in result.stdout


def test_a_moved_file_is_no_change_and_an_unknown_ref_is_an_error(built):
    repository = pull_request("repo", dbt_files(FILES), {MART: None, "models/deep/mart.sql": FILES[MART]})
    assert downwind.review(repository, base="main", catalog=built.save()).changes == ()
    result = run("review", repository, "--base", "mian")
    assert (result.exit_code, result.stdout, git(repository, "status", "--porcelain")) == (2, "", "")
    assert "Did you mean main?" in result.stderr


def test_a_replica_of_the_same_name_is_not_taken_for_the_projects_table(built):
    replica = built.table("warehouse.analytics.mart", "tax", parents=[built.mart], platform="postgres")
    built.dashboard("board", datasets=[replica])
    assert hits(review(edited(STAGING, "tax,", "0 as tax,"), built=built))["board"] == "medium"


def test_a_waived_column_is_kept_out_of_a_finding_on_many(built):
    comment = "-- downwind: accept amount: agreed\n"
    rewritten = edited(STAGING, "id, amount, tax, note", "-id as id, 1 as amount, 2 as tax, 3 as note")[STAGING]
    findings = review({STAGING: comment + rewritten}, built=built).findings
    assert [found.subject for found in findings if found.waiver] == ["stg_pay.amount"]


def in_folders(files, *folders):
    return {f"{folder}/{name}": text for folder in folders for name, text in files.items()}


@pytest.mark.parametrize(("start", "project"), [(".", None), (".", "transform"), ("transform/models", None)])
def test_a_project_in_a_subfolder_finds_its_settings_and_the_repositorys_catalog(built, monkeypatch, start, project):
    files = dbt_files(FILES) | {"downwind.toml": "[severity]\ntrained_deployed_model = 'high'"}
    pull_request(".", in_folders(files, "transform"), in_folders(SCALED, "transform"))
    built.save(".downwind/catalog.db")
    monkeypatch.chdir(start)
    assert hits(downwind.review(project, base="main"))["fraud"] == "high"


def test_two_projects_of_one_name_do_not_resolve_each_other(built):
    pull_request(".", in_folders(dbt_files(FILES), "a", "b"), in_folders(SCALED, "a"))
    first, second = (downwind.review(folder, base="main", catalog=built.save()) for folder in "ab")
    assert (first.findings[0].scope, second.checked) == ("shop in a", ("shop in b",))


def test_a_change_with_no_name_is_reported_and_not_written(built):
    git(pull_request("repo", dbt_files(FILES), SCALED), "switch", "--detach")
    command = ["review", "repo", "--base", "main", "--catalog", built.save(), "--write", "--fail-on", "never"]
    nameless, named = run(*command), run(*command, "--origin", "change 12")
    assert (nameless.exit_code, named.exit_code, nameless.stdout) == (2, 0, named.stdout)
    assert ("--origin" in nameless.stderr, "Written to" in named.stderr) == (True, True)


@pytest.mark.parametrize("schema", ["analytics", "dbt_ci"])
def test_a_dbt_node_with_no_sibling_does_not_hide_its_table(built, schema):
    for name in ("stg_pay", "mart"):
        built.table(f"warehouse.{schema}.{name}", platform="dbt", dbt_unique_id=f"model.shop.{name}")
    assert hits(review(SCALED, built=built))["fraud"] == "critical"
    assert review(edited(STAGING, ", note", ""), built=built).status == "clean"


def test_a_change_that_comes_back_through_a_source_is_followed_by_the_project_or_the_catalog(built):
    files = FILES | {"models/after.sql": "select id from {{ source('raw', 'scored') }}"}
    files["models/sources.yml"] = FILES["models/sources.yml"].replace("payments}", "payments}, {name: scored}")
    scored = built.table("warehouse.raw.scored", parents=[built.mart], platform="duckdb")
    assert hits(review(SCALED, files, built))["after"] == "low"
    built.table("warehouse.analytics.after", parents=[scored], platform="duckdb")
    report = review(SCALED, files, built)
    assert (report.gaps, hits(report)["after"]) == ((), "low")
