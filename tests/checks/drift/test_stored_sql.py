"""Words against SQL, where a catalog has the history of both."""

from datetime import timedelta

import pytest

import downwind
from tests.checks.drift.checkout import STAGED, UNTAXED, described, layer
from tests.checks.drift.glossary import GROSS, NET, START, terms
from tests.support.cli import run
from tests.support.repos import dbt_files, write

NOW = START + timedelta(10)
REWRITTEN = "What the shop keeps after the state has had its share."


def on_a_column(glossary, definitions, queries):
    term, table = glossary.term("Order Total", *definitions), glossary.table("shop.orders", "id total")
    fields = [{"fieldPath": "total", "glossaryTerms": terms(term)}]
    glossary.add(table, editableSchemaMetadata={"editableSchemaFieldInfo": fields})
    for on, sql in enumerate(queries, 1):
        glossary.edit(table, "viewProperties", {"materialized": False, "viewLanguage": "SQL", "viewLogic": sql}, on)
    glossary.dashboard("sales", datasets=[table])


@pytest.mark.parametrize(
    ("definitions", "queries", "found"),
    [
        ([GROSS, NET], [STAGED, UNTAXED], [("BREAKING", "changed", True)]),
        ([GROSS, NET], [STAGED, STAGED.upper()], [("BREAKING", "unknown", True)]),
        ([GROSS, REWRITTEN], [STAGED, UNTAXED], [("BREAKING", "changed", True)]),
        ([GROSS], [STAGED, UNTAXED], [("REVIEW", "changed", False)]),
        ([GROSS], [STAGED, STAGED.replace("state", "upper(state) as state")], []),
    ],
)
def test_a_term_and_the_sql_of_its_column(glossary, definitions, queries, found):
    on_a_column(glossary, definitions, queries)
    assert [(term.verdict, term.sql, term.alert) for term in glossary.check(now=NOW).terms] == found


def test_a_term_over_changed_sql_can_be_accepted(glossary):
    on_a_column(glossary, [GROSS], [STAGED, UNTAXED])
    catalog = glossary.commit()
    run("drift", "--ack", "Order Total", "--catalog", catalog)
    assert downwind.drift(catalog=catalog, now=NOW).terms == ()


@pytest.mark.parametrize(
    ("changes", "found"),
    [
        (described(NET) | {"models/orders.sql": UNTAXED}, [("orders.total", "BREAKING")]),
        (described(NET), [("orders.total", "REVIEW")]),
        (layer("max"), [("metric:doubled", "BREAKING"), ("metric:revenue", "BREAKING")]),
    ],
)
def test_dbt_descriptions_in_a_catalog(tmp_path, monkeypatch, changes, found):
    monkeypatch.chdir(tmp_path)
    for files in (dbt_files({"models/orders.sql": STAGED} | described(GROSS) | layer()), changes):
        write(tmp_path, files)
        assert run("catalog", "load", "--dbt", ".").exit_code == 0
    report = downwind.drift()
    assert [(term.name, term.verdict) for term in report.terms] == found
    assert report.findings
    run("drift", "--ack")
    assert downwind.drift().status == "clean"
