"""Pages in a real browser. Its fixtures are `browser` and `open_page`."""

import pytest

from tests.support import needs

# Pairs of boxes that overlap, labels that spill out of theirs, and lines that run through one.
FLAWS = """() => {
  const picture = document.querySelector(".picture:not([hidden])");
  const nodes = [...picture.querySelectorAll(".node")];
  const boxes = nodes.map((node) => node.querySelector("rect").getBoundingClientRect());
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const overlaps = boxes.filter((a, i) => boxes.slice(i + 1).some((b) => meet(a, b))).length;
  const spills = nodes.filter((node, i) =>
    [...node.querySelectorAll("text")].some((text) => text.getBoundingClientRect().right > boxes[i].right)).length;
  const crossings = [...picture.querySelectorAll(".edge")].filter((edge) => [1, 2, 3, 4, 5, 6, 7].some((step) => {
    const at = edge.getPointAtLength((edge.getTotalLength() * step) / 8).matrixTransform(edge.getScreenCTM());
    return boxes.some((box) => meet(box, { left: at.x + 2, right: at.x - 2, top: at.y + 2, bottom: at.y - 2 }));
  })).length;
  return { overlaps, spills, crossings };
}"""


FLAWLESS = {"overlaps": 0, "spills": 0, "crossings": 0}


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=needs.program("chromium"))


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens HTML from a file, offline. Any script error or request for something else fails the test."""
    contexts, problems = [], []

    def opened(html, **options):
        path = tmp_path / "page.html"
        path.write_text(html, encoding="ascii")
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))
        page.goto(path.as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert problems == []


def node(page, name):
    return page.locator(".node:visible", has_text=name)


def panel(page):
    return page.locator(".panel:visible").inner_text()
