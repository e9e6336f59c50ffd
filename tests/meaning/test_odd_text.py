import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from downwind.meaning import classify_definition
from downwind.meaning.classify import MOST_CHARACTERS
from downwind.meaning.markup import unmarked
from downwind.report.drift import VERDICTS

PIECES = [
    "not",
    "no",
    "excluding",
    "are included",
    "count",
    "counts",
    "number of",
    "more than",
    "or more",
    "at least",
    "5",
    "-",
    "-3",
    "1,000.5",
    "twenty",
    "million",
    "days",
    "%",
    "$",
    "half",
    "divided by",
    "per",
    "/",
    "*",
    "+",
    "(",
    ")",
    ",",
    ":",
    ".",
    ";",
    "and",
    "or",
    "but",
    "the",
    "orders",
    "tax",
    "net_amount",
    "SLA",
    "such as",
    "Note:",
    "Example:",
    "Formula:",
    "\n",
    "\n\n",
    "\n- ",
    "\n# ",
    "`",
    "```",
    "SUM(",
    "SELECT",
    "FROM",
    "CASE",
    "'",
    "<b>",
    "&amp;",
    "\\",
    "**",
    "[",
    "]",
    "ratio",
    "to",
    "times",
    "is",
    "only",
    "٣",
    "ß",
    "İ",
    "売上",
    "²",
    "½",
]
prose = st.lists(st.sampled_from(PIECES), max_size=25).map(" ".join)


@settings(max_examples=300)
@given(prose | st.text(max_size=40), prose, prose)
def test_any_edit_gets_a_verdict_and_a_reason(shared, one, other):
    verdict = classify_definition(f"{shared} {one}", f"{shared} {other}")
    assert verdict.label in VERDICTS
    assert verdict.reasons


@given(st.text("ab1 \n.)-+=_:!(", max_size=20))
def test_plain_text_reads_the_same_without_the_markdown_parser(text):
    plain, parsed = (unmarked(f"{text}\n\n{last}").split("\n") for last in ("end", "*end*"))
    assert list(filter(None, plain)) == list(filter(None, parsed))


@given(prose)
def test_other_spaces_and_line_ends_are_cosmetic(text):
    respaced = text.replace(" ", "\u00a0 ").replace("\n", "\r\n")
    assert classify_definition(text, f"{respaced}\n").label == "COSMETIC"


@pytest.mark.parametrize(
    "piece", ["(", "[", "*a ", "`", "plus a, ", "not ", "a. ", "- a\n", "1 ", "SUM(", "<", "e.g. ", "- "]
)
def test_a_break_is_found_beside_a_mass_of_odd_text(piece):
    mass = piece * (20_000 // len(piece))
    verdict = classify_definition(f"Sales including tax.\n\n{mass}", f"Sales excluding tax.\n\n{mass}")
    assert verdict.label == "BREAKING"


@pytest.mark.parametrize("text", ["word " * 3_000, "x" * (MOST_CHARACTERS + 1)], ids=["edited", "long"])
def test_too_much_text_is_left_for_a_person(text):
    verdict = classify_definition(text, f"{text} more")
    assert verdict.label == "REVIEW"
    assert "to compare" in verdict.reasons[0]


def test_a_formula_nested_past_reason_is_left_for_a_person():
    nested = "Formula: " + "(" * 500 + "price {} tax" + ")" * 500
    assert classify_definition(nested.format("+"), nested.format("-")).label == "REVIEW"


def test_a_list_nested_past_reason_hides_nothing():
    nested = "- " * 150 + "a\n\nSales {} tax."
    assert classify_definition(nested.format("including"), nested.format("excluding")).label == "BREAKING"


def test_an_endless_character_reference_is_text():
    assert classify_definition("Sales.", f"Sales. &#{'9' * 5000};").label == "CLARIFYING"


def test_too_many_formulas_are_left_for_a_person():
    listed = "SQL:\n" + "".join(f"- a{number} {{0}} b\n" for number in range(300))
    assert classify_definition(listed.format("+"), listed.format("-")).label == "REVIEW"
