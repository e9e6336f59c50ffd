"""The HTML report in a real browser."""

import pytest
from msgspec.structs import replace

from downwind.render import render
from tests.support import reports
from tests.support.browser import FLAWLESS, FLAWS, node, panel
from tests.support.reports import finding, hop, impact, with_findings


@pytest.fixture
def show(open_page):
    return lambda report, **options: open_page(render(report, "html", catalog_ui="https://hub.example"), **options)


def style(locator, name):
    return locator.evaluate("(element, name) => getComputedStyle(element)[name]", name)


def test_lineage_runs_from_the_cause_and_is_coloured_by_severity(show):
    page = show(reports.review_report())
    lefts = [node(page, name).bounding_box()["x"] for name in ("stg_trips", "int_trips", "trip_features", "fare_model")]
    assert lefts == sorted(set(lefts))
    names = ("stg_trips", "fare_model", "eta_model", "Fleet", "int_trips")
    assert len({style(node(page, name).locator("rect"), "fill") for name in names}) == 5
    assert page.evaluate(FLAWS) == FLAWLESS


def test_a_click_on_an_asset_shows_its_paths_and_sql(show):
    page = show(reports.review_report())
    assert "km / NULLIF(mph, 0)" in panel(page), "the worst asset starts out selected"
    node(page, "eta_model").click()
    assert "inference only" in panel(page)
    assert "distance / hours" in panel(page)
    assert "NULLIF" not in panel(page)
    assert page.locator(".edge.lit").count() == 2
    assert page.locator(".panel:visible a.out").get_attribute("href").startswith("https://hub.example/mlModels/")


def test_a_click_on_the_cause_shows_the_edit(show):
    page = show(reports.review_report())
    node(page, "stg_trips").click()
    assert "trip_distance * 1.609" in panel(page)


def test_the_keyboard_reaches_and_selects_an_asset(show):
    page = show(reports.review_report())
    for key in ("Tab", "Tab", "Tab", "ArrowLeft", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert panel(page).startswith("tip_model")
    assert "confidence 80%" in panel(page)


def test_five_hundred_assets_open_on_the_worst_and_can_all_be_read_and_found(show):
    page = show(reports.huge_report(500))
    assert page.locator(".node.critical:visible").count() == 5
    assert page.locator(".node:visible").count() < 25
    page.get_by_role("searchbox").fill("board_487_")
    assert page.locator(".node:visible").count() == 501
    assert panel(page).startswith("board_487_")
    found, frame = node(page, "board_487_").bounding_box(), page.locator(".picture:visible").bounding_box()
    assert frame["y"] <= found["y"] <= frame["y"] + frame["height"] - found["height"]
    assert found["height"] >= 35
    assert page.evaluate(FLAWS) == FLAWLESS


def test_cycles_and_shortcuts_are_drawn_around_the_boxes(show):
    a, b, c, d, e = (hop(name) for name in "abcde")
    paths = [(a, b, c, d), (a, c, b), (a, d), (a, e, d), (a, b, c, e)]
    page = show(with_findings(reports.clean_report(), finding("a", "a", [impact("low", path) for path in paths])))
    assert page.locator(".node").count() == 5
    assert page.evaluate(FLAWS) == FLAWLESS


def test_light_and_dark_follow_the_system(show):
    light, dark = (show(reports.review_report(), color_scheme=name).locator("body") for name in ("light", "dark"))
    assert style(light, "backgroundColor") == "rgb(245, 246, 248)"
    assert style(dark, "backgroundColor") == "rgb(15, 18, 23)"


def test_lag_bars_are_in_proportion(show):
    report = reports.freshness_report()
    tables = (*report.tables[:2], replace(report.tables[2], lag_hours=54.0), report.tables[3])
    page = show(replace(report, tables=tables))
    short, long = (bar.bounding_box()["width"] for bar in page.locator(".lag").all())
    assert short / long == pytest.approx(54 / 216, abs=0.01)
    assert "staging_trips" in page.locator("tr.root").inner_text()


def test_definitions_are_diffed(show):
    page = show(reports.drift_report())
    assert page.locator("del:visible").all_inner_texts() == ["including"]
    assert page.locator("ins:visible").all_inner_texts() == ["excluding", "proper"]


@pytest.mark.parametrize("check", reports.CHECKS)
def test_hostile_names_stay_text_and_fit_a_phone(show, check):
    page = show(reports.hostile_report(check=check), viewport={"width": 400, "height": 800})
    assert page.evaluate("window.pwned") is None
    assert page.locator("img, a[href*='evil.example/']").count() == 0
    assert page.locator("script").count() == 1
    assert reports.HOSTILE[2] in page.locator("#notes").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_a_report_with_nothing_to_draw(show):
    page = show(replace(reports.clean_report(), gaps=(reports.GAP,)))
    assert page.locator("h1").inner_text().startswith("INCOMPLETE")
    assert reports.GAP.hint in page.locator("#gaps").inner_text()
