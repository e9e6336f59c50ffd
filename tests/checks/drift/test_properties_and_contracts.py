import pytest

from tests.support import cli
from tests.support.catalogs import schema
from tests.support.datahub import datahub

PROPERTY = "urn:li:structuredProperty:acme.tier"
CONTRACT = "urn:li:dataContract:orders"


def tier(description="Support tier of the account.", type="string", values=("gold", "silver"), **more):
    meanings = values if isinstance(values, dict) else dict.fromkeys(values, "")
    return {
        "qualifiedName": "acme.tier",
        "displayName": "Tier",
        "description": description,
        "valueType": f"urn:li:dataType:datahub.{type}",
        "entityTypes": ["urn:li:entityType:datahub.dataset"],
        "allowedValues": [{"value": {"string": value}, "description": text} for value, text in meanings.items()],
    } | more


def shown_table(glossary):
    table = glossary.table("shop.orders", "id")
    glossary.dashboard("Board", datasets=[table])
    return table


def edited_property(glossary, before, after):
    assigned = {"properties": [{"propertyUrn": PROPERTY, "values": [{"string": "gold"}]}]}
    glossary.edit(PROPERTY, "propertyDefinition", before, 1)
    glossary.add(shown_table(glossary), structuredProperties=assigned)
    glossary.edit(PROPERTY, "propertyDefinition", after, 2)


@pytest.mark.parametrize(
    ("before", "after", "verdict", "reason"),
    [
        (tier(), tier(type="number"), "BREAKING", "the type was string, now number"),
        (tier(), tier(cardinality="MULTIPLE"), "BREAKING", "the cardinality was single, now multiple"),
        (tier(), tier(values=["gold"]), "BREAKING", 'no longer allowed: "silver"'),
        (tier(), tier(values=[]), "BREAKING", "now any value"),
        (tier(), tier(values=["gold", "silver", "tin"]), "REVIEW", 'now also allowed: "tin"'),
        (tier("Days kept."), tier("Months kept."), "BREAKING", 'the period was "Days", now "Months"'),
        (tier(values={"gold": "Over $10k."}), tier(values={"gold": "Over $50k."}), "BREAKING", 'for the value "gold"'),
        (tier(), tier("Suport tier of the account.", values=["silver", "gold"]), "COSMETIC", "only the wording"),
    ],
)
def test_an_edit_to_a_structured_property(glossary, before, after, verdict, reason):
    edited_property(glossary, before, after)
    (term,) = glossary.check("acme.tier").terms
    assert (term.name, term.type, term.verdict) == ("Tier", "structuredProperty", verdict)
    assert reason in term.reasons[0]
    assert term.alert == (verdict == "BREAKING")


def number(value):
    return {"value": str(value), "type": "NUMBER"}


def rows(operator, **parameters):
    total = {"operator": operator, "parameters": {name: number(value) for name, value in parameters.items()}}
    return {
        "type": "VOLUME",
        "volumeAssertion": {"type": "ROW_COUNT_TOTAL", "entity": "urn:li:x:y", "rowCountTotal": total},
    }


def at_least(count):
    return rows("GREATER_THAN_OR_EQUAL_TO", value=count)


def fresh(multiple, unit):
    schedule = {"type": "FIXED_INTERVAL", "fixedInterval": {"unit": unit, "multiple": multiple}}
    return {"type": "FRESHNESS", "freshnessAssertion": {"type": "DATASET_CHANGE", "schedule": schedule}}


def values(allowed, failing=None):
    part = {"field": {"path": "state"}, "operator": "IN", "parameters": {"value": {"value": allowed, "type": "LIST"}}}
    part |= {"failThreshold": {"type": "COUNT", "value": failing}} if failing is not None else {}
    return {"type": "FIELD", "fieldAssertion": {"type": "FIELD_VALUES", "fieldValuesAssertion": part}}


def columns(**types):
    return {"type": "DATA_SCHEMA", "schemaAssertion": {"schema": schema("orders", "snowflake", types)}}


def query(statement):
    return {
        "type": "SQL",
        "sqlAssertion": {"statement": statement, "operator": "EQUAL_TO", "parameters": {"value": number(0)}},
    }


def sign(glossary, on, **assertions):
    urns = [glossary.edit(f"urn:li:assertion:{id_}", "assertionInfo", info, on) for id_, info in assertions.items()]
    terms = {"entity": shown_table(glossary), "dataQuality": [{"assertion": urn} for urn in urns]}
    glossary.edit(CONTRACT, "dataContractProperties", terms, on)


@pytest.mark.parametrize("new_urn", [False, True], ids=["in place", "under a new URN"])
@pytest.mark.parametrize(
    ("before", "after", "verdict", "reason"),
    [
        (at_least(1000), at_least(10), "BREAKING", "loosened: it was at least 1000, now at least 10"),
        (at_least(10), at_least(1000), "REVIEW", "tightened"),
        (at_least(10), rows("GREATER_THAN", value=10), "REVIEW", "tightened"),
        (rows("BETWEEN", minValue=10, maxValue=99), at_least(10), "BREAKING", "it was at most 99, now not set"),
        (fresh(6, "HOUR"), fresh(1, "DAY"), "BREAKING", "it was updated within 6 h, now updated within 24 h"),
        (fresh(24, "HOUR"), fresh(1, "DAY"), "COSMETIC", "nothing"),
        (values('["a"]'), values('["a", "b"]'), "BREAKING", "on state was loosened"),
        (values('["a", "b"]'), values('["b"]'), "REVIEW", "tightened"),
        (values('["a"]'), values('["a"]', failing=5), "BREAKING", "now at most 5 failing rows"),
        (columns(id="INT", total="INT"), columns(id="INT"), "BREAKING", "it was column total INT, now not set"),
        (columns(id="INT"), columns(id="INT", total="INT"), "REVIEW", "tightened"),
        (columns(id="INT"), columns(id="TEXT"), "BREAKING", "was changed"),
        (query("select 1"), query("select 2"), "BREAKING", "was changed"),
    ],
)
def test_an_edit_to_an_assertion(glossary, before, after, verdict, reason, new_urn):
    sign(glossary, 1, first=before)
    sign(glossary, 2, **{"second" if new_urn else "first": after})
    (term,) = glossary.check().terms
    assert (term.name, term.verdict, term.alert) == ("the contract of shop.orders", verdict, verdict == "BREAKING")
    assert reason in term.reasons[0]
    assert term.actor.endswith("editor2")


def test_assertions_added_and_removed(glossary):
    sign(glossary, 1, rows=at_least(10))
    sign(glossary, 2, fresh=fresh(1, "DAY"))
    report = glossary.check("shop.orders")
    assert report.terms[0].reasons == (
        "an assertion was removed: the volume assertion: at least 10",
        "an assertion was added: the freshness assertion: updated within 24 h",
    )
    assert report.findings[0].title == "The contract of shop.orders changed"
    assert cli.run("drift", "--ack", CONTRACT, "--catalog", glossary.commit()).exit_code == 0
    assert glossary.check().terms == ()


def test_what_is_no_edit_to_a_contract(glossary):
    glossary.edit("urn:li:assertion:rows", "assertionInfo", at_least(1000), 0)
    glossary.edit("urn:li:assertion:rows", "assertionInfo", at_least(10), 1)
    sign(glossary, 2, rows=at_least(10))
    sign(glossary, 3, rows=at_least(10) | {"description": "Enough rows."})
    assert glossary.check().terms == ()


def test_both_are_found_on_datahub(glossary):
    edited_property(glossary, tier(), tier(values=["gold"]))
    for on, count in ((1, 1000), (2, 10)):
        info = at_least(count)
        info["volumeAssertion"]["entity"] = shown_table(glossary)
        sign(glossary, on, rows=info)
    with datahub("1.7.0") as hub:
        hub.load(glossary.proposals)
        report = cli.report("drift", "--catalog", hub.url)
    assert {term["type"] for term in report["terms"] if term["alert"]} == {"structuredProperty", "dataContract"}


def test_a_promise_that_was_loosened_and_then_more_than_restored_pages_nobody(glossary):
    for on, count in enumerate((1000, 10, 2000), 1):
        sign(glossary, on, rows=at_least(count))
    assert [term.verdict for term in glossary.check().terms] == ["REVIEW"]


def test_a_loosening_that_was_restored_takes_no_blame(glossary):
    sign(glossary, 1, rows=at_least(1000), fresh=fresh(1, "DAY"))
    for on, count in enumerate((1000, 10, 1000), 2):
        sign(glossary, on, rows=at_least(count))
    (term,) = glossary.check().terms
    assert (term.verdict, term.actor) == ("BREAKING", "urn:li:corpuser:editor2")


def test_an_assertion_that_is_deleted_under_its_contract_is_removed_from_it(glossary):
    sign(glossary, 1, rows=at_least(10), fresh=fresh(1, "DAY"))
    glossary.edit("urn:li:assertion:rows", "status", {"removed": True}, 5)
    (term,) = glossary.check().terms
    assert (term.alert, term.reasons) == (True, ("an assertion was removed: the volume assertion: at least 10",))
    assert term.actor.endswith("editor5")
