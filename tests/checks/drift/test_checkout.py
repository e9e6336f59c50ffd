"""Drift in a dbt checkout, with its history from git."""

import html
import json

import pytest

import downwind
from downwind.errors import InputError
from downwind.render import render
from tests.checks.drift.checkout import BOARD, STAGED, UNTAXED, described, layer
from tests.checks.drift.glossary import GROSS, NET
from tests.support.cli import run
from tests.support.repos import dbt_files, git, write
from tests.support.semantic import osi


def verdicts(report):
    return {term.name: term.verdict for term in report.terms}


def test_words_and_sql_that_both_change_are_breaking(shop):
    edit = shop.commit(described(NET) | {"models/staged.sql": UNTAXED}, days_ago=4, by="ben")
    shop.commit(described(NET.replace("The value", "Value")), by="cy")
    report = downwind.drift()
    (term,) = report.terms
    assert (term.verdict, term.alert, term.commit, term.actor) == ("BREAKING", True, edit, "ben")
    assert (term.before, term.sql, term.sql_before, term.sql_after) == (GROSS, "changed", "price + tax", "price")
    assert f"models/orders.yml, commit {edit[:7]}, by ben" in render(report, "text")
    assert "the SQL of" in render(report, "markdown")
    assert "price + tax" in render(report, "html")
    assert run("drift").exit_code == 1  # though nothing is known to read it


def test_the_sql_of_another_commit_bears_out_no_words(shop):
    moved = shop.commit({"models/staged.sql": UNTAXED}, days_ago=5)
    reworded = shop.commit(described(NET), days_ago=4)
    report = downwind.drift()
    assert {(term.commit, term.verdict, term.sql) for term in report.terms} == {
        (moved, "REVIEW", "changed"),
        (reworded, "REVIEW", "same"),
    }
    assert not report.findings
    for form in ("text", "markdown", "html"):
        assert f"{moved[:7]} orders.total: price + tax → price" in html.unescape(render(report, form))
        assert f"{reworded[:7]} orders.total" in render(report, form)


@pytest.mark.parametrize(
    ("sql", "alerts"),
    [
        (STAGED.replace("price + tax", "coalesce(price + tax, 0)"), False),
        (STAGED.replace("price + tax", "cast(price + tax as varchar)"), False),
        (f"{STAGED} union all select id, day, fee, 'paid' from raw.tills", False),
        (f"{STAGED} where state = 'paid'", False),
        (f"{STAGED} where tax = 0", True),  # which the words speak of
        (STAGED.replace("price + tax", "cast(price + tax as int)"), True),
        (STAGED.replace("price + tax", "100"), True),
    ],
)
def test_words_alert_only_with_values_that_moved(shop, sql, alerts):
    shop.commit(described(NET) | {"models/staged.sql": sql})
    assert [term.alert for term in downwind.drift().terms] == [alerts]


@pytest.mark.parametrize(
    ("words", "alerts"),
    [
        ("What finance books, as a decimal. Each board pack quotes it, and the audit relies on that.", False),
        ("What finance books in its ledger. Each board pack quotes it, and the audit relies on that.", True),
        (NET, True),
    ],
)
def test_a_column_that_reads_another_table_alerts_only_with_words_that_fit(shop, words, alerts):
    sql = "select id, ledger_sum as total from raw.moved"
    edit = shop.commit(described(words) | {"models/orders.sql": sql})
    assert [(term.alert, term.sql, term.commit) for term in downwind.drift().terms] == [(alerts, "changed", edit)]


def test_one_commit_is_one_finding_with_what_is_most_used_first(shop):
    def files(sign, word):
        columns = [{"name": name, "description": f"The {name}, {word} tax."} for name in ("cost", "fee", "total")]
        sql = ", ".join(f"{each['name']} {sign} tax as {each['name']}" for each in columns)
        return {
            "models/orders.sql": f"select placed_on, {sql} from raw.orders",
            "models/orders.yml": json.dumps({"models": [{"name": "orders", "columns": columns}]}),
        }

    shop.commit(files("+", "including") | layer(), days_ago=90)
    shop.commit(files("-", "excluding"))
    report = downwind.drift()
    (finding,) = report.findings
    assert (report.terms[0].name, report.terms[0].also) == ("orders.cost", ("orders.total", "orders.fee"))
    assert finding.details[-1].startswith("the same commit changes orders.total and orders.fee")


def test_a_definition_that_moves_twice_has_one_finding(shop):
    first = shop.commit(described(NET) | {"models/staged.sql": UNTAXED}, days_ago=3)
    last = shop.commit(
        described(f"{NET} Discounts are deducted.") | {"models/staged.sql": UNTAXED.replace("price", "net")}
    )
    report = downwind.drift()
    assert [term.commit for term in report.terms] == [last]
    assert f"the meaning also moved in commit {first[:7]}" in report.findings[0].details


@pytest.mark.parametrize(("at_once", "agg"), [(True, "sum"), (True, "max"), (False, "max")])
def test_a_renamed_metric_keeps_its_past(shop, at_once, agg):
    shop.commit(layer(), days_ago=90)
    edit = None if at_once else shop.commit(layer(agg), days_ago=2)
    rename = shop.commit({path: text.replace("revenue", "turnover") for path, text in layer(agg).items()})
    found = [(term.name, term.commit) for term in downwind.drift().terms if term.alert]
    assert found == ([] if agg == "sum" else [("metric:turnover", edit or rename)])


def test_words_that_change_over_the_same_sql_page_nobody(shop):
    shop.commit(layer() | {"models/board.yml": BOARD}, days_ago=90)
    shop.commit(described(NET) | {"models/staged.sql": STAGED.replace("price + tax", "tax + price")})
    report = downwind.drift()
    assert [(each.rule, each.severity) for each in report.findings] == [("description-corrected", "low")]
    assert not report.terms[0].alert


def test_sql_that_changes_beneath_the_same_words_is_for_review(shop):
    edit = shop.commit(described(GROSS, "staged"), days_ago=90) and shop.commit({"models/staged.sql": UNTAXED})
    report = downwind.drift()
    (term,) = report.terms
    assert (term.name, term.verdict, term.commit) == ("staged.total", "REVIEW", edit)
    assert not report.findings
    assert "SQL that moved values under the same words" in render(report, "text")


def test_other_rows_prove_nothing_about_a_column(shop):
    shop.commit({"models/staged.sql": f"{STAGED} where state = 'paid'"})
    assert downwind.drift().terms == ()


def test_a_doc_block_is_one_edit_for_all_that_use_it(shop):
    def block(text):
        return {"models/docs.md": f"{{% docs total %}}\n{text}\n{{% enddocs %}}"}

    shop.commit(block(GROSS) | described("{{ doc('total') }}") | described('{{ doc("total") }}', "staged"), days_ago=9)
    assert (downwind.drift().status, downwind.drift().terms) == ("clean", ())
    edit = shop.commit(block(NET) | {"models/staged.sql": UNTAXED})
    (term,) = downwind.drift().terms
    assert (term.verdict, term.after, term.commit, len(term.also)) == ("BREAKING", NET, edit, 1)
    assert run("drift", "--ack", term.name).exit_code == 0
    assert downwind.drift().terms == ()


def test_a_redefined_metric_names_its_commit_and_reaches_its_dashboard(shop):
    shop.commit(layer() | {"models/board.yml": BOARD}, days_ago=9)  # which is after the baseline
    shop.commit(layer(measure="gross"), days_ago=8)
    assert downwind.drift().status == "clean"
    edit = shop.commit(layer("average", measure="gross"), days_ago=7, by="ben")
    shop.commit(layer("average", "(total)", "mean"), by="cy")
    report = downwind.drift()
    (term,), (finding,) = report.terms, report.findings
    assert (term.name, term.also, term.commit, term.actor) == ("metric:revenue", ("metric:doubled",), edit, "ben")
    assert ("sum(total)" in term.before, "average(total)" in term.after) == (True, True)
    assert (finding.severity, "board" in {impact.name for impact in finding.impacts}) == ("high", True)
    assert verdicts(downwind.drift("Revenue")) == {"metric:revenue": "BREAKING"}


def test_the_look_back_is_short_and_stated(shop):
    shop.commit(described(NET) | {"models/staged.sql": UNTAXED}, days_ago=40)
    report = downwind.drift()
    assert (report.status, report.checked) == ("clean", ())
    assert "only the last 30d" in report.notes[0]
    assert verdicts(downwind.drift(since="50d")) == {"orders.total": "BREAKING"}
    write(shop.folder, {"downwind.toml": '[drift]\nlook_back = "45d"'})
    assert downwind.drift().findings


def test_an_acceptance_is_a_baseline_that_outlasts_the_look_back_and_a_squash(shop):
    git(shop.folder, "switch", "--quiet", "--create", "net")
    shop.commit(described(NET) | {"models/staged.sql": UNTAXED}, days_ago=61)
    assert "downwind-accepted.json" in run("drift", "--ack", "--dry-run").output
    assert not (shop.folder / "downwind-accepted.json").exists()
    run("drift", "--ack")
    shop.commit({}, days_ago=61)
    git(shop.folder, "switch", "--quiet", "main")
    git(shop.folder, "merge", "--squash", "net")
    shop.commit({}, days_ago=60)
    assert downwind.drift().status == "clean"
    shop.commit(described(GROSS) | {"models/staged.sql": STAGED}, days_ago=50)
    assert verdicts(downwind.drift()) == {"orders.total": "BREAKING"}


def test_an_edit_that_is_not_committed_is_judged_and_cannot_be_accepted(shop):
    write(shop.folder, described(NET) | {"models/staged.sql": UNTAXED})
    assert [term.commit for term in downwind.drift().terms] == ["uncommitted"]
    assert "is not committed" in run("drift", "--ack", "orders.total").output


def test_incidents_are_written_and_resolved(shop):
    assert run("catalog", "load", "--dbt", ".").exit_code == 0
    shop.commit(described(NET) | {"models/staged.sql": UNTAXED})
    assert "Raise the" in run("drift", "--write").output
    assert "is up to date" in run("drift", "--write").output
    assert "Resolve" in run("drift", "--ack", "orders.total").output
    assert json.loads(run("drift", "--format", "json").stdout)["findings"] == []


def test_an_edit_that_is_undone_is_over(shop):
    shop.commit(described(NET) | {"models/staged.sql": UNTAXED}, days_ago=3)
    (finding,) = downwind.drift().findings
    shop.commit(described(GROSS) | {"models/staged.sql": STAGED})
    report = downwind.drift()
    assert (report.findings, report.checked) == ((), (finding.scope,))


def test_what_cannot_be_checked_is_a_gap(shop, tmp_path_factory, monkeypatch):
    shop.commit({"models/orders.sql": "select ((("})
    assert [gap.subject for gap in downwind.drift().gaps] == ["orders"]
    shop.commit({"models/orders.yml": None}, days_ago=0)
    assert "no metrics, and no descriptions" in downwind.drift().gaps[-1].reason

    shop.commit(described(NET), days_ago=0)
    clone = tmp_path_factory.mktemp("clone")
    git(clone, "clone", "--quiet", "--depth=1", shop.folder.as_uri(), ".")
    monkeypatch.chdir(clone)
    assert "shallow" in downwind.drift().gaps[0].reason
    monkeypatch.chdir(write(tmp_path_factory.mktemp("plain"), dbt_files(described(NET))))
    assert "no commits" in downwind.drift().gaps[0].reason


def test_bad_input(shop):
    with pytest.raises(InputError, match=r"Did you mean orders\.total"):
        downwind.drift("orders.totl")
    write(shop.folder, {"downwind-accepted.json": '{"*": "--output=x"}'})
    with pytest.raises(InputError, match="maps each name to a commit"):
        downwind.drift()


def test_a_source_has_only_words_and_never_alerts(shop):
    def source(text):
        table = f"{{name: orders, columns: [{{name: total, description: '{text}'}}]}}"
        return {"models/raw.yml": f"sources: [{{name: raw, tables: [{table}]}}]"}

    shop.commit(source(GROSS), days_ago=90)
    write(shop.folder, source(NET))
    assert verdicts(downwind.drift()) == {"raw.orders.total": "REVIEW"}


@pytest.mark.parametrize(
    ("sql", "verdict"),
    [
        (f"{STAGED} where state <> 'refunded'", "BREAKING"),
        (f"{STAGED} union all select id, day, fee, 'paid' from raw.tills", "BREAKING"),
        (f"select o.*, tier from ({STAGED}) as o left join raw.tiers on tiers.id = o.id", "REVIEW"),
    ],
)
def test_a_model_changes_its_meaning_with_its_population(shop, sql, verdict):
    about = "models: [{{name: staged, description: '{}'}}]".format
    shop.commit({"models/staged.yml": about("Orders, including refunds.")}, days_ago=90)
    shop.commit({"models/staged.yml": about("Purchases in the shop."), "models/staged.sql": sql})
    assert verdicts(downwind.drift()) == {"staged": verdict}


def test_watch_needs_no_catalog(shop, monkeypatch):
    edits = [described(NET) | {"models/staged.sql": UNTAXED}, described(GROSS) | {"models/staged.sql": STAGED}]

    def pause(seconds):
        if not edits:
            raise KeyboardInterrupt
        shop.commit(edits.pop(0))

    monkeypatch.setattr("downwind.cli.watching.sleep", pause)
    lines = run("watch").stdout.splitlines()
    assert [line.split(" ", 2)[2].partition(":")[0] for line in lines] == ["watching", "new high", "resolved"]


def test_a_metric_in_open_semantic_interchange_has_a_history(shop):
    shop.commit({"osi/shop.json": osi(income="SUM(total)")}, days_ago=90)
    edit = shop.commit({"osi/shop.json": osi(income="MAX(total)")})
    assert [(term.name, term.commit, term.alert) for term in downwind.drift().terms] == [("metric:income", edit, True)]


def test_a_file_that_is_damaged_at_the_baseline_is_a_gap_until_it_is_accepted(shop):
    shop.commit({"osi/shop.json": osi(income="SUM(total)")[:-5], "models/orders.yml": "models: ["}, days_ago=90)
    shop.commit({"osi/new.json": "{"}, days_ago=5)
    shop.commit(described(NET) | {"osi/shop.json": osi(income="MAX(total)"), "osi/new.json": osi(least="MIN(total)")})
    assert [gap.subject for gap in downwind.drift().gaps] == ["models/orders.yml", "osi/shop.json"]
    run("drift", "--ack")
    assert downwind.drift().gaps == ()


def test_an_alert_that_reaches_only_tables_counts_them_and_quotes_long_sql_where_it_differs(shop):
    long = " + ".join(f"fee_number_{n}" for n in range(12))
    shop.commit({"models/staged.sql": STAGED.replace("price + tax", f"{long} + tax")}, days_ago=90)
    shop.commit(described(NET) | {"models/staged.sql": STAGED.replace("price + tax", f"{long} - rebate")})
    text = " ".join(render(downwind.drift(), "text").split())
    assert "Hits 1 table: orders Do" in text
    assert "was …fee_number_10 + fee_number_11 + tax, now …fee_number_10 + fee_number_11 - rebate" in text
