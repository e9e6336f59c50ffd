"""Hostile names stay text in every format."""

import json
import re
import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from downwind.errors import ConfigError
from downwind.render import FORMATS, render
from downwind.render.content.safety import printable
from tests.support.reports import CHECKS, HOSTILE, hostile_report, review_report

REORDERING = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\u200e\u200f\u061c"


def assert_inert(text):
    assert not [c for c in text if c != "\n" and (unicodedata.category(c) in ("Cc", "Cs") or c in REORDERING)]
    assert not [line for line in text.splitlines() if re.match(r"\s*::\S", line)]
    assert "##[" not in text
    assert "##vso[" not in text


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("format", FORMATS)
def test_no_format_passes_on_a_control_character_or_a_command(format, check):
    assert_inert(render(hostile_report(check=check), format, catalog_ui="https://hub.example"))


@pytest.mark.parametrize("width", range(40, 62))
def test_wrapping_cannot_put_a_command_at_the_start_of_a_line(width):
    assert_inert(render(hostile_report("x" * 37 + "::anything::boom"), "text", width=width))


@given(st.text(alphabet=":#[ \n\r\tvso\x1b\x85\u2028\u202e\u00a0", max_size=12))
@example(":::v")
def test_printable_text_is_inert_and_stays_as_it_is(text):
    assert_inert(printable(text))
    assert printable(printable(text)) == printable(text)


@pytest.mark.parametrize(
    "text",
    ["amount::numeric(10, 2)::text", "a :: b", "größe 売上 \u06cc\u200c\u062e", "two\nlines", "## Heading [1]"],
)
def test_ordinary_text_is_left_alone(text):
    assert printable(text) == text


def test_a_control_character_is_spelled_out_and_not_hidden():
    assert printable("a\x1b[2J\u202eb") == r"a\x1b[2J\u202eb"


def test_json_is_ascii_and_gives_back_every_character():
    text = render(hostile_report(), "json")
    assert text.isascii()
    assert json.loads(text)["notes"] == [" ".join(HOSTILE)]


def test_json_is_the_same_wherever_it_is_cut_into_parts(monkeypatch):
    whole = render(hostile_report(), "json")
    monkeypatch.setattr("downwind.render.json._PIECES_A_PART", 1)
    assert render(hostile_report(), "json") == whole


def test_an_unknown_format_names_the_known_ones():
    with pytest.raises(ConfigError, match="text, markdown, json, brief, sarif, html"):
        render(review_report(), "pdf")
