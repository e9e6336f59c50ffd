"""What blocks is what is risky: tables for readers outside, contracts, `access`, and a team's own levels."""

from pathlib import Path

import pytest

from downwind.errors import ConfigError
from tests.checks.review.test_review import FILES, MART, STAGING, edited, hits, review
from tests.support.catalogs import Builder
from tests.support.cli import report
from tests.support.repos import dbt_files, pull_request

DROPPED = edited(MART, ", tax", "")
REDEFINED = edited(MART, "* 2", "* 3")
EDITS = {
    "column-dropped": DROPPED,
    "column-renamed": edited(MART, "tax", "tax as vat"),
    "column-retyped": edited(MART, "tax", "cast(tax as varchar) as tax"),
    "model-deleted": {MART: None},
    "table-moved": {MART: "{{ config(alias='other') }}" + FILES[MART]},
    "column-redefined": REDEFINED,
    "rows-changed": {MART: FILES[MART] + " where tax > 0"},
}


def configured(config, model="mart"):
    return FILES | {"models/schema.yml": f"models:\n  - {{name: {model}, config: {{{config}}}}}"}


def verdicts(found):
    return [(finding.rule, finding.severity) for finding in found.findings]


@pytest.mark.parametrize("rule", EDITS)
def test_a_table_that_no_model_reads_is_for_somebody_outside(rule):
    assert verdicts(review(EDITS[rule])) == [(rule, "low")]


def test_but_not_a_new_column_nor_an_ephemeral_model_nor_a_column_that_its_readers_ignore():
    assert review(edited(MART, "tax", "tax, note")).status == "clean"
    assert review(DROPPED, configured("materialized: ephemeral")).status == "clean"
    assert review(edited(STAGING, ", note", "")).status == "clean"
    assert review(DROPPED, settings="[models.fraud]\ntraining_tables = ['mart']\ncolumns = ['id']").status == "clean"


def test_a_catalog_can_show_that_there_is_no_reader():
    built = Builder()
    built.table("warehouse.analytics.mart", "id doubled tax", platform="duckdb")
    assert review(DROPPED, built=built).status == "clean"


@pytest.mark.parametrize("rule", EDITS)
def test_breaking_a_public_model_is_high(rule):
    files = FILES | {"dbt_project.yml": "name: shop\nprofile: shop\nmodels: {shop: {mart: {+access: public}}}"}
    level = "medium" if rule in ("column-redefined", "rows-changed") else "high"
    assert verdicts(review(EDITS[rule], files)) == [(rule, level)]


@pytest.mark.parametrize(
    ("old", "new", "level"),
    [(", note", "", "high"), ("note", "cast(note as int) as note", "high"), ("note", "upper(note) as note", "medium")],
)
@pytest.mark.parametrize("where", ["", " where tax > 0"])
def test_a_public_model_is_broken_from_upstream_too(old, new, level, where):
    files = configured("access: public") | {MART: "select * from {{ ref('stg_pay') }}"}
    changes = {STAGING: FILES[STAGING].replace(old, new) + where}
    assert hits(review(changes, files))["mart"] == level


def test_a_request_cannot_make_a_model_private_to_break_it():
    changes = DROPPED | {"models/schema.yml": "models: [{name: mart}]"}
    assert hits(review(changes, configured("access: public"))) == {"mart": "high"}


def test_an_edit_under_a_contract_is_medium():
    def contract(*names):
        columns = ", ".join(f"{{name: {name}, data_type: int}}" for name in names)
        config = "{materialized: table, contract: {enforced: true}}"
        return {"models/schema.yml": f"models:\n  - {{name: mart, config: {config}, columns: [{columns}]}}"}

    files = FILES | contract("id", "doubled", "tax")
    assert verdicts(review(DROPPED | contract("id", "doubled"), files)) == [("column-dropped", "medium")]


@pytest.mark.parametrize(
    ("settings", "level"),
    [
        ('unread_table = "medium"', "medium"),
        ('folders = {"models" = "high"}', "high"),
        ('folders = {"./Models/" = "high"}', "high"),
        ('folders = {"model" = "high"}', "low"),
        ('tags = {Money = "critical"}', "critical"),
        ('groups = {finance = "high"}\ntags = {money = "medium"}', "high"),
        ('access = {protected = "medium", public = "critical"}', "medium"),
    ],
)
def test_a_team_sets_its_own_levels(settings, level):
    found = review(REDEFINED, configured("tags: [money], group: finance"), settings=f"[severity]\n{settings}")
    assert hits(found) == {"mart": level}


def test_the_innermost_folder_counts_and_a_failing_build_is_never_lowered():
    files = FILES | {"models/lab/try.sql": "select doubled from {{ ref('mart') }}"}
    settings = '[severity.folders]\nmodels = "critical"\n"models/lab" = "low"'
    assert hits(review(REDEFINED, files, settings=settings)) == {"mart": "critical", "try": "low"}
    assert hits(review(edited(MART, "as doubled", "as twice"), files, settings=settings))["try"] == "high"


def test_an_access_that_dbt_does_not_have_is_refused():
    with pytest.raises(ConfigError, match="access"):
        review(REDEFINED, settings='[severity.access]\nopen = "high"')


@pytest.mark.parametrize(
    ("base", "head", "level"),
    [("", 'models = "low"', "high"), ('models = "critical"', "", "critical"), ("", 'models = "critical"', "critical")],
)
def test_a_request_can_raise_a_level_and_not_lower_one(base, head, level):
    files = dbt_files(configured("access: public")) | {"downwind.toml": f"[severity.folders]\n{base}"}
    pull_request(Path(), files, DROPPED | {"downwind.toml": f"[severity.folders]\n{head}"})
    assert report("review", "--base", "main")["findings"][0]["severity"] == level
