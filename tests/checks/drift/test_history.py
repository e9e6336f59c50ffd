from contextlib import closing
from datetime import timedelta

import pytest

from downwind import drift
from downwind.catalog import open_catalog
from downwind.catalog.datahub import connect
from downwind.config import load_config
from downwind.errors import ConfigError, InputError
from tests.checks.drift.glossary import GROSS, NET, START, Glossary, terms
from tests.support import cli
from tests.support.datahub import datahub

NET_WITH_TYPO = NET.replace("value", "vlaue")


def only_term(glossary, *definitions, **options):
    glossary.consumed(glossary.term("Order Total", *definitions))
    report = glossary.check(**options)
    (term,) = report.terms
    assert bool(report.findings) == term.alert
    return term


def test_a_break_says_what_it_was_what_it_is_who_and_when(glossary):
    table = glossary.consumed(glossary.term("Order Total", GROSS, NET))
    report = glossary.check()
    (term,), (found,) = report.terms, report.findings
    assert (term.verdict, term.before, term.after, term.alert) == ("BREAKING", GROSS, NET, True)
    assert (term.actor, term.changed_at) == ("urn:li:corpuser:editor2", "2026-01-03T00:00:00+00:00")
    assert (found.scope, found.datasets, found.severity) == (term.urn, (table,), "high")
    assert found.details == ('"tax" was included, now excluded',)


def test_a_later_typo_fix_hides_no_break_and_takes_no_blame(glossary):
    term = only_term(glossary, GROSS, NET_WITH_TYPO, NET)
    assert (term.verdict, term.from_version, term.changed_in, term.to_version) == ("BREAKING", 1, 2, 3)
    assert term.actor.endswith("editor2")


@pytest.mark.parametrize("last", [GROSS, "The order's value, tax included.", f"{GROSS}\n\nExample: $12."])
def test_a_reverted_edit_raises_nothing(glossary, last):
    assert only_term(glossary, GROSS, NET, last).verdict in ("COSMETIC", "CLARIFYING")


def test_a_break_that_was_undone_takes_no_blame_for_one_that_stands(glossary):
    term = only_term(glossary, GROSS, NET, NET.replace("an order", "an invoice"), NET)
    assert (term.verdict, term.changed_in) == ("BREAKING", 2)


@pytest.mark.parametrize(
    "versions",
    [
        ("TBD", GROSS, NET),
        ("The cost of a click.", "The cost of a click, in USD.", "The cost of a click, in EUR."),
        ("Old.", "Seats used in 7 days.", "Seats used in 28 days.", "Adoption of the product, as a percentage."),
    ],
    ids=["placeholder", "detail stated later", "rewritten after"],
)
def test_a_break_is_found_that_the_two_ends_do_not_show(glossary, versions):
    term = only_term(glossary, *versions)
    assert (term.verdict, term.from_version, term.changed_in) == ("BREAKING", 2, 3)


def test_a_first_definition_hides_no_later_doubt(glossary):
    term = only_term(glossary, "TBD", "How happy our customers are.", "A vendor's index of loyalty.")
    assert (term.verdict, term.from_version, term.changed_in) == ("REVIEW", 2, 3)


def test_a_rename_is_no_edit(glossary):
    urn = glossary.term("Order Total", GROSS)
    glossary.term("Basket Total", GROSS, first=2, id="order_total")
    report = glossary.check()
    assert (report.terms, report.status, report.checked) == ((), "clean", (urn,))


def test_versions_order_the_history_whatever_the_clocks_say(glossary):
    glossary.term("Order Total", GROSS, first=9)
    assert only_term(glossary, NET).after == NET


def test_an_edit_that_no_rule_can_name_is_listed_and_pages_nobody(glossary):
    term = only_term(glossary, "How happy customers are.", "A survey-based index of loyalty, built by a vendor.")
    assert (term.verdict, term.alert) == ("REVIEW", False)
    assert "dashboard" in {impact.type for impact in term.impacts}


def test_a_finding_keeps_its_id_until_the_meaning_moves_again(glossary):
    glossary.consumed(glossary.term("Order Total", GROSS, NET_WITH_TYPO))
    first = glossary.check().findings[0]
    glossary.term("Order Total", NET, first=3)
    assert glossary.check().findings[0].id == first.id
    glossary.term("Order Total", NET.replace("tax", "tax and shipping"), first=4)
    again = glossary.check().findings[0]
    assert again.id != first.id
    assert "the meaning also moved in version 2 by editor2" in again.details


@pytest.mark.parametrize(
    ("since", "verdicts"),
    [("2025-06-01", ["BREAKING"]), ("2026-01-02T12:00+02:00", ["BREAKING"]), ("36h", ["COSMETIC"]), ("1h", [])],
)
def test_since_narrows_the_history(glossary, since, verdicts):
    glossary.term("Order Total", GROSS, NET_WITH_TYPO, NET)
    report = glossary.check(since=since, now=START + timedelta(4))
    assert [term.verdict for term in report.terms] == verdicts
    # A run that passed over the break must not have its incident resolved.
    assert bool(report.checked) == (verdicts == ["BREAKING"])


def test_bad_names_and_times_say_how_to_fix_them(glossary):
    glossary.term("Order Total", GROSS)
    with pytest.raises(InputError, match="Did you mean Order Total"):
        glossary.check("order totl")
    with pytest.raises(ConfigError, match="a duration such as 30d"):
        glossary.check(since="lately")


def test_terms_are_chosen_by_name_in_any_case_or_by_urn(glossary):
    urns = [glossary.term(name, GROSS, NET) for name in ("One", "Two", "Three")]
    assert [term.urn for term in glossary.check("ONE", urns[1], "one").terms] == urns[:2]


def test_the_vocabulary_comes_from_the_settings(glossary, tmp_path):
    (tmp_path / "downwind.toml").write_text('[drift]\nsynonyms = [["rider", "passenger"]]\n')
    assert only_term(glossary, "Number of riders.", "Number of passengers.").verdict == "COSMETIC"


def test_an_empty_glossary_is_a_gap(glossary):
    glossary.table("shop.orders")
    assert "no glossary terms" in glossary.check().gaps[0].reason


def incidents(path):
    with open_catalog(path, load_config(None)) as catalog:
        found = catalog.read(catalog.search("incident"), ["incidentInfo"])
    return sorted(aspects["incidentInfo"].value["status"]["state"] for aspects in found.values())


def test_ack_resolves_the_incident_and_moves_the_baseline(glossary):
    glossary.consumed(glossary.term("Order Total", GROSS, NET))
    glossary.consumed(glossary.term("Basket", GROSS, NET), "shop.baskets")
    at = ("--catalog", path := glossary.commit())
    assert cli.run("drift", "--write", *at).exit_code == 1
    assert "Would write" in cli.run("drift", "--ack", "order total", "--dry-run", *at).stderr
    assert incidents(path) == ["ACTIVE", "ACTIVE"]

    assert "Accept version 2 of Order Total" in cli.run("drift", "--ack", "order total", *at).stderr
    assert incidents(path) == ["ACTIVE", "RESOLVED"]
    assert [term.name for term in glossary.check().terms] == ["Basket"]
    assert cli.run("drift", "--ack", *at).exit_code == cli.run("drift", *at).exit_code == 0
    assert "no edit to accept" in cli.run("drift", "--ack", *at).stderr

    glossary.term("Order Total", GROSS, first=3)
    (term,) = glossary.check().terms
    assert (term.alert, term.from_version, term.before) == (True, 2, NET)


def test_ack_will_not_guess_between_namesakes(glossary):
    for name in ("finance.total", "sales.total"):
        glossary.term("Total", GROSS, NET, id=name)
    result = cli.run("drift", "--ack", "Total", "--catalog", glossary.commit())
    assert result.exit_code == 2
    assert "urn:li:glossaryTerm:sales.total" in result.stderr


def test_the_incident_of_a_deleted_term_is_resolved(glossary):
    glossary.consumed(urn := glossary.term("Order Total", GROSS, NET))
    cli.run("drift", "--write", "--catalog", glossary.commit())
    glossary.add(urn, status={"removed": True})
    assert cli.run("drift", "--write", "--catalog", path := glossary.commit()).exit_code == 3  # no term is left
    assert incidents(path) == ["RESOLVED"]


@pytest.mark.parametrize(
    "flags", [("--ack", "--since", "1d"), ("--reconcile",), ("--table", "t"), ("--reconcile", "a", "--format", "sarif")]
)
def test_flags_that_do_not_go_together_are_refused(flags):
    result = cli.run("drift", *flags)
    assert result.exit_code == 2
    assert "--reconcile" in result.stderr


def busy(definition):
    return [f"{definition}\n\nExample: order {number}." for number in range(25)]


def test_history_lost_to_retention_is_a_gap_and_an_ack_outlasts_it(glossary):
    glossary.consumed(glossary.term("Order Total", *busy(GROSS)))
    with datahub("1.7.0") as hub:
        hub.load(glossary.proposals)
        report = cli.report("drift", "--catalog", hub.url)
        assert (report["status"], report["checked"]) == ("incomplete", [])
        assert "no longer keeps its versions before 6" in report["gaps"][0]["reason"]

        assert cli.run("drift", "--ack", "--catalog", hub.url).exit_code == 0
        assert cli.report("drift", "--catalog", hub.url)["status"] == "clean"

        later = Glossary()
        later.term("Order Total", *busy(NET), first=26)
        hub.load(later.proposals)
        report = cli.report("drift", "--catalog", hub.url)
    (term,) = report["terms"]
    assert (term["alert"], term["from_version"], report["gaps"]) == (True, 25, [])
    # The version that did it is gone, and the oldest one kept is not to blame.
    assert (term["changed_in"], term["actor"]) == (None, None)


def test_requests_do_not_grow_with_the_number_of_terms():
    def requests(size):
        glossary = Glossary()
        for number in range(size):
            term = glossary.term(f"Term {number}", GROSS, NET_WITH_TYPO, NET)
            table = glossary.add(glossary.table(f"shop.t{number}", "id"), glossaryTerms=terms(term))
            glossary.dashboard(f"d{number}", charts=[glossary.chart(f"c{number}", [table])])
        with datahub("1.7.0") as hub, closing(connect(hub.url)) as catalog:
            hub.load(glossary.proposals)
            assert len(drift(catalog=catalog).findings) == size
            return len(hub.requests)

    assert requests(12) == requests(2)


def test_a_meaning_that_came_back_by_a_detour_raises_nothing(glossary):
    versions = [f"Idle for {days} days." for days in (30, 60, 90, 30)]
    assert only_term(glossary, *versions[:3], f"{versions[3]}\n\nExample: Ann.").verdict == "CLARIFYING"


def test_a_start_in_the_future_is_refused_since_it_would_pass_any_edit(glossary):
    glossary.consumed(glossary.term("Total", GROSS, NET))
    with pytest.raises(ConfigError, match="in the future"):
        glossary.check(since="2062-01-01", now=START)
