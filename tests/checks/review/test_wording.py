"""A finding says what happened, shows what differs, and gives advice that fits."""

import pytest

from downwind.render.content.wording import changes_of
from tests.checks.review.test_review import FILES, MART, STAGING, review

JOINED = "select p.id, p.tax from {{ ref('stg_pay') }} as p join raw.shops as s on s.id = p.id where p.tax > 0"


def edit_of(old, new, sql=JOINED):
    assert old in sql
    [found] = review({MART: sql.replace(old, new)}, FILES | {MART: sql}).findings
    return found


@pytest.mark.parametrize(
    ("old", "new", "what", "was", "now", "advice"),
    [
        ("> 0", "> 1", "a filter", "p.tax > 0", "p.tax > 1", "add a flag"),
        ("> 0", "> 0 and (a or b) and note = 'x'", "a filter", None, "(a OR b) AND note = 'x'", "add a flag"),
        (
            "s.id = p.id",
            "s.id = p.amount",
            "a join",
            "JOIN raw.shops AS s ON s.id = p.id",
            "JOIN raw.shops AS s ON s.id = p.amount",
            "drop rows or repeat them",
        ),
        (
            "{{ ref('stg_pay') }}",
            "raw.pay",
            "what it reads",
            "warehouse.analytics.stg_pay",
            "raw.pay",
            "same",
        ),
    ],
)
def test_rows_are_told_by_their_clauses(old, new, what, was, now, advice):
    found = edit_of(old, new, JOINED.replace("p.id, p.tax", "1 as one"))
    assert (found.title, found.before, found.after) == (f"mart may hold other rows: it changes {what}", was, now)
    assert advice in found.advice[0]


def test_several_clauses_are_told_apart_by_their_keywords():
    found = edit_of("s.id = p.id where p.tax > 0", "s.id = p.tax where p.tax > 1")
    assert found.after == "JOIN raw.shops AS s ON s.id = p.tax; WHERE p.tax > 1"


def test_a_redefined_key_is_the_title():
    sql = "select md5(note) as key, sum(tax) as tax from {{ ref('stg_pay') }} group by 1"
    found = edit_of("md5(note)", "md5(note || id)", sql)
    assert found.title == "mart.key is computed differently, and the rows may differ too"
    assert "md5(note || id)" in " ".join([found.after, *found.details]).lower()


def test_only_the_edited_expression_is_shown():
    sql = "with p as (select *, cast(tax as int) as n from {{ ref('stg_pay') }}) select n, md5(id || n) as key from p"
    found = edit_of("id || n", "id", sql)
    assert (found.before.lower(), found.after.lower()) == ("md5(id || n)", "md5(id)")


def test_a_value_that_is_built_on_keeps_its_name():
    sql = "with p as (select coalesce(tax, 0) as due from {{ ref('stg_pay') }}) select due as owed from p"
    found = edit_of("due as owed", "due / 100 as owed", sql)
    assert (found.before, found.after) == ("due", "due / 100")


def test_a_branch_for_another_environment_does_not_break_a_new_model():
    columns = "{% if env_var('CI', '') %} id {% else %} id, tax {% endif %}"
    sql = f"with p as (select {columns} from {{{{ ref('stg_pay') }}}}) select tax from p"
    assert review({"models/new.sql": sql}).broken_models == ()


def test_a_ref_that_a_comment_speaks_of_is_no_gap():
    files = FILES | {"packages.yml": "packages: [{package: acme/tables, version: 1.0.0}]"}
    assert review({MART: "-- like ref('others')\n" + FILES[MART]}, files).gaps == ()
    assert review({MART: "select * from {{ ref('others') }}"}, files).gaps != ()


def test_another_unique_key_is_the_title():
    found = edit_of("'id'", "'tax'", "{{ config(materialized='incremental', unique_key='id') }}" + JOINED)
    assert (found.title, found.after) == ("mart changes its unique_key", "unique_key: tax")


def test_a_macro_that_is_not_at_hand_is_shown_as_it_was_called():
    files = FILES | {"packages.yml": "packages: [{package: acme/tools, version: 1.0.0}]"}
    files[MART] = "select {{ tools.scaled('tax', by=2) }} as due from {{ ref('stg_pay') }}"
    [found] = review({MART: files[MART].replace("2", "3")}, files).findings
    assert found.after == "tools.scaled(tax, by => '3')"


def test_rows_added_to_a_seed_need_no_flag():
    files = FILES | {"seeds/codes.csv": "code\na\n", MART: "select code from {{ ref('codes') }}"}
    [found] = review({"seeds/codes.csv": "code\na\nb\nc\n"}, files).findings
    assert (found.title, found.details, found.after) == ("The seed codes goes from 1 to 3 rows", (), None)
    assert "flag" not in " ".join(found.advice)


def test_a_deleted_model_is_one_line():
    found = review({MART: None})
    assert [(each.title, each.details) for each in found.findings] == [("mart is deleted", ())]
    assert changes_of(found) == ["mart deleted"]


def test_and_its_paths_start_at_the_table_and_not_at_each_column():
    [mart] = review({STAGING: None}).findings[0].impacts
    assert {path[0].column for path in mart.paths} == {None}
    assert [(hop.name, hop.by) for hop in mart.paths[0]] == [("stg_pay", "cause"), ("mart", "build")]


def test_a_broken_new_model_is_one_finding_with_the_reason():
    new = {
        "models/a.sql": "select id, tax, late from {{ ref('mart') }}",
        "models/b.sql": "select id from {{ ref('a') }}",
    }
    [found] = review(new).findings
    assert (found.rule, found.title, found.advice) == (
        "model-broken",
        "a will not build",
        ("Fix a in this pull request.",),
    )
    assert "late" in found.details[0]
    assert found.details[1:] == ("Downstream, b will not build either.",)


def test_a_new_model_that_fails_by_another_edit_is_part_of_that_finding():
    changes = {STAGING: None, MART: None, "models/a.sql": "select id from {{ ref('stg_pay') }}"}
    found = review(changes).findings[0]
    assert (found.title, found.severity) == ("stg_pay is deleted", "high")
