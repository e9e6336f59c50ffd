"""The map that `doctor` writes, in a real browser."""

import pytest

from tests.support.bikes import FILES, RIDES
from tests.support.browser import FLAWLESS, FLAWS, node, panel
from tests.support.cli import report, run
from tests.support.repos import repository


@pytest.fixture
def show(open_page):
    def opened(changes=None, **options):
        repository(".", FILES | (changes or {}))
        return open_page(run("doctor", "--format", "html").stdout, **options)

    return opened


def find(page, text):
    page.locator("#search").fill(text)
    return page.locator("#found li").all_inner_texts()


def reached(page):
    return {heading.split()[-1] for heading in page.locator("#panel-place h4").all_inner_texts()}


def test_a_model_shows_its_owner_its_use_and_the_lines_that_read_its_columns(show):
    page = show()
    assert page.evaluate(FLAWS) == FLAWLESS
    assert node(page, "stg_rides").count() == 0
    node(page, "duration").click()
    words = " ".join(panel(page).split())
    for fact in ("@bikes/routing", "train.yml", "km ml/duration.py:5", "minutes ml/duration.py:6"):
        assert fact in words
    assert (node(page, "stg_rides").count(), node(page, "docks").count()) == (1, 0)
    assert page.evaluate(FLAWS) == FLAWLESS
    page.locator("summary:visible").click()
    upstream = page.locator(".upstream:visible dd")
    upstream.first.wait_for()
    assert set(" ".join(page.locator(".upstream:visible dd a").all_inner_texts()).split()) == {
        "km",
        "minutes",
        "meters",
        "is_test",
    }
    page.get_by_role("button", name="All models").click()
    assert node(page, "demand").count() == 1


@pytest.mark.parametrize(
    ("column", "models"),
    [("meters", {"duration"}), ("dock", {"demand"}), ("is_test", {"duration", "demand"}), ("rider", set())],
)
def test_a_column_reaches_the_models_that_impact_names(show, column, models):
    page = show()
    find(page, f"stg_rides.{column}")
    page.keyboard.press("Enter")
    impacts = report("impact", "stg_rides", "--column", column)["impacts"]
    assert reached(page) == models == {impact["name"] for impact in impacts if impact["type"] == "mlModel"}
    assert {name for name in ("duration", "demand") if "faded" not in node(page, name).get_attribute("class")} == models


def test_a_column_is_followed_up_through_a_star_to_its_source(show):
    page = show()
    assert len(find(page, "meters")) == 2
    page.locator("#found a", has_text="raw.rides.meters").click()
    hops = page.locator("#panel-place ol a").all_inner_texts()
    assert hops == ["raw.rides.meters", "stg_rides.meters", "rides.km", "duration"]
    (path,) = report("impact", "RAW.rides", "--column", "meters")["impacts"][0]["paths"]
    assert [hop["name"] for hop in path] == ["raw.rides", "stg_rides", "rides", "duration"]


def test_the_search_says_what_feeds_no_model(show):
    page = show()
    assert find(page, "PAYROLL") == ["payrollfeeds no model"]
    assert (find(page, "salary"), page.locator("#matches").inner_text()[:7]) == ([], "No code")


def test_what_could_not_be_read_is_shown(show):
    page = show({"models/rides.sql": RIDES + " where where", "ml/old.py": "import sklearn\nmodel.fit(x, y\n"})
    node(page, "duration").click()
    assert "which columns go into rides" in panel(page)
    assert "ml/old.py" in page.locator("#gaps").inner_text()


def test_the_keyboard_reaches_a_model(show):
    page = show()
    page.locator('.node[tabindex="0"]').focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    assert "Owner" in panel(page)
    assert page.evaluate("document.activeElement.matches('.node[aria-current]')")


def test_names_stay_text(show):
    name = "</script><img src=x onerror=alert(1)>"
    page = show({"models/rides.sql": RIDES.replace("rider", f'rider as "{name}"')})
    assert find(page, "<img") == [f"rides.{name}reaches 0 models"]
    page.keyboard.press("Enter")
    assert (name in panel(page), page.locator("img").count()) == (True, 0)


def test_with_no_models_it_says_what_to_do(show):
    page = show({"ml/duration.py": "", "ml/demand.py": ""})
    assert "declare them in downwind.toml" in page.locator("header").inner_text()
