import re
import subprocess
import sys

import pytest
from msgspec.structs import replace
from rich.cells import cell_len

from downwind.render import render
from downwind.report import Gap, Report
from downwind.report.reports import DriftReport
from tests.support import reports
from tests.support.needs import ROOT
from tests.support.reports import GAP, WAIVER, finding, hop, impact, with_findings

SAMPLES = {
    "review": reports.review_report,
    "impact": reports.impact_report,
    "freshness": reports.freshness_report,
    "drift": reports.drift_report,
    "huge": lambda: reports.huge_report(100),
}


def text(report, **options):
    return render(report, "text", **options)


def words(report):
    return " ".join(text(report).split())


def reaching(*impacts):
    return with_findings(reports.clean_report(), finding("t.c", "t.c is dropped", impacts))


def test_a_review():
    assert text(reports.review_report(), width=100) == (
        """\
CRITICAL: 1 finding reaches 3 ML models (2 deployed) and 1 dashboard.

[critical] stg_trips.distance is redefined · models/staging/stg_trips.sql:7
  Was   trip_distance
  Now   trip_distance {+* 1.609+}
  Hits  critical  fare_model  trained on it · deployed as fare-api · owner pricing
        high      eta_model   inference only · deployed · owner routing
        medium    tip_model   may be trained on it · not deployed
        medium    Fleet       dashboard, may be hit · owner analytics
  Also  3 tables (low)
  Path  stg_trips.distance
        ├→ int_trips.km = distance * 1.609
        │  ├→ trip_features.effort = km / NULLIF(mph, 0)
        │  │  → fare_model (2 paths)
        │  ├→ tip_model (linked by table; its run logged this table; confidence 80%)
        │  └→ Fleet (linked by table)
        └→ int_speeds.mph = distance / hours
           → eta_model
  Why   a deployed model that was trained on it: critical · any other deployed model: high
        a dashboard, or a model that is not deployed: medium
  Do    - Add the new value as a new column, and deprecate this one.
        - Retrain fare_model.
  Tell  pricing, routing and analytics
"""
    )


def test_a_freshness_chain():
    chain = text(reports.freshness_report(), width=100).split("\n\n")[1]
    assert chain == (
        """\
Tables, upstream first · as of 2026-03-10 12:00 UTC
   Table          State   Lag            Newest row        Catalog updated
   zones          static
   raw_trips      fresh                  2026-03-10 11:00
     pickup_at (by its name)
>> staging_trips  STALE   9 days behind  2026-03-01 11:00  2026-03-10 11:55
     root cause · pickup_at (by its name)
 → mart_daily     STALE   9 days behind  2026-03-01        2026-03-10 11:55
     empty load on 2026-02-24 · from zones and staging_trips · pickup_at (by its name)"""
    )


@pytest.mark.parametrize("width", [40, 80, 140])
@pytest.mark.parametrize("sample", SAMPLES)
def test_lines_fit_and_colour_changes_nothing_else(sample, width):
    report = SAMPLES[sample]()
    plain, coloured = text(report, width=width), text(report, width=width, color=True)
    assert max(map(cell_len, plain.splitlines())) <= width
    assert "\x1b" not in plain
    assert "\x1b[" in coloured
    unbracketed = re.sub(r"\[-|-\]|\{\+|\+\}|·", "", plain)
    assert re.sub(r"\x1b\[[\d;]+m|·", "", coloured).split() == unbracketed.split()


@pytest.mark.parametrize(
    ("report", "line"),
    [
        (reports.clean_report(), "CLEAN: no change to any model's columns or rows."),
        (replace(reports.clean_report(), gaps=(GAP,)), "INCOMPLETE: no finding so far; 1 thing could not be checked."),
        (replace(reports.clean_report(), closed="merged"), "CLOSED: the request was merged, and nothing was reviewed."),
        (Report(check="impact"), "CLEAN: a change here reaches nothing."),
        (DriftReport(), "CLEAN: no definition changed meaning."),
        (
            DriftReport(terms=(reports.term("Rider", "REVIEW", "a", "b"),)),
            "CLEAN: no certain change of meaning; 1 edit needs a person's review.",
        ),
        (
            DriftReport(terms=(reports.term("Rider", "BREAKING", "a", "b"),)),
            "CLEAN: 1 definition changed meaning, with no model, dashboard or chart downstream.",
        ),
        (reports.impact_report(), "CRITICAL: a change here reaches 3 ML models (2 deployed) and 1 dashboard."),
    ],
)
def test_the_verdict_is_the_first_line(report, line):
    assert text(report).splitlines()[0] == line


def test_an_explanation_is_shown_where_it_adds_to_the_list_of_assets():
    def shown(impacts, **more):
        found = finding("t.c", "It changes", impacts, explanation="Mind this.", **more)
        return words(with_findings(reports.clean_report(), found))

    assert "Mind this." not in shown(reports.taxi_impacts())
    assert "Mind this." in shown([])
    assert "Mind this. (This and the advice are worded by a" in shown(reports.taxi_impacts(), narrated=True)


def test_the_revision_that_moved_the_meaning_is_named():
    edit = reports.term("Rider", "REVIEW", "a", "b", to_version=4, changed_in=2)
    assert "version 1 to 4, moved in 2, by finance, 2026-03-09 08:30 UTC" in words(DriftReport(terms=(edit,)))


def test_a_waived_finding_is_shown_and_does_not_set_the_verdict():
    report = reports.review_report()
    shown = words(with_findings(report, replace(report.findings[0], waiver=WAIVER)))
    assert shown.startswith("WAIVED: no open finding; 1 waived.")
    assert "stg_trips.distance is redefined (critical): Retrained on Monday (downwind.toml, until 2026-04-01)" in shown


def test_gaps_notes_and_broken_models_are_shown():
    gaps = (GAP, Gap("other", GAP.reason, GAP.hint))
    shown = words(replace(reports.review_report(), gaps=gaps, notes=("No catalog.",), broken_models=("a", "b")))
    assert f"Not checked - legacy_rollup and other: {GAP.reason} {GAP.hint}" in shown
    assert "Will not build: a and b" in shown
    assert shown.endswith("Notes - No catalog.")


def test_two_thousand_assets_take_a_screen_and_are_all_counted():
    report = reports.huge_report(2000, name_length=10)
    assert len(text(report).splitlines()) < 35
    assert "92 ML models, 1,800 dashboards and 100 tables (12 critical, 80 high, 1,800 medium, 100 low)" in words(
        report
    )


def test_five_hundred_findings_are_cut_short_and_counted():
    lines = text(reports.huge_report(2000, findings=500, name_length=10)).splitlines()
    assert len(lines) < 90
    assert lines[-1] == "  and 482 more (7 high, 450 medium, 25 low); --format json has them all"


def test_many_idle_models_do_not_hide_a_worse_dashboard():
    cause = hop("t", by="cause")
    idle = [impact("medium", (cause, hop(f"m{number}", type="mlModel")), deployed=False) for number in range(20)]
    shown = words(reaching(*idle, impact("high", (cause, hop("Board", type="dashboard")))))
    assert "high Board dashboard Also 13 ML models (medium)" in shown
    assert "└→ Board" in shown


def test_a_command_in_the_advice_is_not_broken_across_lines():
    advice = ("If this change is really meant, then accept it with `downwind drift --ack 'Order Total'`.",)
    report = with_findings(reports.clean_report(), finding("t", "It changes", [], advice=advice))
    assert text(report, width=80).splitlines()[-1].strip() == "`downwind drift --ack 'Order Total'`."


def test_impact_names_the_tables_too():
    assert "3 tables (low): int_trips, int_speeds and trip_features" in words(reports.impact_report())


def test_an_asset_of_an_unknown_type_is_listed_by_its_urn():
    unknown = replace(hop("7", type="gizmo", by="table"), name="")
    assert "low urn:li:gizmo:7 gizmo" in words(reaching(impact("low", (hop("t", by="cause"), unknown))))


def test_a_link_by_table_is_remarked_on_only_where_a_column_is_in_question():
    reader = hop("reader", by="table")
    assert "linked by table" in words(reaching(impact("low", (hop("t", "c", by="cause"), reader))))
    assert "linked by table" not in words(reaching(impact("low", (hop("t", by="cause"), reader))))


def test_a_long_path_loses_its_middle_and_a_vast_count_its_digits():
    path = tuple(hop(f"t{number}", "c") for number in range(60))
    shown = words(reaching(impact("low", path, path_count=2**40)))
    assert "t5.c → (49 more hops) → t55.c" in shown
    assert "t59.c (over a million paths)" in shown


def test_equal_names_are_told_apart_and_siblings_are_not():
    def named(urn, **more):
        return impact("low", (hop("t", by="cause"), replace(hop("orders"), urn=urn)), **more)

    shown = words(
        reaching(
            named(reports.urn("shop.orders", platform="looker")),
            named(reports.urn("eu.shop.orders"), siblings=(reports.urn("eu.shop.orders", platform="bigquery"),)),
            named(reports.urn("us.shop.orders")),
        )
    )
    assert set(re.findall(r"orders \((.*?)\)", shown)) == {"looker", "dbt, eu", "dbt, us"}


def test_a_model_and_a_table_of_one_name_are_told_apart_by_kind():
    urns = ("urn:li:mlModel:(urn:li:dataPlatform:downwind,churn,PROD)", reports.urn("churn", platform="sql"))
    shown = words(reaching(*(impact("low", (hop("t", by="cause"), replace(hop("churn"), urn=urn))) for urn in urns)))
    assert set(re.findall(r"churn \((.*?)\)", shown)) == {"ML model", "table"}


def test_a_long_chain_keeps_the_stall_and_counts_the_rest():
    report = reports.freshness_report()
    healthy = tuple(replace(report.tables[1], urn=reports.urn(f"t{n}"), name=f"t{n}") for n in range(200))
    shown = words(replace(report, tables=healthy + report.tables))
    assert re.search(r"raw_trips fresh .* >> staging_trips STALE", shown)
    assert "and 201 more (200 fresh and 1 static)" in shown


def test_a_definition_is_diffed_by_word_without_its_markdown():
    shown = words(reports.drift_report())
    assert "Was Order Total: The sum of all items, [-including-] tax and shipping." in shown
    assert "Now Order Total: The sum of all items, {+excluding+} tax and shipping." in shown
    assert "[REVIEW] Active Rider" in shown
    assert "Same meaning: Tip (COSMETIC)" in shown


def test_a_description_loses_its_markdown_and_sql_keeps_its_stars_and_backticks():
    def now(rule):
        found = finding("t.c", "It changes", [], rule=rule, after="sum of **a** and `b`")
        return text(with_findings(reports.clean_report(), found)).splitlines()[-1]

    assert now("description-changed") == "  Now   sum of a and b"
    assert now("column-redefined") == "  Now   sum of **a** and `b`"


def test_a_long_rewrite_leaves_the_new_definition_on_the_screen():
    before = " ".join(f"old{number}" for number in range(5000))
    lines = text(reports.drift_report(before, "Items net of tax. " * 500), width=80).splitlines()
    assert next(number for number, line in enumerate(lines) if line.startswith("  Now   Items net of tax.")) < 12
    assert len(lines) < 40


def test_a_small_edit_deep_in_a_long_definition_is_what_is_shown():
    start, end = (" ".join(f"{stem}{number}" for number in range(3000)) for stem in "ab")
    shown = words(reports.drift_report(f"{start} over 30 days {end}", f"{start} over 90 days {end}"))
    assert "a2999 over [-30-] days b0" in shown
    assert "a2999 over {+90+} days b0" in shown


@pytest.mark.parametrize("format", ["json", "text", "markdown"])
def test_the_common_formats_import_no_heavy_library(format):
    script = (
        "import sys; from downwind.render import render; from tests.support.reports import review_report;"
        f"render(review_report(), {format!r}); print(sorted({{'rich', 'jinja2', 'sqlglot'}} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "[]\n"
