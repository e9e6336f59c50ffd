from contextlib import closing

import pytest

from downwind import drift
from downwind.catalog import open_catalog
from downwind.catalog.datahub import connect
from downwind.config import load_config
from downwind.lineage import Graph
from downwind.lineage.terms import terms_on
from downwind.support.urns import field_urn
from tests.checks.drift.glossary import GROSS, NET, terms
from tests.support.catalogs import schema
from tests.support.datahub import datahub


def in_schema(glossary, table, term):
    stated = schema("orders", "snowflake", {"id": "INT", "total": "INT"})
    stated["fields"][1]["glossaryTerms"] = terms(term)
    glossary.add(table, schemaMetadata=stated)


def by_hand(glossary, table, term):
    info = {"fieldPath": "[version=2.0].[type=int].TOTAL", "glossaryTerms": terms(term)}
    glossary.add(table, editableSchemaMetadata={"editableSchemaFieldInfo": [info]})


def on_field_entity(glossary, table, term):
    glossary.add(field_urn(table, "total"), glossaryTerms=terms(term))


ON_A_COLUMN = [in_schema, by_hand, on_field_entity]


def names(term, type_):
    return sorted(impact.name for impact in term.impacts if impact.type == type_)


@pytest.mark.parametrize("place", ON_A_COLUMN)
@pytest.mark.parametrize("backend", ["embedded", "datahub"])
def test_from_a_column_it_walks_by_column(glossary, place, backend):
    orders = glossary.table("shop.orders", "id total")
    place(glossary, orders, glossary.term("Order Total", GROSS, NET))
    for column in ("id", "total"):
        glossary.chart(f"of {column}", [orders], [(orders, column)])
    if backend == "embedded":
        report = glossary.check()
    else:
        with datahub("1.7.0") as hub, closing(connect(hub.url)) as catalog:
            hub.load(glossary.proposals)
            report = drift(catalog=catalog)
    assert report.terms[0].assets == (orders,)
    assert names(report.terms[0], "chart") == ["of total"]


def test_a_chart_that_carries_the_term_on_a_field_is_itself_a_consumer(glossary):
    term = glossary.term("Order Total", GROSS, NET)
    field = schema("c", "looker", {"total": "INT"})["fields"][0] | {"glossaryTerms": terms(term)}
    chart = glossary.chart("Sales")
    glossary.add(chart, inputFields={"fields": [{"schemaFieldUrn": field_urn(chart, "total"), "schemaField": field}]})
    glossary.dashboard("Board", charts=[chart])
    report = glossary.check()
    assert (names(report.terms[0], "chart"), names(report.terms[0], "dashboard")) == (["Sales"], ["Board"])
    assert report.findings[0].datasets == ()


def test_a_model_is_a_consumer_and_its_owner_is_told(glossary):
    term = glossary.term("Order Total", GROSS, NET)
    glossary.add(term, ownership={"owners": [{"owner": "urn:li:corpuser:steward", "type": "DATAOWNER"}]})
    orders = glossary.add(glossary.table("shop.orders", "total"), glossaryTerms=terms(term))
    glossary.model("churn", trained_on=[orders], deployed=True, owner="ml")
    (found,) = glossary.check().findings
    assert (found.severity, found.owners) == ("critical", ("ml", "steward"))


def test_a_break_that_only_tables_inherit_is_listed_without_an_alert(glossary):
    orders = glossary.add(glossary.table("shop.orders"), glossaryTerms=terms(glossary.term("Total", GROSS, NET)))
    glossary.table("shop.daily", parents=[orders])
    report = glossary.check()
    assert (report.status, report.terms[0].verdict, report.terms[0].alert) == ("clean", "BREAKING", False)


def test_narrower_terms_pass_it_on_and_broader_ones_do_not(glossary):
    broad, edited = glossary.term("Money", "Any."), glossary.term("Total", GROSS, NET)
    child, grandchild = glossary.term("Web Total", "Online."), glossary.term("App Total", "In the app.")
    glossary.add(edited, glossaryRelatedTerms={"isRelatedTerms": [broad]})
    glossary.add(child, glossaryRelatedTerms={"isRelatedTerms": [edited, grandchild]})
    glossary.add(grandchild, glossaryRelatedTerms={"isRelatedTerms": [child]})
    glossary.consumed(broad, "shop.ledger")
    table = glossary.consumed(grandchild, "shop.app")
    report = glossary.check()
    assert report.terms[0].assets == (table,)
    assert "it is inherited through 1 narrower term" in report.findings[0].details


def test_siblings_are_both_carriers_and_one_impact(glossary):
    table = glossary.consumed(term := glossary.term("Total", GROSS, NET))
    node = glossary.table("shop.orders", platform="dbt")
    glossary.add(node, glossaryTerms=terms(term), siblings={"siblings": [table], "primary": True})
    (found,) = glossary.check().terms
    assert (found.assets, names(found, "dataset")) == ((node, table), ["orders"])


def test_a_deleted_asset_carries_nothing(glossary):
    glossary.add(glossary.consumed(glossary.term("Total", GROSS, NET)), status={"removed": True})
    (term,) = glossary.check().terms
    assert (term.assets, term.alert) == ((), False)


@pytest.mark.parametrize("place", ON_A_COLUMN)
def test_the_terms_on_given_columns(glossary, place):
    orders = glossary.consumed(glossary.term("Orders", "All."))
    place(glossary, orders, glossary.term("Order Total", GROSS))
    with open_catalog(glossary.commit(), config := load_config(None)) as catalog:
        graph = Graph(catalog, config)
        assert terms_on(graph.assets, graph.assets[orders], ["ID", "Total"]) == [("Total", "Order Total")]


def test_a_deployed_model_that_is_linked_to_nothing_may_have_inherited_a_break(glossary):
    glossary.model("pricing", deployed=True)
    glossary.add(glossary.table("shop.orders", "total"), glossaryTerms=terms(glossary.term("Total", GROSS)))
    assert glossary.check().status == "clean"
    glossary.term("Total", NET, first=2)
    report = glossary.check()
    assert (report.status, report.checked) == ("incomplete", ())
    assert "pricing" in report.gaps[0].reason
