from pathlib import Path

import pytest

from downwind import classify_definition
from downwind.config.settings import DriftSettings
from downwind.meaning import stated_formulas


def edits():
    lines = Path(__file__).with_name("edits.txt").read_text(encoding="utf-8").splitlines()
    lines = [line.replace("\\n", "\n") for line in lines[2:] if line]
    for heading, before, after in zip(lines[::3], lines[1::3], lines[2::3], strict=True):
        truth, label, title = heading.split(" ", 2)
        assert label in {"!": ("BREAKING", "REVIEW"), "=": ("REVIEW", "CLARIFYING", "COSMETIC")}[truth], title
        yield pytest.param(before, after, label, id=title)


@pytest.mark.parametrize(("before", "after", "label"), list(edits()))
def test_an_edit_gets_its_verdict(before, after, label):
    verdict = classify_definition(before, after)
    assert verdict.label == label, verdict


@pytest.mark.parametrize(("before", "after", "label"), list(edits()))
def test_markup_and_a_remark_only_clarify(before, after, label):
    dressed = after.replace(" ", "\u00a0", 2).replace("_", "\\_").replace("\n", "\r\n")
    verdict = classify_definition(before, f"\ufeff{dressed}\r\n\r\nOwner: the data team")
    assert verdict.label == ("CLARIFYING" if label == "COSMETIC" else label), verdict


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ("Sales including tax.", "Sales excluding tax.", '"tax" was included, now excluded'),
        ("Number of seats.", "Number of teams.", '"seats" became "teams"'),
        ("Count of in-stock items.", "Count of out-of-stock items.", '"in-stock" became "out-of-stock"'),
        ("Name of the account.", "Name of the accountant.", '"account" became "accountant"'),
        ("Members.", "Paying members.", 'the condition "Paying" was added'),
        ("Sales.", "Sales, not counting gift cards.", '"gift cards" is now excluded'),
        ("Users who paid.", "Users who never paid.", '"paid" was included, now negated'),
        ("The mean wait.", "The median wait.", 'the aggregation was "mean", now "median"'),
        ("Idle for 30 days.", "Idle for two weeks.", 'the period was "30 days", now "two weeks"'),
        ("Waits over 4 hours.", "Waits of 4 hours or more.", 'the threshold was "over 4 hours", now "4 hours or more"'),
        ("Wins divided by games.", "Wins divided by losses.", 'the denominator was "games", now "losses"'),
        ("Every test passed.", "At least one test passed.", 'the quantifier was "Every", now "At least one"'),
        ("Cost in USD.", "Cost in euros.", 'the currency was "USD", now "euros"'),
        ("Visits per day, UTC.", "Visits per day, CET.", 'the time zone was "UTC", now "CET"'),
        ("Rent and power.", "Rent, water and power.", '"water" was added to the list'),
        ("Passes valid since June.", "Passes valid until June.", '"since" became "until"'),
        ("`SUM(a) / SUM(b)`", "`SUM(b) / SUM(a)`", "the formula was SUM(a) / SUM(b), now SUM(b) / SUM(a)"),
        ("The scope.", "The scope. Deprecated: it now returns null.", 'the value is gone: "now returns null"'),
    ],
)
def test_a_reason_quotes_the_words(before, after, reason):
    verdict = classify_definition(before, after)
    assert (verdict.label, verdict.reasons) == ("BREAKING", (reason,))


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ("Units made.", "Units used.", '"made" became "used"'),
        ("Fees. Refreshed daily.", "Fees. Refreshed weekly.", 'the period was "daily", now "weekly"'),
    ],
)
def test_a_suspicion_is_left_for_a_person(before, after, reason):
    verdict = classify_definition(before, after)
    assert (verdict.label, verdict.reasons) == ("REVIEW", (reason,))


@pytest.mark.parametrize(
    ("before", "after", "label"),
    [
        ("The sum of all oder lines.", "The sum of all order lines.", "COSMETIC"),
        ("Net\\_amount, *before* tax.", "net_amount, before tax", "COSMETIC"),
        ("# Paid orders", "# Open orders", "BREAKING"),
        ("TBD", "Invitations sent per user.", "CLARIFYING"),
        ("", "Invitations sent per user.", "CLARIFYING"),
        ("Orders paid.\n\nExample: 4 of 5.", "Orders paid.", "CLARIFYING"),
        ("explain", "Invitations sent per user, not counting resends.", "CLARIFYING"),
        ("Invitations sent per user.", "", "REVIEW"),
        ("Counted on `stg_visit_day`.", "Counted on `day_visit`.", "REVIEW"),
        ("Fees paid.", "Fees paid. Fines may be left out.", "REVIEW"),
        ("Fees paid.", "Fees paid. Banks charge them. Rates vary. Card firms take most. Fines are left out.", "REVIEW"),
        ("How happy our customers are.", "A survey-based index of loyalty, built by a vendor.", "REVIEW"),
        ("The ledger balance.", "The ledger balance of subsidiaries.", "REVIEW"),
    ],
)
def test_the_lesser_verdicts(before, after, label):
    assert classify_definition(before, after).label == label


@pytest.mark.parametrize(
    ("before", "after", "vocabulary", "without", "with_it"),
    [
        (
            "Number of riders.",
            "Number of fare payers.",
            {"synonyms": (("rider", "fare payer"),)},
            "BREAKING",
            "COSMETIC",
        ),
        ("Sales excluding tax.", "Sales sans tax.", {"synonyms": (("sans", "excluding"),)}, "BREAKING", "COSMETIC"),
        (
            "Number of customers.",
            "Number of clients.",
            {"contrasts": (("customer", "client"),)},
            "COSMETIC",
            "BREAKING",
        ),
        ("Number of orders.", "Number of Acme orders.", {"filler": ("Acme",)}, "BREAKING", "COSMETIC"),
        ("売上の合計", "収益の合計", {"synonyms": (("売上の合計", "収益の合計"),)}, "REVIEW", "COSMETIC"),
    ],
)
def test_a_team_adds_its_own_vocabulary(before, after, vocabulary, without, with_it):
    assert classify_definition(before, after).label == without
    assert classify_definition(before, after, vocabulary=DriftSettings(**vocabulary)).label == with_it


@pytest.mark.parametrize("vocabulary", [{"synonyms": (("alone",),)}, {"contrasts": (("a", " "),)}, {"filler": ("",)}])
def test_a_vocabulary_that_says_nothing_is_refused(vocabulary):
    with pytest.raises(ValueError, match="word"):
        DriftSettings(**vocabulary)


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        ("a - (b + c)", "a - c - b", True),
        ("a - (b - c)", "a - b - c", False),
        ("COUNT(1)", "count(*)", True),
        ("COUNT(a)", "COUNT(DISTINCT a)", False),
        ("SUM(a) / SUM(b)", 'sum(t.A) / sum(t."b")', True),
        ("SUM(o.a) / SUM(r.a)", "SUM(r.a) / SUM(o.a)", False),
        ("SUM(COALESCE(fee, 0))", "SUM(CASE WHEN fee IS NULL THEN 0 ELSE fee END)", True),
        ("SUM(a) * 1.0 / SUM(b)", "1 * SUM(a) / SUM(b)", False),  # whole numbers may divide without a remainder
        ("100 * COUNT(a) / COUNT(b)", "COUNT(a) / COUNT(b) * 100", False),
        ("SUM(a) WHERE b = 1", "SUM(a) WHERE 1 = b", True),
        ("SUM(a) WHERE b = 1", "SUM(a)", False),
        ("SELECT SUM(a) AS x FROM t", "SELECT SUM(a) AS y FROM t", True),
        ("a > 5 AND b IN (1, 2)", "b IN (2, 1) AND 5 < a", True),
        ("a > 5", "a >= 5", False),
        ("state = 'paid'", "state = 'PAID'", False),
        ("margin = revenue - cost", "revenue - cost", True),
        ("SELECT SUM(a) FROM t", "SELECT SUM(a) FROM u", False),
    ],
)
def test_formulas_compare_as_sql(before, after, same):
    verdict = classify_definition(f"A figure.\n\nFormula: {before}", f"A figure.\n\nFormula: {after}")
    assert verdict.label == ("COSMETIC" if same else "BREAKING")


def test_the_stated_formulas_are_the_aggregates_that_changed_and_never_examples():
    text = "Sales.\n\nSQL:\n- Orders: COUNT(id)\n- One: {0}\n- Total: SUM({0})\n\nExample: `SUM(x)`"
    assert stated_formulas(text.format("a + b"), text.format("a - b")) == ("SUM(a + b)", "SUM(a - b)")
    assert stated_formulas("Sales.\n\nExample: `SUM(x)`", "Sales: `SUM(y)`") == (None, "SUM(y)")


def test_each_item_of_a_scope_is_named_once():
    verdict = classify_definition(
        "The fare, including discounts, tips and city tolls.",
        "The fare, net of discounts and refunds, EXCLUDING parking and city tolls, tips included.",
    )
    assert verdict.reasons == (
        '"discounts" and "city tolls" were included, now excluded',
        '"refunds" and "parking" are now excluded',
    )
