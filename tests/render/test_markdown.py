import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from downwind.render.content.links import link
from downwind.render.markdown import markdown
from downwind.render.markdown.escaping import prose
from tests.support import reports
from tests.support.reports import CHECKS, GAP, HOSTILE, WAIVER, hostile_report, huge_report, review_report

UI = "https://hub.example"
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
# What GitHub or GitLab turns into a mention, a reference, a link, an emoji or mathematics, outside code.
LIVE = re.compile(r"[@#$~]|[!%&]\w|://|www\.|:[a-z_+]+:|GH-\d")


class Rendered(HTMLParser):
    """What a reader gets: the tags, the links, and the text that is not code."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.prose, self.code, self._in_code = [], [], "", [], False
        self.feed(PARSER.render(text))

    def handle_starttag(self, tag, attributes):
        self._in_code = tag == "code"
        self.links += [value for name, value in attributes if name in ("href", "src")]
        self.tags += [] if tag == "code" else [tag]

    def handle_endtag(self, tag):
        self._in_code = False
        self.tags += [] if tag == "code" else [f"/{tag}"]

    def handle_comment(self, comment):
        self.tags.append("comment")

    def handle_data(self, data):
        if self._in_code:
            self.code.append(data)
        else:
            self.prose += data


def assert_stays_text(name, check):
    text = markdown(hostile_report(name, check), catalog_ui=UI)
    rendered = Rendered(text)
    assert rendered.tags == Rendered(markdown(hostile_report("plain", check), catalog_ui=UI)).tags
    assert all(address.startswith(f"{UI}/") for address in rendered.links)
    assert not LIVE.search(rendered.prose)
    assert not re.search(r"^\s*/", text, re.MULTILINE), "GitLab would run a quick action"


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("name", HOSTILE, ids=range(len(HOSTILE)))
def test_a_hostile_name_changes_no_structure_and_pings_nobody(name, check):
    assert_stays_text(name, check)


@settings(max_examples=300)
@given(st.text(alphabet="`\\|*_~<>[]()!#@&;:/-+=.'\"$ \na1w", min_size=1, max_size=14).filter(str.strip))
def test_any_sentence_is_one_paragraph_that_keeps_its_characters(sentence):
    rendered = Rendered(prose(sentence))
    assert rendered.tags == ["p", "/p"]
    assert not LIVE.search(rendered.prose)
    kept = rendered.prose + "".join(rendered.code)
    assert sorted(re.sub(r"[\s`]", "", kept)) == sorted(re.sub(r"[\s`]", "", sentence))


@pytest.mark.parametrize("reference", ["www.", "GH-12", "acme/GH-12", "!12", "~bug", "%v1", "&7", "me@acme.example"])
def test_a_short_reference_goes_into_a_code_span(reference):
    assert Rendered(prose(f"See {reference} now")).code == [reference.rstrip(".")]


def test_a_name_with_a_pipe_and_a_mention_is_one_code_span_in_its_cell():
    assert "Sales @finance | #123" in Rendered(markdown(hostile_report("Sales @finance | #12"))).code


def test_a_mermaid_label_holds_no_syntax():
    graph = re.search(r"```mermaid\n(.*?)\n```", markdown(hostile_report(HOSTILE[10])), re.DOTALL)[1]
    labels = re.findall(r'^  n\d+\(?\["(.*)"\]\)?$', graph, re.MULTILINE)
    assert len(labels) == 3
    assert all(re.fullmatch(r"(?:[\w ,-]|#\d+;)+", label) for label in labels)


def test_the_first_lines_give_the_verdict_and_the_worst_model():
    lines = markdown(review_report()).splitlines()
    assert lines[0] == "### 🔴 Critical: 1 finding reaches 3 ML models (2 deployed) and 1 dashboard."
    assert next(line for line in lines if "fare_model" in line) == (
        "| 🔴&nbsp;critical | `fare_model` | trained on it | deployed as fare-api | `pricing` "
        "| `stg_trips.distance` → … → `trip_features.effort` |"
    )


def test_advice_and_graph_are_in_sight_and_sql_is_folded():
    unfolded, _, folded = markdown(review_report()).partition("<details>")
    assert "- Retrain `fare_model`." in unfolded
    assert "flowchart LR" in unfolded
    assert "km / NULLIF(mph, 0)" not in unfolded
    assert "`trip_features.effort` = `km / NULLIF(mph, 0)`" in folded
    assert "its run logged this table; confidence 80%" in folded


def test_only_mapped_owners_are_mentioned():
    mentions = {"Pricing": "acme/pricing", "urn:li:corpuser:routing": "@router", "analytics": "@a <b>\n/close"}
    rendered = Rendered(markdown(review_report(), mentions=mentions))
    assert set(re.findall(r"@[\w/]+", rendered.prose)) == {"@acme/pricing", "@router"}
    assert "analytics" in rendered.code


def test_a_waived_finding_shows_and_mentions_nobody():
    report = review_report()
    text = markdown(replace(report, findings=(replace(report.findings[0], waiver=WAIVER),)), mentions={"pricing": "p"})
    assert "Retrained on Monday" in text
    assert "@" not in text


def test_a_gap_is_never_folded_away_or_called_clean():
    unfolded = markdown(replace(reports.clean_report(), gaps=(GAP,))).partition("<details>")[0]
    assert "Incomplete" in unfolded
    assert "`legacy_rollup`: Its SQL does not parse at line 4." in unfolded


def test_two_thousand_assets_fit_a_comment_worst_first_with_the_rest_counted():
    text = markdown(huge_report(), catalog_ui=UI, limit=65_000)
    assert 40_000 < len(text.encode()) <= 65_000
    listed = re.findall(r"^\| (critical|high|medium|low) \|", text, re.MULTILINE)
    assert listed[:21] == ["critical"] * 20 + ["high"]
    assert f"{2000 - len(listed):,} more not listed here" in text
    assert text.count("<details>") == text.count("</details>") == 1


@pytest.mark.parametrize("limit", [0, 5, 120, 400, 3000, 20_000])
@pytest.mark.parametrize(
    "report", [huge_report(300, findings=100), hostile_report(check="drift")], ids=["many", "long"]
)
def test_any_limit_is_kept_with_the_structure_whole(report, limit):
    text = markdown(report, catalog_ui=UI, limit=limit)
    assert len(text.encode()) <= limit
    tags = Rendered(text).tags
    assert tags.count("details") == tags.count("/details")
    assert "Critical" in text or limit < 100


def test_findings_that_are_left_out_are_counted():
    text = markdown(huge_report(1000, findings=500, name_length=10), limit=30_000)
    assert "495 more findings" in text
    assert f"{495 - text.count('` is dropped |')} more not listed here." in text


def test_freshness_marks_where_the_stall_starts():
    assert "| `staging_trips` | **stale: root cause** | 9 days behind |" in markdown(reports.freshness_report())


def test_drift_shows_both_definitions_and_the_edits_to_read():
    text = markdown(reports.drift_report())
    assert "+ Order Total: The sum of all items, excluding tax and shipping." in text
    assert "+ A rider with a proper trip." in text


@pytest.mark.parametrize(
    ("ui", "urn", "address"),
    [
        (f"{UI}/", "urn:li:chart:(looker,a b)", f"{UI}/chart/urn:li:chart:%28looker%2Ca%20b%29"),
        ("https://me:pw@hub.example/x", "urn:li:mlFeature:f", f"{UI}/x/features/urn:li:mlFeature:f"),
        (UI, "urn:li:gizmo:7", None),
        ("javascript:alert(1)", "urn:li:chart:c", None),
        (None, "urn:li:chart:c", None),
    ],
)
def test_links_into_datahub(ui, urn, address):
    assert link(ui, urn) == address
